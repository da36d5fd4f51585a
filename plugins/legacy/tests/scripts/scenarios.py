"""Uses of the old API. `scenarios.py LIBRARY` prints what each one gave, as JSON."""

import contextlib
import copy
import hashlib
import importlib
import io
import json
import pickle
import sys
import traceback
import warnings
from collections import OrderedDict, deque
from pathlib import Path

import numpy as np

np.bool8, np.float_ = np.bool_, np.float64  # the old libraries use these, which NumPy 2 removed
LIBRARY = sys.argv[1]
gym = importlib.import_module(LIBRARY)
W, spaces = gym.wrappers, gym.spaces
Pixels = importlib.import_module(f"{LIBRARY}.wrappers.pixel_observation").PixelObservationWrapper


def describe(value, key=None):
    """Return plain data with the value's types and bits, but not its clock readings."""
    if isinstance(value, dict):
        return [[name, describe(part, name)] for name, part in value.items()]
    if isinstance(value, tuple | list | deque):
        return [type(value).__name__, *map(describe, value)]
    if isinstance(value, W.LazyFrames):
        return ["LazyFrames", describe(np.array(value))]
    if isinstance(value, spaces.Box):
        return ["Box", describe(value.low), describe(value.high)]
    if isinstance(value, spaces.Dict):
        return ["Dict", describe(value.spaces)]
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return ["objects", *map(describe, value)]
        bits = str(value.tolist()) if value.size < 9 else hashlib.sha1(value.tobytes()).hexdigest()
        return f"{value.dtype}{value.shape} {'' if key == 't' else bits}"
    if LIBRARY == "gym" and type(value) is np.int64:  # its Discrete sampled Python's integers
        value = int(value)
    return f"{type(value).__name__} {'' if key == 't' else value}"


def play(env, steps=40, resets=True):
    """Yield the spaces and the results of random steps."""
    yield env.observation_space, env.action_space
    env.action_space.seed(5)
    yield env.reset(seed=3)
    for _ in range(steps):
        yield (result := env.step(env.action_space.sample()))
        if resets and not getattr(env, "is_vector_env", False) and any(result[2:-1]):
            yield env.reset()


def failure(action):
    """Return the nearest built-in or public base of what `action` raises."""
    try:
        action()
    except Exception as error:
        kinds = gym.error.ResetNeeded, AttributeError, RuntimeError, AssertionError, ValueError
        return next((kind.__name__ for kind in kinds if isinstance(error, kind)), "another")
    return "nothing"


