"""Each single-env wrapper, the sync batch, and a wrapped HalfCheetah, against Gymnasium.

The wrappers go around an env that does next to nothing, so that their own time is what counts.
Arguments choose the rows whose names contain one of them. Gymnasium's `RecordVideo` needs MoviePy.
"""

import contextlib
import functools
import importlib.util
import os
import sys
import tempfile
import time
import warnings

import ale_py
import gymnasium
import harness
import numpy as np

import gymcore

gymnasium.register_envs(ale_py)

EPISODE = 200
SECONDS_A_TURN = 0.02
PICTURE = (96, 96, 3)


def light_env(library, observes="vector", acts="discrete", draws=False, xp="numpy", keeps=False):
    """Return an env that hands out values drawn ahead of time, in episodes of `EPISODE` steps."""
    spaces, xp = library.spaces, importlib.import_module(xp)
    kinds = {
        "vector": spaces.Box(-2, 2, (17,)),
        "short": spaces.Box(-2, 2, (4,)),
        "image": spaces.Box(0, 255, PICTURE, np.uint8),
        "dict": spaces.Dict(a=spaces.Box(-2, 2, (8,)), b=spaces.Discrete(5)),
        "discrete": spaces.Discrete(2),
    }
    values = harness.draw_actions(kinds[observes], EPISODE + 1)
    values = values if xp is np else list(map(xp.asarray, values))
    frame = harness.draw_actions(kinds["image"], 1)[0]

    class Light(library.Env):
        metadata = {"render_modes": ["rgb_array"], "render_fps": 10**6}
        render_mode = "rgb_array" if draws else None
        observation_space, action_space = kinds[observes], kinds[acts]

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.time = 0
            return values[0], {}

        def step(self, action):
            self.time += 1
            return values[self.time], self.time * 0.01, self.time == EPISODE, False, {}

        def render(self):
            return frame.copy()

    class Pictured(Light):
        def step(self, action):  # A real env's image is new, and so lies in the CPU's cache.
            self.time += 1
            return frame.copy(), self.time * 0.01, self.time == EPISODE, False, {}

    return Pictured() if observes == "image" and not keeps else Light()


def stepping(name, *arguments, agent=None, **env):
    """Return a function that builds a library's workload for one wrapper."""

    def build(library):
        inner = light_env(library, **env)
        if name == "TimeAwareObservation":
            inner = library.wrappers.TimeLimit(inner, EPISODE)
        wrapper = getattr(library.wrappers, name)(inner, *arguments)
        space = wrapper.action_space if name == "DiscretizeAction" else inner.action_space
        actions = harness.draw_actions(space, EPISODE)
        if agent is not None:
            actions = list(map(importlib.import_module(agent).asarray, actions))
        return harness.stepping_single(wrapper, actions)

    return build


def rendering(name, *arguments):
    """Return a function that builds a workload of `render` calls."""

    def build(library):
        wrapper = getattr(library.wrappers, name)(light_env(library, draws=True), *arguments)
        wrapper.reset(seed=0)
        return lambda: len([wrapper.render() for _ in range(20)])

    return build


def recording(cleanup, is_chosen):
    """Return a function that builds `RecordVideo`'s workload: an episode, and any file of it."""

    def build(library):
        env = light_env(library, draws=True)
        folder = cleanup.enter_context(tempfile.TemporaryDirectory())
        env = library.wrappers.RecordVideo(env, folder, lambda _: is_chosen, fps=30)
        cleanup.callback(env.close)
        return harness.stepping_single(env, [0] * EPISODE)

    return build


def sync_batch(num_envs):
    """Return a function that builds the workload of a `SyncVectorEnv`."""

    def build(library):
        envs = library.vector.SyncVectorEnv([functools.partial(light_env, library)] * num_envs)
        return harness.stepping_batch(envs, harness.draw_actions(envs.action_space, EPISODE))

    return build


def pong(library):
    """Return the workload of one preprocessed Pong."""
    env = library.wrappers.AtariPreprocessing(library.make("ALE/Pong-v5", frameskip=1))
    return harness.stepping_single(env, harness.draw_actions(env.action_space, 50))


def half_cheetah(library):
    """Return the workload of a batch of one, under the usual wrappers for continuous control."""
    names = "FlattenObservation RecordEpisodeStatistics ClipAction"
    names += " NormalizeObservation NormalizeReward"
    wrappers = [getattr(library.wrappers, name) for name in names.split()]
    envs = library.make_vec("HalfCheetah-v5", 1, "sync", wrappers=wrappers)
    return harness.stepping_batch(envs, harness.draw_actions(envs.action_space, 500))


