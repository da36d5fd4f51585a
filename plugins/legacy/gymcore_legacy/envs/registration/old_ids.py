"""Ids of the old API that the env plugins lack, or for which they have a later version."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import gymcore
from gymcore_legacy.core import Wrapper

_ROBOTS = (
    "Ant HalfCheetah Hopper Humanoid HumanoidStandup InvertedDoublePendulum InvertedPendulum "
    "Pusher Reacher Swimmer Walker2d"
)
#: What an id without a version meant, where that is not the latest.
DEFAULT_VERSIONS = {
    **dict.fromkeys(_ROBOTS.split(), 4),
    **dict.fromkeys(("CarRacing", "LunarLander", "LunarLanderContinuous"), 2),
    "CliffWalking": 0,
    "Taxi": 3,
}

_ATARI = re.compile(
    r"(?P<game>.+?)(?P<ram>-ram)?(?P<skip>Deterministic|NoFrameskip)?(?P<v>-v[045])"
)


def derive(env_id: str) -> gymcore.EnvSpec | None:
    """Return the spec of an old id that is a variant of an installed env, or else None."""
    if env_id == "CarRacing-v2" and (base := gymcore.registry.get("CarRacing-v3")):
        return dataclasses.replace(base, id=env_id, entry_point=f"{__name__}:CarRacingV2")
    parts = _ATARI.fullmatch(env_id)
    is_deterministic = parts is not None and parts["skip"] == "Deterministic"
    if parts is None or not (parts["ram"] or is_deterministic):
        return None
    suffix = "NoFrameskip" if parts["skip"] else ""
    base = gymcore.registry.get(parts["game"] + suffix + parts["v"])
    if base is None or "game" not in base.kwargs:
        return None
    kwargs = base.kwargs | {"obs_type": "ram" if parts["ram"] else "rgb"}
    if is_deterministic:  # every fourth frame would hide the lasers of Space Invaders
        kwargs["frameskip"] = 3 if kwargs["game"] == "space_invaders" else 4
    return dataclasses.replace(base, id=env_id, kwargs=kwargs)


def variants(specs: Mapping[str, gymcore.EnvSpec]) -> Iterator[str]:
    """Yield the ids that the old libraries listed beside these, for which `derive` answers."""
    for env_id, spec in specs.items():
        if env_id == "CarRacing-v3":
            yield "CarRacing-v2"
        parts = _ATARI.fullmatch(env_id)
        if parts and not parts["ram"] and str(spec.entry_point).startswith("gymcore_atari"):
            game, skip, version = parts["game"], parts["skip"] or "", parts["v"]
            yield f"{game}-ram{skip}{version}"
            if skip == "NoFrameskip":
                yield from (f"{game}{ram}Deterministic{version}" for ram in ("", "-ram"))


def is_cartpole(entry_point: Any) -> bool:
    """Tell whether this is the path of gymcore's own CartPole."""
    return bool(re.fullmatch(r"gymcore[\w.]*classic_control[\w.]*:CartPoleEnv", str(entry_point)))


def bounded_cartpole(creator: Any, /, **kwargs: Any) -> Any:
    """Build CartPole with its old, finite bounds on speed, by which tabular agents size bins."""
    env = creator(**kwargs)
    box = env.observation_space
    env.observation_space = gymcore.spaces.Box(np.nan_to_num(box.low), np.nan_to_num(box.high))
    return env


class CarRacingV2(Wrapper):
    """CarRacing-v3, except that finishing the lap truncates the episode and the info is empty."""

    metadata = {"render_modes": ["human", "rgb_array", "state_pixels"], "render_fps": 50}

    def __init__(self, **kwargs: Any) -> None:
        bare = gymcore.make("CarRacing-v3", -1, True, **kwargs).unwrapped
        super().__init__(bare)

    def step(self, action: Any) -> Any:
        """Drive for a fiftieth of a second."""
        observation, reward, _, _, info = self.env.step(action)
        car = self.env
        has_finished = bool(car.new_lap or car.tile_visited_count == len(car.track))
        return observation, reward, info.get("lap_finished") is False, has_finished, {}
