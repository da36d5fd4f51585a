"""A resumed run equals the uninterrupted one."""

import copy
import pickle
import textwrap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore import wrappers
from gymcore.error import AlreadyPendingCallError, SnapshotError
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.envs import SHOP
from tests.support.processes import KILLED, kill
from tests.support.site import ROOT
from tests.support.stacks import LAYERS, OUTER, STACKS, VECTOR_FORMS, build, play, wrapped

ENVS = [
    "CartPole-v1",
    "Pendulum-v1",
    "Acrobot-v1",
    "FrozenLake-v1",
    "Taxi-v4",
    "Blackjack-v1",
    SHOP,
]


def assert_resumes(env, new, stop, path):
    env.reset(seed=stop)
    env.action_space.seed(stop)
    play(env, stop)
    saved = gym.snapshot(env)
    saved.save(path)
    expected = play(env, 25)
    for target, each in ((env, saved), (new, gym.Snapshot.load(path)), (new, saved), (env, saved)):
        gym.restore(target, each)
        assert_same(play(target, 25), expected)


@pytest.mark.exhaustive
@settings(max_examples=80)
@given(st.data())
def test_any_env_under_any_wrappers_on_any_backend(tmp_path_factory, data):
    def names(choices):
        return data.draw(st.lists(st.sampled_from(list(choices)), unique=True, max_size=3))

    env_id, stop = data.draw(st.sampled_from(ENVS)), data.draw(st.integers(0, 20))
    backend = data.draw(st.sampled_from(["single", "vector_entry_point", "sync", "async"]))
    inner = [] if backend == "vector_entry_point" else names(LAYERS)
    outer = [] if backend == "single" else names([*OUTER, "RecordEpisodeStatistics"])
    inner = [name for name in inner if name not in outer]
    mode = data.draw(st.sampled_from(["NextStep", "SameStep", "Disabled"]))

    def make(workers):
        if backend == "single":
            return wrapped(gym.make(env_id, 9), ["FlattenObservation", *inner])
        options = {"autoreset_mode": mode} | (
            {"num_workers": workers} if backend == "async" else {}
        )
        each = [lambda env: wrapped(env, ["FlattenObservation", *inner])] if inner else None
        envs = gym.make_vec(env_id, 3, backend, options, each, max_episode_steps=9)
        return wrapped(envs, ["FlattenObservation", *outer])

    with make(1) as env, make(2) as new:
        assert_resumes(env, new, stop, tmp_path_factory.getbasetemp() / "any")


@pytest.mark.exhaustive
@pytest.mark.parametrize(("env_id", "layers"), STACKS)
def test_every_wrapper(env_id, layers, tmp_path):
    assert_resumes(*(build(gym, env_id, layers) for _ in range(2)), 13, tmp_path / "saved")


@pytest.mark.parametrize(("env", "name", "kwargs"), VECTOR_FORMS)
def test_every_vector_wrapper(env, name, kwargs, tmp_path):
    both = (gym.wrap(gym.make_vec(env, 2), name, **kwargs) for _ in range(2))
    assert_resumes(*both, 7, tmp_path / "saved")


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.AddWhiteNoise(env, 0.1),
        lambda env: wrappers.ObstructView(env, 0.1, 20),
        lambda env: wrappers.TransformReward(env, lambda reward: -reward),
        lambda env: wrappers.ArrayConversion(env, np, np),
    ],
)
def test_wrappers_that_draw_or_hold_functions(wrap):
    env, new = (wrap(gym.make("FrozenLake-v1", render_mode="rgb_array")) for _ in range(2))
    env.reset(seed=0)
    env.render()
    gym.restore(new, gym.snapshot(env))
    assert_same(new.render(), env.render())
    assert_same(new.step(1), env.step(1))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("backend", ["vector_entry_point", "sync"])
