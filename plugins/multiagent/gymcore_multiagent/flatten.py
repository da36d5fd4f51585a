"""A batch of multi-agent envs as a batch of agents."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore.error import InvalidType, InvalidValue
from gymcore.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple
from gymcore.spaces.actions import check_action
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import mismatch
from gymcore.utils.env_checker import data_equivalence
from gymcore.utils.pickling import pickled_as
from gymcore.vector import VectorEnv, VectorWrapper
from gymcore.vector.utils import batch_space
from gymcore_multiagent.infos import FLAG_KEYS, endings, has_waiting_agent

_TURN_BASED = (
    "FlattenAgents: expected agents that all act at once, found a turn-based game, whose waiting "
    "players would be rows too. Use the batch as it is, or the game's Parallel API if it has one"
)


@pickled_as("gymcore_multiagent:FlattenAgents")
class FlattenAgents(VectorWrapper[Any, Any, Any, Any, Any], RecordConstructorArgs):
    """E envs of A agents with like spaces, as one batch of E * A rows, for a shared policy.

    Row `e * A + a` is agent `a` of env `e`, with one number as its reward. The rows of an env end
    together, so `infos["alive"]` tells which of them count meanwhile.

    Args:
        env: A batch of multi-agent envs, on any backend.

    Raises:
        InvalidValue: The game is turn-based, or the agents' spaces differ.
    """

    num_envs = 0  # in place of the inner batch's

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        try:
            self.possible_agents: list[str] = list(self.env.get_attr("possible_agents")[0])
        except AttributeError:
            expected = "a batch of envs with possible_agents"
            raise InvalidType(mismatch("FlattenAgents env", expected, env)) from None
        self._count = len(self.possible_agents)
        if self._count > 1 and _is_turn_based(self.env):
            raise InvalidValue(_TURN_BASED)
        self.num_envs = self.env.num_envs * self._count
        self.single_observation_space = self._shared("observation")
        self.single_action_space = self._shared("action")
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _shared(self, kind: str) -> Space[Any]:
        spaces, first = getattr(self.env, f"single_{kind}_space"), self.possible_agents[0]
        if not (isinstance(spaces, Dict) and set(spaces) == set(self.possible_agents)):
            raise InvalidValue(
                mismatch(f"{kind} space", f"a Dict of {self.possible_agents}", spaces)
            )
        if unlike := [agent for agent in self.possible_agents if spaces[agent] != spaces[first]]:
            found = ", ".join(f"{agent!r} has {spaces[agent]}" for agent in (first, *unlike))
            raise InvalidValue(f"FlattenAgents: expected one {kind} space for all, but {found}")
        if not _holds_arrays(spaces[first]):
            raise InvalidValue(mismatch(f"{kind} space", "one of arrays", spaces[first]))
        return copy.deepcopy(spaces[first])

    @property
    def unwrapped(self) -> VectorEnv[Any, Any, Any]:
        """This batch, as those inside it have other rows. They are in `env`."""
        return self

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the envs. Of a list with a seed for each row, an env takes its first agent's."""
        if isinstance(seed, list | tuple | np.ndarray) and np.ndim(seed):
            seed = self._one_for_each_row("seed", seed)[:: self._count]
        if options is not None and "reset_mask" in options:
            options = {**options, "reset_mask": self._mask_of_envs(options["reset_mask"])}
        observations, infos = self.env.reset(seed=seed, options=options)
        _refuse_turns(infos)
        return self._join(observations), self._infos(infos)

    def _one_for_each_row(self, name: str, values: Any) -> Any:
        if len(values) != self.num_envs:
            raise InvalidValue(f"{name}: expected {self.num_envs} values, found {len(values)}")
        return values

    def _mask_of_envs(self, mask: Any) -> Any:
        if np.shape(mask) != (self.num_envs,):
            raise InvalidValue(mismatch("reset_mask", f"{self.num_envs} bools", mask))
        rows = np.reshape(mask, (-1, self._count))
        if len(split := np.flatnonzero((rows != rows[:, :1]).any(axis=1))):
            raise InvalidValue(
                f"reset_mask: expected all of an env's agents or none, found some of env {split[0]}"
            )
        return rows[:, 0].copy()

    def step(self, actions: Any) -> Any:
        """Step the envs, with an action for each row."""
        space = self.single_action_space
        actions = check_action(space, actions, self.num_envs)
        observations, rewards, terminated, truncated, infos = self.env.step(
            {
                agent: _rows(space, actions, slice(index, None, self._count))
                for index, agent in enumerate(self.possible_agents)
            }
        )
        if rewards.shape != (self.env.num_envs, self._count):
            expected = f"expected a reward for each of {self.possible_agents}"
            raise InvalidValue(f"{self.env}: {expected}, found the shape {rewards.shape[1:]}")
        _refuse_turns(infos)
        if "worker_failed" in infos:
            infos = self._with_flags(infos)
        flags = self._flags(infos.get("final_info", infos), terminated, truncated)
        return self._join(observations), rewards.reshape(-1), *flags, self._infos(infos)

    def _with_flags(self, infos: dict[str, Any]) -> dict[str, Any]:
        """Add the flags' columns, which are missing if only envs that were lost have an info."""
        filled = dict(infos)
        for key in FLAG_KEYS:
            filled.setdefault(key, np.zeros((self.env.num_envs, self._count), bool))
            filled.setdefault(f"_{key}", np.zeros(self.env.num_envs, bool))
        if "final_info" in infos:
            filled["final_info"] = self._with_flags(infos["final_info"])
        return filled

    def _flags(self, infos: dict[str, Any], terminated: Any, truncated: Any) -> tuple[Any, Any]:
        ended = (terminated | truncated)[:, None]
        if not ended.any():
            return np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        finished, cut = endings(infos, terminated, truncated)
        if "_alive" in infos:  # an env that was lost with its worker says nothing of its agents
            cut = cut | (truncated & ~infos["_alive"])[:, None]
        # An agent that ended earlier has had no rewards since, and has none to come.
        return (ended & (finished | ~cut)).reshape(-1), (ended & cut).reshape(-1)

    def _join(self, by_agent: Any) -> Any:
        return _interleave([by_agent[agent] for agent in self.possible_agents])

    def _infos(self, infos: dict[str, Any]) -> dict[str, Any]:
        rows: dict[str, Any] = {}
        for key, column in infos.items():
            if key in FLAG_KEYS:
                rows[key] = column.reshape(-1)
            elif key == "final_info":
                rows[key] = self._infos(column)
            elif key == "final_obs":
                every = (obs and obs[agent] for obs in column for agent in self.possible_agents)
                rows[key] = np.fromiter(every, object, self.num_envs)
            elif key in ("action_mask", "agent_info") and (own := self._own(column)) is not None:
                rows[key] = own
            else:
                rows[key] = _interleave([column] * self._count)
        return rows

    def _own(self, column: dict[str, Any]) -> Any:
        """Give each row its agent's entry, or return None if the agents' entries are unlike."""
        if set(column) != {key for agent in self.possible_agents for key in (agent, f"_{agent}")}:
            return None
        layouts = [_layout(column[agent]) for agent in self.possible_agents]
        return self._join(column) if layouts.count(layouts[0]) == self._count else None

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method once in each env, and give the result to each of its rows.

        Of the result of `action_masks`, each row gets its own agent's mask.
        """
        results = self.env.call(name, *args, **kwargs)
        if name == "action_masks":
            return tuple(mask for masks in results for mask in self._in_order(masks))
        return self._repeat(results)

    def _in_order(self, masks: Any) -> list[Any]:
        if not (isinstance(masks, Mapping) and masks.keys() >= set(self.possible_agents)):
            expected = f"a dict with a mask for each of {self.possible_agents}"
            raise InvalidValue(mismatch("action_masks()", expected, masks))
        return [masks[agent] for agent in self.possible_agents]

    def render(self) -> tuple[Any, ...] | None:
        """Return the frame of each row's env."""
        frames = self.env.render()
        return None if frames is None else self._repeat(frames)

    def _repeat(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(value for value in values for _ in range(self._count))

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of the envs. In a list or a tuple, an env's rows must agree."""
        if isinstance(values, list | tuple):
            firsts = self._one_for_each_row(name, values)[:: self._count]
            for row, (value, first) in enumerate(
                zip(values, self._repeat(tuple(firsts)), strict=True)
            ):
                if value is not first and not data_equivalence(value, first, exact=True):
                    raise InvalidValue(
                        f"{name}: expected one value for all of an env's agents, found several "
                        f"in env {row // self._count}"
                    )
            values = firsts
        self.env.set_attr(name, values)


def _is_turn_based(envs: VectorEnv[Any, Any, Any]) -> bool:
    try:
        return any(envs.get_attr("turn_based"))
    except AttributeError:
        return False


def _refuse_turns(infos: dict[str, Any]) -> None:
    """Catch a game that takes turns without declaring it."""
    if has_waiting_agent(infos):
        raise InvalidValue(_TURN_BASED)


def _holds_arrays(space: Space[Any]) -> bool:
    if isinstance(space, Dict | Tuple):
        return all(map(_holds_arrays, space.values() if isinstance(space, Dict) else space))
    return isinstance(space, Box | Discrete | MultiBinary | MultiDiscrete)


def _rows(space: Space[Any], batch: Any, rows: slice) -> Any:
    if isinstance(space, Dict):
        return {key: _rows(part, batch[key], rows) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(_rows(part, batch[index], rows) for index, part in enumerate(space))
    return batch[rows]


def _interleave(batches: list[Any]) -> Any:
    """Join like batches, taking a row from each in turn."""
    first = batches[0]
    if isinstance(first, dict):
        return {key: _interleave([batch[key] for batch in batches]) for key in first}
    if isinstance(first, tuple):
        return tuple(_interleave(list(parts)) for parts in zip(*batches, strict=True))
    return np.stack(batches, axis=1).reshape(len(first) * len(batches), *first.shape[1:])


def _layout(column: Any) -> Any:
    if isinstance(column, dict):
        return {key: _layout(part) for key, part in column.items()}
    return column.shape