def same(value):
    """Return `value`."""
    return value


def cases(cleanup):
    """Return each row's name, with the function that builds a library's workload for it."""
    jax, image, box = "jax.numpy", {"observes": "image"}, {"acts": "short"}
    wrappers = [
        ("TimeLimit", [150], {}),
        ("OrderEnforcing", [], {}),
        ("PassiveEnvChecker", [], {}),
        ("Autoreset", [], {}),
        ("RecordEpisodeStatistics", [], {}),
        ("TransformObservation", [same, None], {}),
        ("TransformAction", [same, None], {}),
        ("TransformReward", [same], {}),
        ("FilterObservation", [["a"]], {"observes": "dict"}),
        ("FlattenObservation", [], {}),
        ("FlattenObservation, Dict", [], {"observes": "dict"}),
        ("ReshapeObservation", [(17, 1)], {}),
        ("DtypeObservation", [np.float64], {}),
        ("RescaleObservation", [np.float32(0), np.float32(1)], {}),
        ("RescaleAction", [np.float32(-3), np.float32(3)], box),
        ("ClipAction", [], box),
        ("ClipReward", [-1, 1], {}),
        ("GrayscaleObservation", [], image),
        ("ResizeObservation", [(64, 64)], image),
        ("NormalizeObservation", [], {}),
        ("NormalizeReward", [], {}),
        ("FrameStackObservation", [4], {}),
        ("FrameStackObservation, images", [4], image),
        ("DiscretizeObservation", [10], {"observes": "short"}),
        ("DiscretizeAction", [5], box),
        ("DelayObservation", [3], {}),
        ("TimeAwareObservation", [], {}),
        ("AddRenderObservation", [], {"draws": True}),
        ("StickyAction", [0.25], {}),
        ("RepeatAction", [4], {}),
        ("MaxAndSkipObservation", [4], image),
        ("MaxAndSkipObservation, images that the env keeps", [4], {**image, "keeps": True}),
        ("RenderCollection", [], {"draws": True}),
        ("HumanRendering", [], {"draws": True}),
        ("ArrayConversion", [np, np], box),
        ("NumpyToTorch", [], {"agent": "torch", **box}),
        ("JaxToNumpy", [], {"xp": jax, **box}),
        ("JaxToTorch", [], {"xp": jax, "agent": "torch", **box}),
    ]
    return {
        **{row: stepping(row.split(",")[0], *given, **env) for row, given, env in wrappers},
        "AddWhiteNoise, renders": rendering("AddWhiteNoise", 0.1),
        "ObstructView, renders": rendering("ObstructView", 0.1, 4),
        "RecordVideo, recording": recording(cleanup, True),
        "RecordVideo, idle": recording(cleanup, False),
        "AtariPreprocessing, Pong": pong,
        "SyncVectorEnv, 1 env": sync_batch(1),
        "SyncVectorEnv, 16 envs": sync_batch(16),
        "HalfCheetah-v5, 1 env, sync, five wrappers": half_cheetah,
    }


def prolonged(work):
    """Return a workload that repeats `work` for long enough to be timed."""
    work()
    start = time.perf_counter()
    work()
    repeats = max(round(SECONDS_A_TURN / (time.perf_counter() - start)), 1)
    return lambda: sum(work() for _ in range(repeats))


def main(*only, rounds=harness.ROUNDS):
    """Print the table."""
    warnings.simplefilter("ignore")
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    harness.heading("gymnasium")
    with contextlib.ExitStack() as cleanup:
        rows = {n: b for n, b in cases(cleanup).items() if not only or any(p in n for p in only)}
        if importlib.util.find_spec("moviepy") is None:
            print("MoviePy is missing, so RecordVideo is left out", file=sys.stderr)
            rows = {name: build for name, build in rows.items() if "RecordVideo" not in name}
        pairs = [(build(gymcore), build(gymnasium)) for build in rows.values()]
        rates = harness.best_rates(*(prolonged(w) for pair in pairs for w in pair), rounds=rounds)
    for name, *pair in zip(rows, rates[::2], rates[1::2], strict=True):
        harness.row(name, "Gymnasium", pair)


if __name__ == "__main__":
    main(*sys.argv[1:])