def test_copies_of_batches_continue_after_rendering(backend, clone):
    envs = gym.make_vec("CartPole-v1", 2, backend, render_mode="rgb_array")
    envs = wrappers.vector.HumanRendering(wrapped(envs, [*OUTER, "RecordEpisodeStatistics"]))
    envs.metadata["render_fps"] = 1000
    envs.reset(seed=0)
    play(envs, 3)
    with envs, clone(envs) as twin:
        assert_same(play(twin, 15), play(envs, 15))


def test_changed_parameters_and_tables_come_back():
    env, new = (gym.make("FrozenLake-v1") for _ in range(2))
    env.reset(seed=0)
    env.unwrapped.P[0][1] = [(1.0, 15, 7.0, True)]
    pendulum = gym.make("Pendulum-v1")
    pendulum.unwrapped.g = 3
    saved, swinging = gym.snapshot(env), gym.snapshot(pendulum)
    env.unwrapped.P[0][1].clear()
    pendulum.unwrapped.g = 4
    gym.restore(pendulum, swinging)
    assert pendulum.unwrapped.g == 3
    for each in (env, new):
        gym.restore(each, saved)
        assert each.step(1)[:3] == (15, 7.0, True)


def test_an_edit_to_the_state_in_place_is_captured():
    env, new = gym.make("CartPole-v1"), gym.make("CartPole-v1")
    env.reset(seed=0)
    env.unwrapped.state[0] = 1.5
    gym.restore(new, gym.snapshot(env))
    assert_same(new.step(0), env.step(0))
    assert new.unwrapped.state[0] > 1


def test_an_env_that_was_never_seeded_repeats_itself():
    env = gym.make("CartPole-v1")
    saved = gym.snapshot(env)
    first = env.reset(), play(env, 30), env.observation_space.sample()
    gym.restore(env, saved)
    assert_same((env.reset(), play(env, 30), env.observation_space.sample()), first)


def test_shared_statistics_stay_shared():
    training = wrappers.NormalizeObservation(gym.make("CartPole-v1"))
    evaluation = wrappers.NormalizeObservation(gym.make("CartPole-v1"), obs_rms=training.obs_rms)
    training.reset(seed=0)
    saved, count = gym.snapshot(training), training.obs_rms.count
    play(training, 5)
    gym.restore(training, saved)
    assert evaluation.obs_rms is training.obs_rms
    assert training.obs_rms.count == count
    evaluation.update_running_mean = False
    saved = gym.snapshot(evaluation)
    play(training, 5)
    gym.restore(evaluation, saved)
    assert evaluation.obs_rms is training.obs_rms
    assert training.obs_rms.count > count


def test_windows_and_recorders_are_left_alone(tmp_path):
    plain = gym.make("CartPole-v1", disable_env_checker=True)
    plain.reset(seed=0)
    saved = gym.snapshot(plain)
    with gym.make("CartPole-v1", render_mode="human") as shown:
        shown.reset()
        gym.restore(shown, saved)
        assert shown.render_mode == "human"
        assert_same(shown.step(1), plain.step(1))
    with wrappers.RecordVideo(gym.make("CartPole-v1", render_mode="rgb_array"), tmp_path) as filmed:
        filmed.reset()
        filmed.step(0)
        gym.restore(filmed, saved)
        assert (filmed.recording, filmed.step_id) == (True, 0)
        gym.restore(plain, gym.snapshot(filmed))
        assert_same_from_here(filmed, plain, 3)


@pytest.mark.parametrize(
    ("other", "sides"),
    [
        (lambda: gym.make("CartPole-v1"), "CartPoleEnv.*PendulumEnv"),
        (lambda: gym.make("Pendulum-v1", g=3), "g=3 in the snapshot, and 10.0 here"),
        (lambda: gym.make("Pendulum-v1", 5), "max_episode_steps=5 in the snapshot, and 200 here"),
        (lambda: wrappers.ClipAction(gym.make("Pendulum-v1")), "in ClipAction, and this is"),
        (lambda: gym.make_vec("Pendulum-v1", 2), "compiled batch .*2 envs.*PendulumEnv"),
    ],
)
def test_another_kind_is_refused_and_nothing_changes(other, sides):
    env, twin = gym.make("Pendulum-v1"), gym.make("Pendulum-v1", g=10)
    assert_same_run(env, twin, 3)
    gym.restore(env, gym.snapshot(twin))
    with pytest.raises(SnapshotError, match=sides):
        gym.restore(env, gym.snapshot(other()))
    assert_same_from_here(env, twin, 5)


