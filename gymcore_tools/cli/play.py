"""Play an env with the keyboard."""

import argparse
from typing import Any

import numpy as np

from gymcore.core import Env
from gymcore.envs.registration import make
from gymcore.error import InvalidValue
from gymcore.spaces import Box, Discrete
from gymcore.utils.extras import require
from gymcore_tools.cli import common

# At this rate or below, an env is turn-based, and waits for a key.
_TURN_BASED_FPS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    common.add_env(parser)
    parser.add_argument(
        "--seed", type=common.integer_from(0), metavar="N", help="for every episode"
    )
    parser.add_argument("--fps", type=float, help="steps a second (default: the env's own)")
    parser.add_argument("--zoom", type=float, help="the window's scale")
    parser.add_argument("--wait", action="store_true", help="step only while a key is down")


def default_keys(env: Env, pygame: Any) -> dict[tuple[int, ...], Any]:
    """Return the env's own keys. Failing those: digits for a choice, and arrows for a push."""
    if env.has_wrapper_attr("get_keys_to_action"):
        return dict(env.get_wrapper_attr("get_keys_to_action")())
    space, left, right = env.action_space, (pygame.K_LEFT,), (pygame.K_RIGHT,)
    if isinstance(space, Discrete) and space.n <= 10:
        choices = [int(space.start) + k for k in range(space.n)]
        keys: dict[tuple[int, ...], Any] = {
            (pygame.K_0 + k,): each for k, each in enumerate(choices)
        }
        if space.n <= 3:
            keys |= {left: choices[0], right: choices[-1]}
        return keys | ({(): choices[1]} if space.n == 3 else {})
    if isinstance(space, Box) and space.shape == (1,) and space.is_bounded():
        return {
            left: space.low,
            right: space.high,
            (): ((space.low + space.high) / 2).astype(space.dtype),
        }
    raise InvalidValue(
        f"there are no default keys for {space}: call gymcore.utils.play.play with keys_to_action"
    )


def execute(arguments: argparse.Namespace) -> int:
    """Print the keys, then each episode's return."""
    from gymcore.wrappers import RecordEpisodeStatistics
    from gymcore.wrappers.utils import create_zero_array
    from gymcore_tools.play import play

    def report(*step: Any) -> None:
        if episode := step[-1].get("played"):
            print(f"return {episode['r']:g} in {episode['l']} steps", flush=True)

    pygame = require("pygame", "render")
    settings: dict[str, Any] = dict(arguments.set, render_mode="rgb_array")
    with make(arguments.id, **settings) as env:
        keys = default_keys(env, pygame)
        pygame.display.init()
        names = {
            "+".join(
                k if isinstance(k, str) else pygame.key.name(k)
                for k in np.atleast_1d(np.array(chord, object))
            )
            or "no key": f"action {action}"
            for chord, action in keys.items()
        }
        common.print_table(names | {"escape": "quit"})
        play(
            RecordEpisodeStatistics(env, stats_key="played"),
            fps=arguments.fps,
            zoom=arguments.zoom,
            callback=report,
            keys_to_action=keys,
            seed=arguments.seed,
            noop=create_zero_array(env.action_space),
            wait_on_player=arguments.wait or env.metadata.get("render_fps", 30) <= _TURN_BASED_FPS,
        )
    return 0