class Toy(gym.Env):
    """Short episodes with both endings, pictures, and infos of every kind."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    reward_range = (-2, 2)
    colour, _secret = "red", 7

    def __init__(self, kind="vector", render_mode=None, size=3):
        self.render_mode, self.size = render_mode, size
        self.action_space = spaces.Box(np.float32([-2, 0]), np.float32([3, 0.7]))
        vector = spaces.Box(-1, 1, (size,))
        self.observation_space = {
            "vector": vector,
            "double": spaces.Box(-1, 1, (size,), np.float64),
            "image": spaces.Box(0, 255, (20, 30, 3), np.uint8),
            "dict": spaces.Dict(
                OrderedDict(z=vector, a=spaces.Discrete(3), m=spaces.MultiBinary(2))
            ),
            "tuple": spaces.Tuple([spaces.Discrete(4), vector]),
        }[kind]

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        self.observation_space.seed(int(self.np_random.integers(1000)))
        return self.observation_space.sample(), {
            "start": self.np_random.random(),
            **(options or {}),
        }

    def step(self, action):
        self.age += 1
        luck = self.np_random.random()
        info = {"age": self.age, "action": np.array(action), "nested": {"luck": luck}}
        if luck > 0.5:
            info |= {"name": "x", "flag": True, "numpy_flag": np.True_, "small": np.float32(luck)}
        ends = bool(luck < 0.12), self.age >= 9
        return self.observation_space.sample(), float(luck - action[1]), *ends, info

    def render(self):
        return np.full((16, 24, 3), self.age * 20, np.uint8)

    def double(self, number=1):
        return 2 * number * self.size


class Gym21(gym.Env):
    observation_space = action_space = spaces.Discrete(9)
    metadata = {"render_modes": ["rgb_array"]}

    def seed(self, seed):
        self.luck = np.random.default_rng(seed)

    def reset(self):
        return 0

    def step(self, action):
        roll = int(self.luck.integers(9))
        return roll, 1.5, roll < 3, {"TimeLimit.truncated": True} if roll == 0 else {}

    def render(self, mode="human"):
        return np.full((2, 2, 3), len(mode), np.uint8)


class Careless(Toy):
    """It takes no options, and has an argument of its own."""

    def reset(self, seed=None, level=0):
        return super().reset(seed=seed, options={"level": level})


gym.register("Toy-v0", entry_point=Toy, kwargs={"size": 2}, max_episode_steps=7)
gym.register("Careless-v0", entry_point=Careless, max_episode_steps=5.5)


def batch(kind="Sync", make=Toy, **options):
    return getattr(gym.vector, f"{kind}VectorEnv")([make] * 3, **options)


def stack(env):
    return [type(env).__name__, *stack(env.env)] if isinstance(env, gym.Wrapper) else []


def wrapped(wrapper, kind, *arguments, **options):
    return lambda: play(wrapper(Toy(kind, "rgb_array"), *arguments, **options))


def over_batch(*wrappers):
    def scenario():
        envs = batch()
        for wrapper in wrappers:
            envs = wrapper(envs)
        return play(envs)

    return scenario


SCENARIOS = {
    "AutoResetWrapper": lambda: play(W.AutoResetWrapper(Toy()), resets=False),
    "FilterObservation": wrapped(W.FilterObservation, "dict", ["m", "z"]),
    "FilterObservation of all": wrapped(W.FilterObservation, "dict"),
    "FlattenObservation": wrapped(W.FlattenObservation, "dict"),
    "FrameStack": wrapped(W.FrameStack, "image", 3),
    "FrameStack with lz4": wrapped(W.FrameStack, "vector", num_stack=2, lz4_compress=True),
    "GrayScaleObservation": wrapped(W.GrayScaleObservation, "image"),
    "GrayScaleObservation with an axis": wrapped(W.GrayScaleObservation, "image", keep_dim=True),
    "NormalizeObservation": wrapped(W.NormalizeObservation, "vector"),
    "NormalizeObservation of images": wrapped(W.NormalizeObservation, "image", epsilon=0.1),
    "NormalizeReward": wrapped(W.NormalizeReward, "vector", gamma=0.9),
    "PixelObservationWrapper": wrapped(Pixels, "vector"),
    "PixelObservationWrapper with state": wrapped(Pixels, "vector", False),
    "PixelObservationWrapper with parts": wrapped(
        Pixels, "dict", False, pixel_keys=("left", "eye")
    ),
    "RescaleAction": wrapped(W.RescaleAction, "vector", -1, 1),
    "RescaleAction to arrays": wrapped(W.RescaleAction, "vector", np.array([-1, 2.0]), 7.3),
    "ResizeObservation": wrapped(W.ResizeObservation, "image", (7, 11)),
    "ResizeObservation of grey": lambda: play(
        W.ResizeObservation(W.GrayScaleObservation(Toy("image")), 8)
    ),
    "StepAPICompatibility": wrapped(W.StepAPICompatibility, "vector", False),
    "TimeAwareObservation": wrapped(W.TimeAwareObservation, "vector"),
    "TimeLimit": wrapped(W.TimeLimit, "vector", 3),
    "TransformObservation": wrapped(W.TransformObservation, "vector", f=np.tanh),
    "TransformReward": wrapped(W.TransformReward, "vector", f=np.sign),
    "EnvCompatibility": lambda: play(W.compatibility.EnvCompatibility(Gym21())),
    "sync": lambda: play(batch()),
    "async": lambda: play(batch("Async")),
    "async without shared memory": lambda: play(batch("Async", shared_memory=False)),
    "sync of dicts": lambda: play(batch(make=lambda: Toy("dict"))),
    "async of tuples": lambda: play(batch("Async", lambda: Toy("tuple"))),
    "sync of stacks": lambda: play(batch(make=lambda: W.FrameStack(Toy("image"), 2))),
    "async of stacks": lambda: play(batch("Async", lambda: W.FrameStack(Toy("image"), 2))),
    "sync of statistics": lambda: play(batch(make=lambda: W.RecordEpisodeStatistics(Toy()))),
    "sync of careless envs": lambda: play(batch(make=lambda: gym.make("Careless-v0"))),
    "statistics of a batch": over_batch(W.RecordEpisodeStatistics),
    "normalising a batch": over_batch(W.NormalizeObservation, W.NormalizeReward, W.ClipAction),
    "infos as a list": over_batch(W.RecordEpisodeStatistics, W.VectorListInfo),
    "normalising a tall batch": lambda: play(
        W.NormalizeReward(W.NormalizeObservation(gym.vector.SyncVectorEnv([Toy] * 1100))), 1
    ),
    "vector.make": lambda: play(gym.vector.make("Toy-v0", 2, wrappers=W.NormalizeReward, size=4)),
    "vector.make in this process": lambda: play(
        gym.vector.make("CartPole-v1", 3, False, [W.RecordEpisodeStatistics, W.NormalizeReward])
    ),
}


def scenario(function):
    SCENARIOS[function.__name__.replace("_", " ")] = function


def gymnasium_only(function):
    if LIBRARY == "gymnasium":
        scenario(function)


@scenario
def clipping():
    env = W.ClipAction(Toy())
    yield env.action_space, env.reset(seed=0), env.step([9, -9]), env.step(np.float32([-9, 0.1]))


@scenario
def episode_statistics():
    for env in W.RecordEpisodeStatistics(Toy(), deque_size=3), W.RecordEpisodeStatistics(batch()):
        yield from play(env)
        yield env.return_queue, env.length_queue, int(env.episode_count), env.num_envs
        yield env.episode_returns, env.episode_lengths, env.is_vector_env


@scenario
def running_statistics():
    env = W.NormalizeReward(W.NormalizeObservation(Toy()))
    list(play(env))
    yield vars(env.obs_rms), vars(env.return_rms), env.returns
    yield from play(pickle.loads(pickle.dumps(env)), 3)
    yield from play(copy.deepcopy(env), 3)


@scenario
def lazy_frames():
    env = W.FrameStack(Toy(), 3)
    env.reset(seed=0)
    frames = env.step(np.zeros(2))[0]
    yield frames[0], frames[-1], frames[1:], len(frames), frames.shape, str(frames.dtype)
    yield frames == frames[:], np.asarray(frames, np.float64), list(frames), frames.frame_shape


@scenario
def forwarding():
    env = W.ClipAction(gym.make("Toy-v0"))
    yield stack(env), str(env), env.colour, env.double(3), env.reward_range, env.has_reset
    yield failure(lambda: env._secret), failure(lambda: env.absent), hasattr(env, "size")
    yield failure(lambda: env.step(np.zeros(2))), failure(env.render), env.env._max_episode_steps
    env.colour, env.reward_range = "blue", (0, 1)
    yield env.colour, env.unwrapped.colour, env.reward_range, env.env.reward_range
    yield gym.make("CartPole-v1").reward_range, gym.make("CartPole-v1").gravity
    yield isinstance(env.env, W.TimeLimit), isinstance(env, gym.ActionWrapper | gym.core.Env)


@scenario
def careless_reset():
    env = W.FrameStack(gym.make("Careless-v0"), 2)
    yield env.reset(seed=1, level=4), env.reset()
    yield from play(gym.make("Careless-v0", render_mode="rgb_array_list"))


@scenario
def making():
    gym.register("Again-v1", entry_point=Toy, autoreset=True, order_enforce=False)
    gym.register("Old-v0", entry_point=Gym21, apply_api_compatibility=True, max_episode_steps=4)
    gym.register("Pole-v3", f"{LIBRARY}.envs.classic_control:CartPoleEnv", max_episode_steps=5)
    yield gym.spec("Again-v1").autoreset, gym.spec("CartPole-v1").autoreset
    for env in (
        gym.make("Toy-v0", max_episode_steps=3, autoreset=True, disable_env_checker=True),
        gym.make("Toy", size=5),
        gym.make(gym.spec("Toy-v0")),
        gym.spec("Toy-v0").make(kind="tuple"),
        gym.make("Old-v0"),
        gym.make("Pole-v3"),
    ):
        yield stack(env), env.spec.id, env.spec.max_episode_steps, env.spec.kwargs
        yield from play(env, 15)
    old = gym.make("Old-v0", render_mode="rgb_array")
    yield old.reset(seed=0), old.render()
    gym.envs.registry["Toy-v0"].max_episode_steps = 2
    yield from play(gym.make("Toy-v0"), 4)
    gym.envs.registry["Toy-v0"].max_episode_steps = 7
    yield [gym.make(name).spec.id for name in ("Taxi", "LunarLander", "CliffWalking", "CartPole")]


@gymnasium_only
def specs():
    env = W.FrameStack(W.NormalizeReward(gym.make("CartPole-v1", autoreset=True), 0.5), 2)
    yield stack(gym.make("Again-v1")), env.spec.autoreset, env.unwrapped.spec.max_episode_steps
    yield [(each.name, each.kwargs) for each in env.spec.additional_wrappers]
    spec = gym.envs.registration.EnvSpec.from_json(env.spec.to_json())
    yield spec == env.spec, stack(gym.make(spec)), sorted(json.loads(spec.to_json()))
    yield from play(gym.make(spec), resets=False)
    yield env.get_wrapper_attr("gamma"), env.get_wrapper_attr("_max_episode_steps")


@gymnasium_only
def make_vec():
    for mode in ("sync", "async"):
        envs = gym.make_vec("Toy-v0", 2, mode, wrappers=[W.RecordEpisodeStatistics], size=4)
        yield envs.spec.id, envs.spec.kwargs
        envs.is_vector_env = True
        yield from play(envs)


@scenario
def rendering():
    env = gym.make("Toy-v0", render_mode="rgb_array_list")
    list(play(env, 2))
    yield stack(env), env.render_mode, env.render(), env.render()
    env = gym.make("Toy-v0", render_mode="human")
    yield stack(env), env.render_mode, env.reset(seed=0), env.render(), env.colour
    yield gym.make("Toy-v0", render_mode="unlisted").render_mode


@scenario
def batch_members():
    for kind in ("Sync", "Async"):
        envs = batch(kind, lambda: gym.make("Toy-v0"))
        yield repr(envs), envs.num_envs, envs.is_vector_env, envs.closed, envs.metadata
        yield isinstance(envs, gym.Env), isinstance(envs, gym.vector.VectorEnv)
        yield envs.single_observation_space, envs.single_action_space
        yield envs.reset(seed=[4, 4, 1], options={"level": 2})
        envs.step_async(np.zeros((3, 2)))
        yield envs.step_wait()
        yield envs.call("double", number=4), envs.get_attr("colour")
        envs.set_attr("size", [1, 2, 3])
        yield envs.get_attr("size"), envs.call("double"), envs.get_attr("spec")[0].id
        yield failure(lambda envs=envs: envs.set_attr("size", [1])) != "nothing"
        envs.close()
        yield envs.closed
    yield failure(lambda: gym.vector.SyncVectorEnv([Toy, lambda: Toy("image")]))
    yield failure(lambda: batch(observation_space=spaces.Discrete(2)))


@scenario
def the_envs_of_a_batch():
    def make():
        env = Toy("double")
        env.action_space.seed(8)
        return env

    envs = batch(make=make)
    envs.single_observation_space.dtype = np.float32
    yield envs.single_action_space is envs.envs[0].action_space, envs.action_space.sample()
    yield [type(env).__name__ for env in envs.envs], envs.single_action_space.sample()
    envs.envs[0].observation_space = spaces.Box(-1, 1, (3,), np.float64)
    envs.envs[1] = W.TransformReward(envs.envs[1], lambda reward: 100)
    yield from play(envs, 10)
    envs = batch(copy=False)
    yield envs.reset(seed=0)[0] is envs.step(np.zeros((3, 2)))[0]


@scenario
def subclasses_of_batches():
    class Halved(gym.vector.VectorEnvWrapper):
        def step_wait(self):
            observations, *rest = self.env.step_wait()
            return observations / 2, *rest

    class Counting(gym.vector.VectorEnv):
        def reset_wait(self, seed=None, options=None):
            return np.zeros(2, int), self._add_info({}, {"seed": seed, "words": {}}, 1)

    envs = Halved(batch())
    yield repr(envs), envs.num_envs, envs.get_attr("colour"), repr(envs.unwrapped)
    yield from play(W.RecordEpisodeStatistics(envs))
    own = Counting(2, spaces.Discrete(5), spaces.Box(0, 1, (1,)))
    yield own.reset(seed=3), own.action_space, str(own.observation_space)


@scenario
def recording():
    """MoviePy is not installed, so the real library's frames are taken just before it."""
    recorder = W.monitoring.video_recorder.VideoRecorder
    saved = []

    def close(self):
        if self.path not in (path for path, _ in saved):
            saved.append((self.path, [int(frame[0, 0, 0]) for frame in self.recorded_frames]))

    sys.modules["moviepy"] = sys
    recorder.close = close
    for number, options in enumerate(
        [
            {},
            {"episode_trigger": lambda n: n % 2, "name_prefix": "odd"},
            {"step_trigger": lambda n: n % 11 == 0},
            {"step_trigger": lambda n: n % 13 == 0, "video_length": 4},
            {"episode_trigger": lambda n: True, "video_length": 12},
        ]
    ):
        env = W.RecordVideo(Toy(render_mode="rgb_array"), f"videos/{number}", **options)
        for _ in play(env, 60):
            yield env.recording, env.recorded_frames, env.episode_id, env.step_id
        env.close()
        yield [(Path(path).name, frames) for path, frames in saved]
        saved.clear()
        files = sorted(Path(env.video_folder).glob("*.json"))
        yield {path.name: json.loads(path.read_text()) for path in files}


@scenario
def samples():
    text = spaces.Text(6, charset="abcdef")
    for space in (text, spaces.Sequence(spaces.Box(0, 1, (1,))), spaces.Tuple([text])):
        space.seed(3)
        yield [space.sample() for _ in range(4)]
    yield text.sample((None, np.array([1, 0, 1, 1, 0, 0], np.int8))), text.sample((4, None))


@scenario
def logging():
    for level in (gym.logger.DEBUG, gym.logger.WARN, gym.logger.DISABLED, gym.logger.WARN):
        gym.logger.set_level(level)
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always")
                for name in ("debug", "info", "warn", "deprecation", "error"):
                    getattr(gym.logger, name)("number %d", 5)
            yield gym.logger.min_level, len(warned), printed.getvalue().count("number 5")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if LIBRARY == "gym":
        del SCENARIOS["recording"]  # Gym kept the frames of a video across a reset
    results = {}
    for name, run in SCENARIOS.items():
        try:
            with contextlib.redirect_stdout(sys.stderr):
                results[name] = [describe(each) for each in run()]
        except Exception:
            results[name] = traceback.format_exc()
    json.dump({"home": gym.make.__module__, "results": results}, sys.stdout)
