"""The ids of this plugin. Every unknown id is put to it, so it imports no emulator."""

import gymcore
from gymcore_atari.games import EARLY_GAMES, GAMES, title

_EARLY_TITLES = {title(game): game for game in EARLY_GAMES}
_EARLY_STICKINESS = {"v0": 0.25, "v4": 0.0}
_HALF_AN_HOUR = 30 * 60 * 60  # in frames
# Another task than the single env's, so `make_vec` builds it only under the stand-in.
_ALE_BATCH = "ale_py.vector_env:AtariVectorEnv"


def _spec(
    env_id: str,
    game: str,
    frameskip: int | tuple[int, int],
    stickiness: float,
    batch: str | None = None,
) -> gymcore.EnvSpec:
    arguments = {
        "game": game,
        "repeat_action_probability": stickiness,
        "full_action_space": False,
        "frameskip": frameskip,
        "max_num_frames_per_episode": _HALF_AN_HOUR,
    }
    return gymcore.EnvSpec(
        env_id, "gymcore_atari.env:AtariEnv", kwargs=arguments, vector_entry_point=batch
    )


@gymcore.hookimpl
def gymcore_envs() -> list[gymcore.EnvSpec]:
    """Return the specs of `ALE/Pong-v5` and its siblings."""
    return [_spec(f"ALE/{title(game)}-v5", game, 4, 0.25, _ALE_BATCH) for game in GAMES]


@gymcore.hookimpl
def gymcore_wrappers() -> dict[str, str]:
    """Return the wrappers of DQN's set-up."""
    names = "EpisodicLife", "FireOnReset"
    return {f"ALE/{name}": f"gymcore_atari.wrappers:{name}" for name in names}


@gymcore.hookimpl
def gymcore_list_ids() -> dict[str, str]:
    """List the ids that `gymcore_resolve` answers for."""
    names = [name + variant for name in _EARLY_TITLES for variant in ("", "NoFrameskip")]
    return {f"{name}-{version}": __name__ for name in names for version in _EARLY_STICKINESS}


@gymcore.hookimpl
def gymcore_resolve(env_id: str) -> gymcore.EnvSpec | None:
    """Return the spec of an id such as `Pong-v0` or `PongNoFrameskip-v4`."""
    name, _, version = env_id.rpartition("-")
    game = _EARLY_TITLES.get(name.removesuffix("NoFrameskip"))
    if game is None or version not in _EARLY_STICKINESS:
        return None
    frameskip = 1 if name.endswith("NoFrameskip") else (2, 5)
    return _spec(env_id, game, frameskip, _EARLY_STICKINESS[version])
