"""Reading the arguments that every backend takes, before any env is touched."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gymcore._internal.checks import describe, is_integer, is_real, require_integer, require_type
from gymcore._internal.typing import Array
from gymcore.error import InvalidType, InvalidValue, ResetNeeded
from gymcore.vector.cores import usable_cores

MAX_ENVS = 65_536
MAX_COMPILED_ENVS = 2**24
#: Options that ask for speed alone, which a batch that falls back to sync can do without.
SPEED_OPTIONS = ("num_threads", "precision")


class ResetRequest(NamedTuple):
    """The checked arguments of a batch's `reset`.

    Attributes:
        seed: None, the first of consecutive seeds, or a list with a seed or None for each env.
        options: A copy of the caller's options, without `reset_mask`.
        mask: Marks the sub-environments to reset, or is None for all.
    """

    seed: int | list[int | None] | None
    options: dict[str, Any] | None
    mask: Array | None

    def seed_of(self, index: int) -> int | None:
        """Return the seed of env `index`.

        Args:
            index: The index of the sub-environment.
        """
        if isinstance(self.seed, list):
            return self.seed[index]
        return None if self.seed is None else self.seed + index


def read_reset(num_envs: int, seed: Any, options: Any) -> ResetRequest:
    """Check the arguments of a batch's `reset`, and take `reset_mask` out of the options.

    Args:
        num_envs: The number of sub-environments.
        seed: What `reset` was given as its seed.
        options: What it was given as its options.

    Returns:
        The checked arguments.
    """
    mask = None
    if options is not None:
        require_type("options", options, Mapping, "a dict")
        options = dict(options)
        if "reset_mask" in options:
            mask = _read_mask(num_envs, options.pop("reset_mask"))
    return ResetRequest(_read_seed(num_envs, seed), options, mask)


def _read_seed(num_envs: int, seed: Any) -> int | list[int | None] | None:
    if isinstance(seed, np.ndarray):
        seed = seed.tolist()
    if seed is None or is_integer(seed):
        return None if seed is None else require_integer("seed", seed, 0)
    if not isinstance(seed, Sequence) or isinstance(seed, str | bytes):
        raise InvalidType(f"seed: expected an integer or a list of them, found {describe(seed)}")
    if len(seed) != num_envs:
        raise InvalidValue(f"seed: expected {num_envs} seeds, found {len(seed)}")
    return [
        each if each is None or (type(each) is int and each >= 0)
        else require_integer(f"seed[{index}]", each, 0)
        for index, each in enumerate(seed)
    ]  # fmt: skip


def _read_mask(num_envs: int, mask: Any) -> Array | None:
    if not isinstance(mask, np.ndarray) or mask.dtype != bool:
        raise InvalidType(f"reset_mask: expected a boolean array, found {describe(mask)}")
    if mask.shape != (num_envs,):
        raise InvalidValue(f"reset_mask: expected shape {(num_envs,)}, found {mask.shape}")
    if not mask.any():
        raise InvalidValue("reset_mask: expected at least one env to reset, found none")
    return None if mask.all() else mask.copy()


def read_values(num_envs: int, name: str, values: Any) -> Sequence[Any] | None:
    """Return the value for each sub-environment in `set_attr`, or None if there is one for all.

    Args:
        num_envs: The number of sub-environments.
        name: The attribute's name.
        values: What `set_attr` was given.

    Raises:
        InvalidValue: It is a list or a tuple of the wrong length, or the name is a path.
    """
    require_attribute_name(name)
    if not isinstance(values, list | tuple):
        return None
    if len(values) != num_envs:
        raise InvalidValue(f"{name}: expected {num_envs} values, one per env, found {len(values)}")
    return values


def require_attribute_name(name: Any) -> None:
    """Refuse a path such as `"cfg.wear"`, which would become an attribute that nothing reads."""
    require_type("name", name, str, "an attribute's name")
    if "." in name or "[" in name:
        raise InvalidValue(
            f"name: expected an attribute of the env itself, found the path {name!r}. Set the "
            "whole object, or give the env a method that changes it, and use call()"
        )


def read_workers(wanted: Any, num_envs: int, name: str = "num_workers") -> int:
    """Return how many workers share the envs, which is at most `num_envs`.

    Args:
        wanted: A number, None for one per sub-environment, or `"auto"` for one per core.
        num_envs: The number of sub-environments.
        name: The argument's name, for an error's message.
    """
    if isinstance(wanted, str) and wanted != "auto":
        raise InvalidValue(f'{name}: expected a number or "auto", found {wanted!r}')
    if wanted is None:
        return num_envs
    return min(usable_cores() if wanted == "auto" else require_integer(name, wanted, 1), num_envs)


def read_batch_size(batch_size: Any, num_envs: int) -> int | None:
    """Return how many envs `recv` returns, or None for a batch that only steps all at once."""
    return None if batch_size is None else require_integer("batch_size", batch_size, 1, num_envs)


def read_env_ids(num_envs: int, env_ids: Any) -> list[int]:
    """Return the indices of different envs, which may be none."""
    ids: list[int] = env_ids.tolist() if hasattr(env_ids, "tolist") else env_ids
    if not (type(env_ids) is np.ndarray and env_ids.ndim == 1 and env_ids.dtype.kind == "i"):
        if not (isinstance(ids, list | tuple | range) and all(map(is_integer, ids))):
            raise InvalidType(f"env_ids: expected a list of integers, found {describe(env_ids)}")
        ids = list(map(int, ids))
    if ids and not (min(ids) >= 0 and max(ids) < num_envs and len(set(ids)) == len(ids)):
        expected = f"different envs from 0 to {num_envs - 1}"
        raise InvalidValue(f"env_ids: expected {expected}, found {describe(ids)}")
    return ids


def read_timeout(timeout: Any) -> float | None:
    """Return a time-out in seconds, or None for no limit."""
    if timeout is not None and not (is_real(timeout) and timeout >= 0):
        raise InvalidValue(f"timeout: expected seconds or None, found {describe(timeout)}")
    return None if timeout is None else float(timeout)


def refuse_ended(indices: Sequence[int]) -> NoReturn:
    """Raise `ResetNeeded` for a step of sub-environments that have ended with autoreset disabled.

    Args:
        indices: Their indices.
    """
    raise ResetNeeded(
        f"the episodes of envs {describe(list(indices))} have ended, and autoreset is disabled: "
        'call reset(options={"reset_mask": terminated | truncated}) first'
    )


def refuse_until_reset(interruption: str | None) -> NoReturn:
    """Raise `ResetNeeded` for a batch whose last call stopped half-way, or that was never reset.

    Args:
        interruption: What stopped that call, or None if there has been no reset.
    """
    if interruption is None:
        raise ResetNeeded("the batch has no observations yet: reset() all of its envs first")
    raise ResetNeeded(
        f"an earlier call failed part of the way through the batch ({interruption}), so results "
        "were lost: reset() all of its envs first"
    )
