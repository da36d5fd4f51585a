import pytest

import gymcore as gym
from tests.support.compare import assert_same_from_here, assert_same_run
from tests.support.contract import MODES
from tests.vector.test_sharded import REPLACED, Here, sharded


@pytest.mark.exhaustive
@MODES
@REPLACED
@pytest.mark.parametrize("env", ["Hopper-v5", "Ant-v5", "Reacher-v5"])
def test_shards_use_the_threaded_batch_through_snapshots_and_restarts(env, mode):
    limit, fast = {"max_episode_steps": 6}, Here()
    options = {"autoreset_mode": mode, "on_failure": "restart"}
    first = sharded(env, 4, None, limit, num_workers=3, **options)
    sync = gym.make_vec(env, 4, "sync", {"autoreset_mode": mode}, **limit)
    assert_same_run(first, sync, 6)
    envs = sharded(env, 4, fast, limit, **options)
    gym.restore(envs, gym.snapshot(first))
    assert_same_from_here(envs, sync, 8)
    gym.restore(sync, gym.snapshot(envs))
    assert_same_from_here(envs, sync, 8)
    del fast.shards[1]
    assert envs.step(envs.action_space.sample())[3][2:].all()
    envs.reset(seed=1)
    gym.restore(sync, gym.snapshot(envs))
    assert_same_from_here(envs, sync, 8)
    assert {*first.local_backends(), *envs.local_backends()} == {"MujocoVectorEnv"}
