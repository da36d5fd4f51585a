"""Model files, bad input, and what is imported when."""

import os
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import DeprecatedEnv, Error, InvalidAction, InvalidValue
from gymcore_mujoco import MujocoEnv, pusher_v4, utils
from gymcore_mujoco.ant_v4 import AntEnv
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run


def run(script, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "MUJOCO_GL"}
    command = [sys.executable, "-Werror", "-c", textwrap.dedent(script)]
    done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_the_engines_renderer_can_have_the_envs_size_before_any_frame(ball_file):
    script = f"""
        import gymcore, mujoco
        env = gymcore.make("Swimmer-v5", xml_file={str(ball_file)!r}, width=800, height=600)
        env.reset(seed=0)
        with mujoco.Renderer(env.unwrapped.model, 600, 800) as renderer:
            renderer.update_scene(env.unwrapped.data, "above")
            print(renderer.render()[-1, -1].any())
    """
    assert run(script, MUJOCO_GL="egl") == "True\n"


def test_macos_lock_is_released_after_each_frame(ball_file):
    """The engine's own CGL context, over a mock of Apple's library that draws with EGL."""
    printed = run(
        f"""
        import ctypes, os, sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from unittest.mock import MagicMock
        import gymcore, mujoco.egl

        lock, egl, EGL = threading.RLock(), mujoco.egl.GLContext(64, 64), mujoco.egl.EGL

        def take(context):
            assert lock.acquire(blocking=False), "this thread would hang"

        def set_current(context):
            if context is None:
                EGL.eglReleaseThread()
            else:
                egl.make_current()

        apple = sys.modules["mujoco.cgl.cgl"] = MagicMock(GLint=ctypes.c_int)
        apple.CGLPixelFormatObj = apple.CGLContextObj = lambda: ctypes.c_void_p(1)
        apple.CGLLockContext, apple.CGLUnlockContext = take, lambda context: lock.release()
        apple.CGLSetCurrentContext = set_current
        os.environ["MUJOCO_GL"] = "cgl"
        kwargs = dict(xml_file={str(ball_file)!r}, width=16, height=16)
        with gymcore.make("Swimmer-v5", render_mode="rgb_array", **kwargs) as env:
            env.reset(seed=0)
            frame = env.render()
            with ThreadPoolExecutor(1) as other:
                assert (other.submit(env.render).result() == frame).all()
        print(frame.any(), apple.CGLCreateContext.call_count)
        """,
        MUJOCO_GL="egl",
    )
    assert printed == "True 1\n"


def test_listing_imports_no_engine_and_making_no_gymnasium_and_all_is_quiet(tmp_path):
    printed = run("""
        import sys, gymcore
        assert gymcore.spec("Ant-v5").max_episode_steps == 1000
        assert "mujoco" not in sys.modules
        gymcore.make_vec("HalfCheetah-v5", 3, "sync").reset()
        env = gymcore.make("Reacher-v5", render_mode="rgb_array", width=8, height=8)
        env.reset()
        assert env.render().any()
        assert "gymnasium" not in sys.modules
    """)
    assert printed == ""
    assert not list(tmp_path.iterdir())


MAKE = """
    import sys, gymcore
    {}
    try:
        gymcore.make_vec("Ant-v5", 2)
    except gymcore.error.DependencyNotInstalled as error:
        print(error)
"""


def test_a_missing_engine_says_how_to_get_it():
    assert 'pip install --upgrade "mujoco' in run(MAKE.format("sys.modules['mujoco'] = None"))


def test_an_engine_that_refuses_its_backend_says_what_to_set():
    assert "unset MUJOCO_GL, which is 'vulkan'" in run(MAKE.format(""), MUJOCO_GL="vulkan")