@pytest.mark.parametrize("count", [None, 2])
def test_a_snapshot_can_be_replayed_on_film(tmp_path, count):
    def make(**kwargs):
        return (
            gym.make_vec("CartPole-v1", count, **kwargs)
            if count
            else gym.make("CartPole-v1", **kwargs)
        )

    env, record = make(), (wrappers.vector if count else wrappers).RecordVideo
    env.reset(seed=0)
    with record(make(render_mode="rgb_array"), tmp_path) as filmed:
        gym.restore(filmed, gym.snapshot(env))
        play(filmed, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["rl-video-episode-0.mp4"]


def test_bad_arguments():
    env = gym.make("CartPole-v1")
    with pytest.raises(TypeError, match="an env or a batch, then the snapshot"):
        gym.restore(gym.snapshot(env), env)
    with pytest.raises(TypeError, match=r"a Snapshot, found 'saved\.zip'"):
        gym.restore(env, "saved.zip")


def test_sync_and_async_take_each_others_snapshots(tmp_path):
    with gym.make_vec(SHOP, 3, "async", {"context": "spawn", "num_workers": 1}) as workers:
        assert_resumes(gym.make_vec(SHOP, 3, "sync"), workers, 7, tmp_path / "saved")
        assert_resumes(workers, gym.make_vec(SHOP, 3, "sync"), 7, tmp_path / "saved")
        workers.step_async(workers.action_space.sample())
        with pytest.raises(AlreadyPendingCallError):
            gym.snapshot(workers)
        with pytest.raises(TypeError, match=r"gymcore\.snapshot"):
            copy.deepcopy(workers)


@pytest.mark.filterwarnings("ignore:.*being replaced")
def test_a_snapshot_carries_a_lost_worker_and_the_seeds_of_later_ones():
    def lose_a_worker(envs):
        kill(envs.processes[-1])
        return play(envs, 1)

    options = {"on_failure": "restart", "num_workers": 2}
    with (
        gym.make_vec("CartPole-v1", 4, "async", options) as envs,
        gym.make_vec("CartPole-v1", 4, "async", options) as new,
    ):
        envs.set_attr("gravity", 3.0)
        envs.reset(seed=0)
        assert lose_a_worker(envs)[0][4]["worker_failed"].any()
        gym.restore(new, gym.snapshot(envs))
        assert_same(*([play(e, 3), lose_a_worker(e), play(e, 5)] for e in (new, envs)))


@pytest.mark.smoke
def test_a_killed_job_resumes_in_a_new_process(site):
    job = textwrap.dedent("""
        import os, sys
        import gymcore as gym
        from tests.support.processes import die

        options = {"num_workers": int(sys.argv[1])}
        envs = gym.make_vec("CartPole-v1", 4, "async", options)
        envs = gym.wrappers.vector.NormalizeObservation(envs)
        if os.path.exists("job.snapshot"):
            gym.restore(envs, gym.Snapshot.load("job.snapshot"))
        else:
            envs.reset(seed=0)
            envs.action_space.seed(0)
            for _ in range(30):
                envs.step(envs.action_space.sample())
            gym.snapshot(envs).save("job.snapshot")
        print([envs.step(envs.action_space.sample())[0].tolist() for _ in range(40)], flush=True)
        die()
    """)
    first, resumed = site.python("-c", job, "2"), site.python("-c", job, "3")
    assert first.returncode == resumed.returncode == KILLED
    assert resumed.stdout == first.stdout != ""


def test_the_planner_keeps_the_pole_up(site):
    done = site.python("-Werror", str(ROOT / "examples/plan_cartpole.py"))
    assert "500 steps" in done.stdout, done.stderr
