"""Under the stand-in, frames and copies are what a program written for Gymnasium expects."""

import subprocess
import sys

PROGRAM = """
import copy, hashlib, pickle, sys
import gymnasium as gym
import numpy as np

options = {"xml_file": sys.argv[1], "render_mode": "rgb_array", "width": 48, "height": 32}
env, envs = gym.make("HalfCheetah-v5", **options), gym.make_vec("HalfCheetah-v5", 2, **options)
env.reset(seed=0), envs.reset(seed=0)
for _ in range(3):
    print("frame", hashlib.sha256(env.render().tobytes()).hexdigest())
    for _ in range(4):
        env.step(np.ones(2)), envs.step(np.ones((2, 2)))
    print("frames", hashlib.sha256(np.array(envs.render()).tobytes()).hexdigest())

copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env]
print("starts", len({each.reset()[0].tobytes() for each in copies}))
copies = [copy.deepcopy(env), env]
print("starts", len({(each.reset(seed=1), each.reset())[1][0].tobytes() for each in copies}))
env.close(), envs.close()
print(type(envs).__name__)
"""


def test_the_camera_stands_still_and_copies_play_other_episodes(ball_file, tmp_path, monkeypatch):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    if sys.platform == "linux":
        monkeypatch.setenv("MUJOCO_GL", "egl")
    printed = []
    for prefix in ([], ["-m", "gymcore.as_gymnasium"]):
        command = [sys.executable, *prefix, program, ball_file]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        printed.append(done.stdout.splitlines())
    theirs, ours = printed
    assert len({*theirs[:6]}) == 6
    assert theirs[6:8] == ["starts 3", "starts 1"]
    assert ours == [*theirs[:-1], "MujocoVectorEnv"]