def test_a_machine_without_opengl_says_what_to_install(tmp_path):
    script = """
        import sys, gymcore
        sys.modules["mujoco.osmesa"] = None
        env = gymcore.make("Reacher-v5", render_mode="rgb_array")
        env.reset()
        try:
            env.render()
        except gymcore.error.DependencyNotInstalled as error:
            print(error)
    """
    no_drivers = {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
    printed = run(script, DISPLAY="", WAYLAND_DISPLAY="", **no_drivers)
    assert all(word in printed for word in ("egl: ", "osmesa: ", "apt install libegl1"))


def test_missing_standard_models_say_how_to_get_them(tmp_path):
    (tmp_path / "gymnasium").mkdir()  # a distribution without them, first on the path
    (tmp_path / "gymnasium-9.dist-info").mkdir()
    (tmp_path / "gymnasium-9.dist-info/METADATA").write_text("Name: gymnasium\nVersion: 9\n")
    assert 'pip install "gymnasium' in run(MAKE.format(""), PYTHONPATH=str(tmp_path))


@pytest.mark.parametrize("env_id", ["Pusher-v4", "Pusher-v2", "Ant-v2", "HalfCheetah-v3"])
def test_ids_of_older_engines_name_v5(env_id):
    with pytest.raises(DeprecatedEnv, match=env_id[:-1] + "5"):
        gym.make(env_id)


def test_the_class_of_pusher_v4_names_v5():
    with pytest.raises(DeprecatedEnv, match="Pusher-v5"):
        pusher_v4.PusherEnv()


def test_ways_to_name_a_model_file(ball_file, monkeypatch):
    monkeypatch.setenv("HOME", str(ball_file.parent))
    for path in (ball_file, str(ball_file), "ball.xml", "./ball.xml", "~/ball.xml"):
        assert gym.make("HalfCheetah-v5", xml_file=path).observation_space.shape == (3,)
    shutil.copy(ball_file, "half_cheetah.xml")
    assert gym.make("HalfCheetah-v5").observation_space.shape == (17,)
    assert gym.make("HalfCheetah-v5", xml_file="./half_cheetah.xml").action_space.shape == (2,)


def test_bad_model_files(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"antt\.xml"):
        gym.make("Ant-v5", xml_file="antt.xml")
    (tmp_path / "broken.xml").write_text("<mujoco><bodyy/></mujoco>")
    with pytest.raises(InvalidValue, match=r"(?s)broken\.xml does not compile.*bodyy"):
        gym.make("Ant-v5", xml_file="broken.xml")


def test_a_warning_about_ones_own_model_comes_once(tmp_path):
    shutil.copy(gym.make("HalfCheetah-v5").unwrapped.fullpath, tmp_path / "mine.xml")
    with pytest.warns(UserWarning, match=r"mine\.xml.*settotalmass") as warned:
        gym.make_vec("HalfCheetah-v5", 3, "sync", xml_file="mine.xml")
    assert len(warned) == 1


@pytest.mark.parametrize(
    ("env_id", "name", "value"),
    [
        ("Ant-v5", "frame_skip", 0),
        ("Ant-v5", "frame_skip", 2.5),
        ("Ant-v5", "ctrl_cost_weight", "0.5"),
        ("Ant-v5", "healthy_reward", np.nan),
        ("Ant-v5", "reset_noise_scale", -0.1),
        ("Ant-v5", "healthy_z_range", (1.0, 0.2)),
        ("Ant-v5", "healthy_z_range", (0.2, np.nan)),
        ("Ant-v5", "contact_force_range", 1.0),
        ("Ant-v5", "terminate_when_unhealthy", "no"),
        ("Ant-v5", "width", 0),
        ("Ant-v5", "camera_id", 1),
        ("Ant-v5", "camera_name", "trak"),
        ("Ant-v5", "default_camera_config", {"distanse": 2}),
        ("Ant-v5", "default_camera_config", {"lookat": [0, 1]}),
        ("Ant-v5", "visual_options", {999: True}),
    ],
)
def test_a_bad_argument_is_named(env_id, name, value):
    with pytest.raises(Error, match=f"{name}.*expected"):
        gym.make(env_id, **{name: value})


@pytest.mark.parametrize(
    ("env_id", "kwargs", "lacking"),
    [
        ("Ant-v5", {"main_body": "tail"}, "'tail'"),
        ("Ant-v5", {"main_body": 99}, "99"),
        ("Reacher-v5", {"xml_file": "ant.xml"}, "fingertip"),
        ("Pusher-v5", {"xml_file": "ant.xml"}, "tips_arm"),
        ("InvertedDoublePendulum-v5", {"xml_file": "ant.xml"}, "site"),
    ],
)
def test_a_model_that_lacks_what_the_rules_read(env_id, kwargs, lacking):
    with pytest.raises(InvalidValue, match=f"expected a .*{lacking}"):
        gym.make(env_id, **kwargs)


def test_each_version_takes_its_own_arguments():
    assert AntEnv("ant.xml", 0.25, True, frame_skip=2).observation_space.shape == (111,)
    with pytest.raises(TypeError, match=r"no argument 'main_body' in v4.*use_contact_forces"):
        AntEnv(main_body=1)


def test_a_weight_that_has_no_effect_says_so():
    with pytest.warns(UserWarning, match="uph_cost_weight has no effect"):
        env = gym.make("HumanoidStandup-v5", uph_cost_weight=2)
    assert_same_run(env, gym.make("HumanoidStandup-v5"), steps=2)


def test_refused_calls_change_nothing():
    env, other = (gym.make("Hopper-v5").unwrapped for _ in range(2))
    assert_same_run(env, other, steps=2)
    arrays = np.zeros(2), np.zeros((1, 3)), np.float32([0, 0, np.nan])
    for action in (*arrays, [0, 0], 0.0, [0, np.nan, 0], [[0, 0, 0]], "000", None, [0, [0], 0]):
        for call in (env.step, lambda ctrl: env.do_simulation(ctrl, 1)):
            with pytest.raises(InvalidAction, match="expected"):
                call(action)
    for qvel in (np.zeros(5), np.full(6, np.nan), 0.0):
        with pytest.raises(InvalidValue, match=r"qvel.*expected"):
            env.set_state(np.ones(6), qvel)
    assert_same_from_here(env, other, steps=5)


def test_small_integers_do_not_wrap_around_in_the_cost():
    env = gym.make("Hopper-v5")
    env.reset(seed=0)
    assert env.step(np.int8([100, 0, 0]))[4]["reward_ctrl"] == -10


def test_the_frame_rate_is_filled_in_and_checked(ball_file):
    class Hasty(MujocoEnv):
        metadata = {"render_modes": ["rgb_array"], "render_fps": 100}

    assert MujocoEnv(ball_file, 4, None).metadata["render_fps"] == 25
    assert "render_fps" not in MujocoEnv.metadata
    with pytest.raises(InvalidValue, match=r"expected 25.*found 100"):
        Hasty(ball_file, 4, None)


def test_the_engines_state_vector():
    env, other = gym.make("Hopper-v5"), gym.make("Hopper-v5")
    env.reset(seed=0)
    utils.set_state(other, utils.get_state(env))
    assert_same(other.unwrapped.state_vector(), env.unwrapped.state_vector())
    with pytest.raises(InvalidValue, match="state: expected shape"):
        utils.set_state(env, np.zeros(2))
    utils.check_mujoco_reset_state(env)
    env.unwrapped.step = lambda action: (env.unwrapped.init_qpos.__iadd__(1), 0, False, False, {})
    with pytest.raises(InvalidValue, match="two resets"):
        utils.check_mujoco_reset_state(env.unwrapped)


def test_a_subclass_may_have_a_version_and_defaults_of_its_own():
    class Mine(type(gym.make("Hopper-v5").unwrapped)):
        version, defaults = "1.0", {"colour": "red"}

    assert_same_run(Mine(), gym.make("Hopper-v5").unwrapped, steps=5)
