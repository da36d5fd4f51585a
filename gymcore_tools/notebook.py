"""Playing an episode as a video in a notebook. Needs `gymcore[video]`."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np

from gymcore._internal.checks import require_callable, require_integer
from gymcore.core import Env
from gymcore.discovery.conversion import accept
from gymcore.envs.registration import make
from gymcore.error import UnsupportedMode
from gymcore.wrappers._values import widened
from gymcore_tools.display.media import data_url, encode_video
from gymcore_tools.display.reprs import block, rgb_drawer

__all__ = ["EpisodeVideo", "play_episode"]


@dataclass
class EpisodeVideo:
    """An episode from `play_episode`, which a notebook shows as a video with a caption.

    If neither `terminated` nor `truncated` is true, the episode was stopped at `max_steps`.

    Attributes:
        mp4: The contents of an MP4 file, with a frame for the reset and one for each step.
        episode_return: The sum of the rewards. It is an array if the rewards are arrays.
        episode_length: The number of steps.
        terminated: Whether the last step terminated the episode.
        truncated: Whether the last step truncated the episode.
    """

    mp4: bytes = field(default=b"", repr=False)
    episode_return: Any = 0.0
    episode_length: int = 0
    terminated: bool = False
    truncated: bool = False

    def _repr_html_(self) -> str:
        ending = "truncated" if self.truncated else "stopped by max_steps"
        total = np.array2string(
            np.asarray(self.episode_return), formatter={"float_kind": "{:.6g}".format}
        )
        caption = (
            f"Return {total}, {'terminated' if self.terminated else ending} "
            f"at step {self.episode_length:,}."
        )
        return block(
            f'<video src="{data_url("video/mp4", self.mp4)}" style="max-width:100%" '
            f"controls autoplay loop muted playsinline></video><p>{escape(caption)}</p>"
        )


def play_episode(
    env: Env | str,
    policy: Callable[[Any], Any] | None = None,
    *,
    seed: int | None = None,
    options: dict[str, Any] | None = None,
    max_steps: int = 1000,
    fps: float | None = None,
) -> EpisodeVideo:
    """Reset an env, run one episode, and return it as a video that a notebook plays inline.

    Args:
        env: An env, which stays open, or the id of one to make and close.
        policy: A function from an observation to an action. Without one, actions are random.
        seed: The seed for `reset`, and for the random actions.
        options: The options for `reset`.
        max_steps: The number of steps after which to stop an episode that has not ended.
        fps: The video's frames a second. The default is the env's `render_fps`, or else 30.

    Returns:
        The video, with the episode's return and length.

    Raises:
        UnsupportedMode: The env cannot give RGB frames, or is in `"human"` mode.
        InvalidType: `env` is not a single env or an id, or `policy` is not callable.
        InvalidValue: `max_steps` or `fps` is not positive.
        DependencyNotInstalled: The extra `video` is missing.
    """
    if policy is not None:
        require_callable("policy", policy)
    max_steps = require_integer("max_steps", max_steps, 1)
    if isinstance(env, str):
        with make(env, render_mode="rgb_array") as own:
            return play_episode(
                own, policy, seed=seed, options=options, max_steps=max_steps, fps=fps
            )
    single: Env = accept("env", env, Env, "a single env or an id")
    render, episode = _renderer(single), EpisodeVideo()

    def frames() -> Iterator[Any]:
        observation, _ = single.reset(seed=seed, options=options)
        act = _random_policy(single, seed) if policy is None else policy
        yield render()
        while episode.episode_length < max_steps and not (episode.terminated or episode.truncated):
            observation, reward, terminated, truncated, _ = single.step(act(observation))
            episode.episode_return = episode.episode_return + widened(reward)
            episode.episode_length += 1
            episode.terminated, episode.truncated = bool(terminated), bool(truncated)
            yield render()

    rate = (single.metadata.get("render_fps") or 30) if fps is None else fps
    episode.mp4 = encode_video(frames(), rate)
    return episode


def _renderer(env: Env) -> Callable[[], Any]:
    if env.render_mode in ("rgb_array", "rgb_array_list"):
        return env.render
    if env.render_mode != "human" and (draw := rgb_drawer(env.unwrapped)):
        return draw
    raise UnsupportedMode(
        f'play_episode: expected an env made with render_mode="rgb_array", '
        f"found the mode {env.render_mode!r}"
    )


def _random_policy(env: Env, seed: int | None) -> Callable[[Any], Any]:
    space = copy.deepcopy(env.action_space)  # the caller's space keeps its own generator
    space.seed(seed)
    return lambda observation: space.sample()
