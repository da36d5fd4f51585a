"""The particle envs, against mpe2 and in a compiled batch."""

import importlib
import inspect

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import InvalidType, InvalidValue
from gymcore_multiagent.mpe import world
from gymcore_multiagent.testing import MultiAgentConformance
from tests.support.compare import assert_same
from tests.support.site import ROOT

SPREAD, TAG, ADVERSARY = IDS = (
    "MPE/simple_spread-v4",
    "MPE/simple_tag-v4",
    "MPE/simple_adversary-v3",
)
COMMON = {
    "max_cycles": st.integers(1, 30),
    "continuous_actions": st.booleans(),
    "benchmark_data": st.booleans(),
    "num_agent_neighbors": st.none() | st.integers(1, 5),
    "num_landmark_neighbors": st.none() | st.integers(1, 5),
    "radius": st.none() | st.floats(0.3, 2),
    "knn_mode": st.sampled_from(["compact", "masked"]),
}
STAGED = {"curriculum": st.booleans(), "terminate_on_success": st.booleans()}
COUNT = st.integers(1, 4)
OWN = {
    SPREAD: {"N": COUNT, "local_ratio": st.floats(0, 1), **STAGED},
    TAG: {
        "num_good": COUNT,
        "num_adversaries": COUNT,
        "num_obstacles": st.integers(0, 3),
        **STAGED,
    },
    ADVERSARY: {"N": COUNT},
}


class TestConformance(MultiAgentConformance):
    target = "gymcore-multiagent"
    steps = 30
    # These compile, which is slow. The tests below and the heavy class cover them.
    test_batch = test_rules = None


@pytest.mark.heavy
class TestCompiled:
    @pytest.mark.parametrize(
        ("env_id", "kwargs"),
        [
            (SPREAD, {}),
            (TAG, {"continuous_actions": True, "num_agent_neighbors": 2, "curriculum": True}),
            (ADVERSARY, {"benchmark_data": True, "radius": 1.0, "knn_mode": "masked"}),
        ],
    )
    def test_the_default_batch_is_compiled_and_equals_single_envs(self, env_id, kwargs):
        compiled, sync = (
            gym.make_vec(env_id, 8, **kwargs),
            gym.make_vec(env_id, 8, "sync", **kwargs),
        )
        assert isinstance(compiled.unwrapped, gym.vector.CompiledVectorEnv)
        assert_same(compiled.reset(seed=3), sync.reset(seed=3))
        sync.action_space.seed(0)
        for _ in range(60):
            actions = sync.action_space.sample()
            assert_same(compiled.step(actions), sync.step(actions))


@pytest.mark.heavy
def test_a_changed_constant_reaches_the_default_batch(monkeypatch):
    def speed_after_two_pushes(envs):
        envs.reset(seed=0)
        return [envs.step({"agent_0": np.array([2])}) for _ in range(2)][-1][0]["agent_0"][0, 0]

    envs = gym.make_vec(SPREAD, 1, N=1)
    assert speed_after_two_pushes(envs) == 0.875
    monkeypatch.setattr(world, "DAMPING", 0.5)
    assert speed_after_two_pushes(envs) == 0.75


def reference(env_id):
    return importlib.import_module(f"mpe2.{env_id.removeprefix('MPE/').replace('-', '_')}")


def compare(env_id, kwargs, seed, stage=0, policy=None):
    """Play two episodes here and in mpe2, and return how many of them terminated."""
    ours, theirs = gym.make(env_id, **kwargs).unwrapped, reference(env_id).parallel_env(**kwargs)
    agents, wins = theirs.possible_agents, 0
    assert ours.possible_agents == agents
    assert ours.state_space.shape == theirs.state_space.shape
    if kwargs.get("curriculum"):
        # A property of the base class keeps mpe2's stage at 0, so hide it with a plain attribute.
        scenario = theirs.unwrapped.scenario
        scenario.__class__ = type("Staged", (type(scenario),), {"curriculum_stage": 0})
        for env in (ours, theirs.unwrapped):
            env.set_curriculum_stage(stage - 1)
            env.advance_curriculum()
    ours.action_space.seed(seed)

    def close(found, expected):
        assert np.abs(np.subtract(found, expected)).max() < 1e-5

    for episode_seed in (seed, None):
        seen, expected = ours.reset(seed=episode_seed)[0], theirs.reset(seed=episode_seed)[0]
        while True:
            assert [seen[agent].shape for agent in agents] == [expected[a].shape for a in agents]
            close(ours.state(), theirs.state())
            close(np.concatenate([*seen.values()]), np.concatenate([*expected.values()]))
            if not theirs.agents:
                break
            actions = policy(ours) if policy else ours.action_space.sample()
            seen, rewards, terminated, truncated, info = ours.step(actions)
            expected, earned, terminations, truncations, infos = theirs.step(actions)
            close(rewards, [earned[agent] for agent in agents])
            assert {(terminations[a], truncations[a]) for a in agents} == {(terminated, truncated)}
            for agent in agents if kwargs.get("benchmark_data") else ():
                close(info["agent_info"][agent]["benchmark_data"], infos[agent]["benchmark_data"])
            wins += terminated
    return wins


