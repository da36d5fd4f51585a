"""Step an env with random actions, and report its returns and its speed."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from gymcore.envs.registration import make_vec
from gymcore.error import InvalidValue
from gymcore.spaces import Discrete
from gymcore.vector import VectorEnv
from gymcore_tools.cli import common

_MOST_DRAWN, _WINDOW = 64, (1280, 720)
_WIDE = _WINDOW[0] / _WINDOW[1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    common.add_env(parser)
    count, add = common.integer_from(1), parser.add_argument
    add("--num-envs", type=count, default=1, metavar="N", help="envs in the batch (default 1)")
    add("--steps", type=count, default=1000, metavar="N", help="steps of the batch (default 1000)")
    add("--seed", type=common.integer_from(0), metavar="N", help="seeds the envs and the actions")
    add("--mode", help="the vectorization_mode (default: the fastest that fits)")
    add("--render", action="store_true", help="show the envs in a window")
    add("--video", metavar="FILE", help="record the envs, side by side, to an MP4 file")
    common.add_json(parser)


@dataclass
class Totals:
    """The episodes that have ended so far, and the time spent inside `step`."""

    episodes: int = 0
    total_return: Any = 0.0  # an array, if rewards are
    total_length: int = 0
    seconds: float = 0.0


def random_actions(envs: VectorEnv, seed: int | None) -> Iterator[Any]:
    """Yield random batches of actions without end."""
    envs.action_space.seed(seed)
    single, rng = envs.single_action_space, envs.action_space.np_random
    while True:
        if isinstance(single, Discrete):  # quicker than the batched space's own sampler
            yield single.start + rng.integers(single.n, size=envs.num_envs, dtype=single.dtype)
        else:
            yield envs.action_space.sample()


def play(envs: VectorEnv, steps: int, seed: int | None, capture: Callable[[], None]) -> Totals:
    """Step the batch under next-step autoreset, and call `capture` at each new state."""
    from tqdm import tqdm

    totals = Totals()
    returns: Any = 0.0
    lengths = np.zeros(envs.num_envs, np.int64)
    envs.reset(seed=seed)
    capture()
    bar = tqdm(range(steps), unit="batch", leave=False, disable=not sys.stderr.isatty())
    for _, actions in zip(bar, random_actions(envs, seed), strict=False):
        start = time.perf_counter()
        _, rewards, terminated, truncated, _ = envs.step(actions)
        totals.seconds += time.perf_counter() - start
        capture()
        returns += rewards
        lengths += 1
        ended = np.flatnonzero(terminated | truncated)
        if ended.size:
            totals.episodes += ended.size
            totals.total_return += returns[ended].sum(axis=0)
            totals.total_length += int(lengths[ended].sum())
            returns[ended], lengths[ended] = 0.0, -1  # the next step only resets them
    return totals


@contextmanager
def capturing(envs: VectorEnv, show: bool, path: str | None) -> Iterator[Callable[[], None]]:
    """Yield a function that puts the envs' frames in a window, in a video, in both or nowhere."""
    from gymcore.utils._pictures import tile
    from gymcore.utils.video import VideoWriter
    from gymcore.utils.window import Window

    fps, window = envs.metadata.get("render_fps", 30), Window("gymcore")

    def capture() -> None:
        if show or writer:
            grid = tile(envs.render() or (), _WIDE)
            if writer:
                writer.write(grid)
            if show:
                window.show(grid, fps, None if envs.num_envs == 1 else _WINDOW)

    with closing(window), nullcontext() if path is None else VideoWriter(path, fps) as writer:
        yield capture


def _rounded(value: Any) -> str:
    return f"[{', '.join(map(_rounded, value))}]" if isinstance(value, list) else f"{value:,.2f}"


def execute(arguments: argparse.Namespace) -> int:
    """Run the batch and print the report."""
    settings = common.env_settings(arguments)
    if arguments.render or arguments.video is not None:
        if arguments.num_envs > _MOST_DRAWN:
            raise InvalidValue(f"--render and --video draw every env: use at most {_MOST_DRAWN}")
        settings["render_mode"] = "rgb_array"
    with make_vec(arguments.id, arguments.num_envs, arguments.mode, **settings) as envs:
        with capturing(envs, arguments.render, arguments.video) as capture:
            totals = play(envs, arguments.steps, arguments.seed, capture)
        name = arguments.id if envs.spec is None else envs.spec.id
        backend = type(envs.unwrapped).__name__
    total, episodes = arguments.steps * arguments.num_envs, totals.episodes
    report: dict[str, Any] = {
        "id": name,
        "backend": backend,
        "num_envs": arguments.num_envs,
        "steps": arguments.steps,
        "seed": arguments.seed,
        "episodes": episodes,
        "mean_return": (totals.total_return / episodes).tolist() if episodes else None,
        "mean_length": totals.total_length / episodes if episodes else None,
        "steps_per_second": total / totals.seconds,
    }
    if arguments.json:
        common.print_json(report)
        return 0
    rows = {"env": f"{arguments.num_envs:,} x {name} ({backend})", "steps": f"{total:,}"}
    rows["episodes"] = f"{episodes:,}" if episodes else "none ended: raise --steps"
    if episodes:
        rows["mean return"] = _rounded(report["mean_return"])
        rows["mean length"] = f"{report['mean_length']:,.1f}"
    common.print_table(rows | {"steps a second": f"{report['steps_per_second']:,.0f}"})
    return 0
