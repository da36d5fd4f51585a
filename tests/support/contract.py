"""The shipped contract on an env with nested spaces and infos, and what needs particular envs."""

import copy

import numpy as np
import pytest

import gymcore as gym
from gymcore import testing
from gymcore.error import Error, InvalidAction, ResetNeeded
from gymcore.vector import AutoresetMode
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.envs import SHOP

MODES = pytest.mark.parametrize("mode", [mode.value for mode in AutoresetMode])


def mask(*flags):
    return {"reset_mask": np.array(flags, bool)}


class BackendContract(testing.BackendContract):
    env_id = SHOP

    @pytest.fixture(autouse=True)
    def _close_batches(self):
        self.opened = []
        yield
        for envs in self.opened:
            envs.close()

    def make(self, env="CartPole-v1", count=3, mode="NextStep", **kwargs):
        options = {**self.vector_kwargs, "autoreset_mode": mode}
        envs = gym.make_vec(env, count, self.vectorization_mode, options, **kwargs)
        self.opened.append(envs)
        assert isinstance(envs, self.backend)
        return envs

    @MODES
    def test_env_i_is_the_single_env_seeded_with_s_plus_i(self, mode):
        envs, singles = self.make(mode=mode, max_episode_steps=15), []
        observations, _ = envs.reset(seed=40)
        for index in range(3):
            singles.append(gym.make("CartPole-v1", max_episode_steps=15))
            assert_same(observations[index], singles[index].reset(seed=40 + index)[0])
        ended, endings = np.zeros(3, bool), set()
        for actions in np.random.default_rng(0).integers(2, size=(80, 3)):
            *results, infos = envs.step(actions)
            for index, env in enumerate(singles):
                if ended[index] and mode == "NextStep":
                    expected = [env.reset()[0], 0.0, False, False]
                else:
                    expected = list(env.step(actions[index])[:4])
                endings.add(tuple(expected[2:]))
                if mode == "SameStep" and any(expected[2:]):
                    assert_same(infos["final_obs"][index], expected[0])
                    expected[0] = env.reset()[0]
                assert_same([column[index] for column in results], expected)
            ended = results[2] | results[3]
            if mode == "Disabled" and ended.any():
                observations, _ = envs.reset(options={"reset_mask": ended})
                for index, env in enumerate(singles):
                    fresh = env.reset()[0] if ended[index] else results[0][index]
                    assert_same(observations[index], fresh)
        assert endings >= {(True, False), (False, True)}

    @MODES
    def test_continuous_actions_give_the_results_of_sync(self, mode):
        env = "Pendulum-v1"
        sync = gym.make_vec(env, 5, "sync", {"autoreset_mode": mode}, max_episode_steps=6)
        assert_same_run(self.make(env, 5, mode, max_episode_steps=6), sync)

    def test_a_dtype_assigned_to_the_observation_space_changes_no_result(self):
        envs, untouched = (self.make(mode="SameStep", max_episode_steps=3) for _ in range(2))
        envs.single_observation_space.dtype = np.float16  # as CleanRL's SAC does with float32
        assert envs.single_observation_space.sample().dtype == np.float16
        assert_same_run(envs, untouched, 4)

    def test_options_hold_for_one_reset_and_are_not_changed(self):
        envs = self.make(max_episode_steps=1)
        envs.reset(seed=0)
        options = {"low": 0.125, "high": 0.125, **mask(1, 0, 1)}
        observations, _ = envs.reset(options=options)
        assert (observations == 0.125).all(axis=1).tolist() == [True, False, True]
        assert list(options) == ["low", "high", "reset_mask"]
        envs.step([0, 0, 0])
        assert (abs(envs.step([0, 0, 0])[0]) <= 0.05).all()

    def test_a_reset_cancels_a_pending_autoreset(self):
        envs = self.make(max_episode_steps=1)
        envs.reset(seed=0)
        envs.step([0, 0, 0])
        envs.reset(options=mask(0, 1, 0))
        assert envs.step([0, 0, 0])[1].tolist() == [0, 1, 0]
        envs.reset()
        assert envs.step([0, 0, 0])[1].tolist() == [1, 1, 1]

    def test_the_error_names_the_envs_that_have_ended(self):
        envs = self.make(mode="Disabled", max_episode_steps=1)
        envs.reset(seed=0)
        envs.step([0, 0, 0])
        envs.reset(options=mask(1, 0, 1))
        with pytest.raises(ResetNeeded, match=r"\[1\].*reset_mask"):
            envs.step([0, 0, 0])
        envs.reset(options=mask(0, 1, 0))
        assert envs.step([0, 0, 0])[1].tolist() == [1, 1, 1]

    @pytest.mark.parametrize(
        ("env", "bad"),
        [
            (
                "CartPole-v1",
                [np.array([0, 1, 2]), [0, -1, 0], [0, 1], [0, 1, 0, 1], 1, None, "011"],
            ),
            ("CartPole-v1", [[0.0, 1.0, 0.5], np.zeros((3, 1), int), [0, 1, 2**70], [0, [1], 0]]),
            ("Pendulum-v1", [np.float32([[0], [0], [np.nan]]), np.zeros(3), np.zeros((3, 2))]),
            (SHOP, [([0, 1, 3], np.zeros((3, 1))), ([0, 1, 2],), ([0, 1, 2], np.zeros((2, 1)))]),
        ],
    )
    def test_a_refused_batch_advances_no_env(self, env, bad):
        envs, twin = self.make(env), self.make(env)
        assert_same_run(envs, twin, 2)
        for actions in bad:
            with pytest.raises(InvalidAction, match="expected"):
                envs.step(actions)
        assert_same_from_here(envs, twin, 20)

    def test_the_error_names_the_env_with_the_bad_action(self):
        envs = self.make()
        envs.reset()
        with pytest.raises(InvalidAction, match=r"actions\[2\].*Discrete\(2\).*found 5"):
            envs.step(np.array([0, 1, 5]))

    @pytest.mark.parametrize(
        ("env", "usual", "others"),
        [
            (
                "CartPole-v1",
                np.array([1, 0, 1]),
                [
                    [1, 0, 1],
                    np.uint8([1, 0, 1]),
                    np.array([1, 0, 1], bool),
                    np.tile([1, 7, 0, 7], 2)[:6:2],
                ],
            ),
            (
                "Pendulum-v1",
                np.float64([[1], [-1], [3]]),
                [np.array([[1], [-1], [3]]), np.array([[1.0], [-1.0], [1e300]])],
            ),
        ],
    )
    def test_forms_of_actions(self, env, usual, others):
        envs = self.make(env)
        envs.reset(seed=0)
        expected = envs.step(usual)
        for actions in others:
            before = copy.deepcopy(actions)
            envs.reset(seed=0)
            assert_same(envs.step(actions), expected)
            assert_same(actions, before)

    def test_a_refused_reset_changes_nothing(self):
        envs, twin = self.make(), self.make()
        assert_same_run(envs, twin, 3)
        for arguments in (
            {"seed": 5, "options": {"low": 1, "high": 0}},
            {"seed": 5, "options": {"low": "far"}},
        ):
            with pytest.raises(Error, match="expected"):
                envs.reset(**arguments)
        assert_same_from_here(envs, twin)

    def test_each_env_can_have_its_own_parameters(self):
        envs, gravities = self.make(), [1, 9.8, 30.5]
        envs.set_attr("gravity", gravities)
        envs.set_attr("kinematics_integrator", ("euler", "semi-implicit", "euler"))
        envs.set_attr("force_mag", 4)
        assert envs.get_attr("gravity") == (1, 9.8, 30.5)
        envs.reset(seed=0)
        observations = [envs.step([1, 1, 1])[0] for _ in range(3)][-1]
        for index, gravity in enumerate(gravities):
            env = gym.make("CartPole-v1").unwrapped
            env.gravity, env.force_mag = gravity, 4
            env.kinematics_integrator = envs.get_attr("kinematics_integrator")[index]
            env.reset(seed=index)
            assert_same(observations[index], [env.step(1)[0] for _ in range(3)][-1])

    def test_a_refused_value_changes_no_env(self):
        envs = self.make()
        for values in ([1.0, 2.0], [1.0, 2.0, "heavy"], float("nan")):
            with pytest.raises(ValueError, match=r"gravity: expected"):
                envs.set_attr("gravity", values)
        assert envs.get_attr("gravity") == (9.8,) * 3

    def test_state_tables_and_other_attributes(self):
        envs, sync = self.make(SHOP), gym.make_vec(SHOP, 3, "sync")
        assert_same_run(envs, sync, 2)
        for each in (envs, sync):
            each.set_attr("state", [(1, 50, True), (2, 60.0, False), (3, 70.5, True)])
            each.set_attr("demand", [np.full((2, 3), level, np.int8) for level in range(3)])
            each.set_attr("label", ["a", "b", "c"])
            assert each.call("restock", amount=8) == (50, 60, 70.5)
        for name in ("state", "demand", "label", "price", "_max_episode_steps", "_elapsed_steps"):
            assert_same(envs.get_attr(name), sync.get_attr(name), name)
        assert_same_from_here(envs, sync)
        with pytest.raises(AttributeError, match="missing"):
            envs.get_attr("missing")

    def test_render_gives_each_envs_frame(self):
        envs = self.make(SHOP, render_mode="ansi")
        envs.reset(seed=0)
        stock = envs.step(envs.action_space.sample())[0]["stock"]
        assert envs.render_mode == "ansi"
        assert envs.render() == envs.call("render") == tuple("#" * count for count in stock)

    def test_its_spec_builds_it_again_through_json(self):
        envs = self.make(
            mode=AutoresetMode.SAME_STEP, max_episode_steps=4, sutton_barto_reward=True
        )
        with gym.make_vec(gym.EnvSpec.from_json(envs.spec.to_json())) as again:
            assert type(again) is type(envs)
            assert again.spec == envs.spec
            assert_same_run(again, envs, 20)

    @MODES
    @pytest.mark.parametrize("steps", [6])  # the time limit ends episodes at the sixth
    def test_a_snapshot_keeps_attributes(self, mode, steps, tmp_path):
        envs, new, unbroken = (self.make(SHOP, mode=mode, max_episode_steps=6) for _ in range(3))
        for each in (envs, unbroken):
            each.set_attr("price", [1.0, 2.0, 3.0])
            each.set_attr("label", "kept")
        assert_same_run(envs, unbroken, steps)
        gym.snapshot(envs).save(tmp_path / "saved")
        gym.restore(new, gym.Snapshot.load(tmp_path / "saved"))
        saved = gym.snapshot(envs)
        assert_same(*(each.reset(options=mask(1, 0, 0)) for each in (new, envs)))
        envs.set_attr("price", 9.0)
        envs.reset(seed=99)
        for each in (envs, new):
            gym.restore(each, saved)
        assert envs.get_attr("label") == new.get_attr("label") == ("kept",) * 3
        assert new.np_random_seed == unbroken.np_random_seed
        assert_same_from_here(envs, unbroken, 15)
        gym.restore(unbroken, saved)
        assert_same_from_here(new, unbroken, 15)