@pytest.mark.heavy
@pytest.mark.parametrize("env_id", IDS)
@settings(max_examples=20, phases=[Phase.generate])  # shrinking would take minutes
@given(data=st.data())
def test_a_seed_gives_the_episodes_of_mpe2(env_id, data):
    kwargs = data.draw(st.fixed_dictionaries(COMMON | OWN[env_id]))
    compare(env_id, kwargs, data.draw(st.integers(0, 999)), data.draw(st.integers(0, 3)))


@pytest.mark.heavy
@pytest.mark.parametrize("env_id", IDS)
def test_the_arguments_and_their_defaults_are_those_of_mpe2(env_id):
    ours, theirs = (
        [(each.name, each.default) for each in inspect.signature(cls).parameters.values()]
        for cls in (type(gym.make(env_id).unwrapped), reference(env_id).raw_env)
    )
    assert ours == theirs
    compare(env_id, {}, 0)


@pytest.mark.heavy
@pytest.mark.parametrize(("env_id", "target"), [(SPREAD, lambda i: i + 3), (TAG, lambda i: 3)])
def test_success_ends_the_episode_as_in_mpe2(env_id, target):
    def steer(env):
        at, moving = env.world.positions, env.world.velocities
        pulls = [3 * (at[target(i)] - at[i]) - 0.7 * moving[i] for i in range(len(moving))]
        thrusts = np.float32([[0, -x, x, -y, y] for x, y in pulls])  # beyond the bounds, too
        return dict(zip(env.possible_agents, thrusts, strict=True))

    kwargs = {"terminate_on_success": True, "continuous_actions": True, "benchmark_data": True}
    assert sum(compare(env_id, kwargs, seed, policy=steer) for seed in range(2)) > 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("N", 0), ("N", 1001), ("N", 2.0), ("local_ratio", 1.5), ("max_cycles", 0)],
        *[("radius", 0), ("knn_mode", "nearest"), ("num_agent_neighbors", 0), ("curriculum", "no")],
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises((InvalidValue, InvalidType), match=f"{name}: expected"):
        gym.make(SPREAD, **{name: value})


def test_agents_on_one_spot_and_far_away_stay_finite():
    env = gym.make(TAG).unwrapped
    env.reset(seed=0)
    env.world.positions[:4] = 1000.0
    _, rewards, *_ = env.step(dict.fromkeys(env.possible_agents, 0))
    assert np.isfinite(env.state()).all()
    assert rewards.tolist() == [30, 30, 30, -50]


def test_the_view_widens_to_keep_an_agent_in_the_picture():
    def orange_pixels(zooms):
        env = gym.make(ADVERSARY, render_mode="rgb_array", dynamic_rescaling=zooms)
        env.reset(seed=0)
        env.unwrapped.world.positions[0] = 3.0
        frame = env.render().astype(int)
        return np.count_nonzero(frame[..., 0] - frame[..., 2] > 100)

    assert (orange_pixels(False), orange_pixels(True) > 500) == (0, True)


def test_the_page_has_each_env_and_argument():
    page = (ROOT / "docs/multiagent.md").read_text("utf-8")
    for env_id in IDS:
        names = {env_id, *inspect.signature(type(gym.make(env_id).unwrapped)).parameters}
        assert [name for name in names if f"`{name}" not in page] == []
