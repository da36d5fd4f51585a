"""gymcore's multi-agent envs as PettingZoo's."""

# PettingZoo has no types to check against.
# mypy: disable-error-code="misc"

import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

import gymcore
from gymcore.error import InvalidAction, InvalidValue, ResetNeeded
from gymcore.spaces import Dict
from gymcore.spaces.actions import check_action
from gymcore.utils.arguments import mismatch
from gymcore.utils.pickling import pickled_as
from gymcore_gymnasium import to_gymnasium
from gymcore_multiagent.bridge.values import mask_in, placeholder, with_scalars
from gymcore_multiagent.infos import AGENT_KEYS, endings


class _ToPettingZoo:
    """What both APIs offer of the gymcore env `bridged`."""

    #: Whether this is a copy, whose generator is still in step with the original's.
    _needs_seed = False

    def __init__(self, env: gymcore.Env) -> None:
        self.bridged = env
        self.possible_agents = list(env.get_wrapper_attr("possible_agents"))
        self.agents: list[str] = []
        self.turn_based = env.has_wrapper_attr("turn_based") and env.get_wrapper_attr("turn_based")
        name = type(env.unwrapped).__name__ if env.spec is None else env.spec.id
        self.metadata = {"name": name, **env.metadata, "is_parallelizable": not self.turn_based}
        self.render_mode = env.render_mode
        self.observation_spaces = self._by_agent("observation_space")
        self.action_spaces = self._by_agent("action_space")
        if env.has_wrapper_attr("state_space"):
            self.state_space = to_gymnasium(env.get_wrapper_attr("state_space"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # PettingZoo's games are built anew when unpickled, and SuperSuit relies on it for variety.
        vars(self).update(state, _needs_seed=True)
        for space in (*self.observation_spaces.values(), *self.action_spaces.values()):
            space.seed()

    @property
    def np_random(self) -> np.random.Generator:
        """The env's generator."""
        return self.bridged.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.bridged.np_random, self._needs_seed = generator, False

    def _seed_or_new(self, seed: int | None) -> int | None:
        """Return the seed for a reset. A new one has 32 bits, which any engine takes."""
        return secrets.randbits(32) if seed is None and self._needs_seed else seed

    def _by_agent(self, name: str) -> dict[str, Any]:
        space = getattr(self.bridged, name)
        if not (isinstance(space, Dict) and set(space) == set(self.possible_agents)):
            raise InvalidValue(mismatch(name, f"a Dict of {self.possible_agents}", space))
        return {agent: to_gymnasium(space[agent]) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> Any:
        """Return an agent's observation space, as Gymnasium's."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """Return an agent's action space, as Gymnasium's."""
        return self.action_spaces[agent]

    def state(self) -> Any:
        """Return the env's `state()`."""
        return self.bridged.get_wrapper_attr("state")()

    def render(self) -> Any:
        """Return the env's `render()`."""
        return self.bridged.render()

    def close(self) -> None:
        """Close the env."""
        self.bridged.close()


@pickled_as("gymcore_multiagent.bridge:to parallel")
class ToParallel(_ToPettingZoo, ParallelEnv):
    """The Parallel API. In a turn-based env, only the agents in `acting` need to give an action."""

    _is_over = False

    def __init__(self, env: gymcore.Env) -> None:
        super().__init__(env)
        self.acting: list[str] = []
        spaces: Any = env.action_space
        self._idle = {agent: placeholder(space) for agent, space in spaces.items()}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Return the observation and the info of each living agent."""
        return self._reset(self._seed_or_new(seed), options)

    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> Any:
        observations, info = self.bridged.reset(seed=seed, options=options)
        self._needs_seed = self._is_over = False
        self.agents, self.acting = self._named(info["alive"]), self._named(info["acting"])
        return self._split(self.agents, observations, info)

    def step(self, actions: Mapping[str, Any]) -> Any:
        """Return the five dicts, for the agents who are alive or have just ended."""
        if self._is_over and isinstance(actions, Mapping) and not actions:
            return {}, {}, {}, {}, {}  # SuperSuit's `black_death` learns of the end in this way
        if not self.agents:
            raise ResetNeeded("No agent is alive, so call reset() before step()")
        rewards: Any
        observations, rewards, *flags, info = self.bridged.step(self._completed(actions))
        if np.shape(rewards) != (len(self.possible_agents),):
            expected = f"one for each of {self.possible_agents}"
            raise InvalidValue(mismatch(f"the reward of {self.bridged}", expected, rewards))
        terminated, truncated = endings(info, *flags)
        alive = info["alive"] & ~(terminated | truncated)
        present = alive | terminated | truncated
        agents = self._named(present)
        if gone := set(self.agents).difference(agents):
            raise InvalidValue(
                f"{self.bridged}: {gone.pop()!r} is gone, but neither terminated nor truncated. A "
                "wrapper that takes several steps must join their infos with accumulate_info()"
            )
        self.agents, self.acting = self._named(alive), self._named(alive & info["acting"])
        self._is_over = not self.agents
        seen, infos = self._split(agents, observations, info)
        columns = (np.asarray(each)[present].tolist() for each in (rewards, terminated, truncated))
        return seen, *(dict(zip(agents, column, strict=True)) for column in columns), infos

    def _completed(self, actions: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(actions, Mapping):
            raise InvalidAction(mismatch("actions", f"a dict with the keys {self.acting}", actions))
        if unknown := [agent for agent in actions if agent not in self._idle]:
            raise InvalidAction(f"actions: expected agents of {self.agents}, found {unknown}")
        if missing := [agent for agent in self.acting if agent not in actions]:
            raise InvalidAction(f"actions: expected one for each agent, found none for {missing}")
        return self._idle | {agent: actions[agent] for agent in self.acting}

    def _named(self, flags: Any) -> list[str]:
        return [agent for agent, flag in zip(self.possible_agents, flags, strict=True) if flag]

    def _split(self, agents: list[str], observations: Any, info: dict[str, Any]) -> tuple[Any, Any]:
        shared = {key: value for key, value in info.items() if key not in AGENT_KEYS}
        own, masks = info.get("agent_info", {}), info.get("action_mask", {})
        infos = {key: value for key, value in own.items() if key not in self._idle}
        for agent in agents:
            infos[agent] = shared | own.get(agent, {})
            if agent in masks and mask_in(observations[agent]) is None:
                infos[agent]["action_mask"] = masks[agent]
        spaces: Any = self.bridged.observation_space
        return {agent: with_scalars(spaces[agent], observations[agent]) for agent in agents}, infos


@pickled_as("gymcore_multiagent.bridge:to aec")
class ToAEC(_ToPettingZoo, AECEnv):
    """The AEC API. The env steps once each agent that acts has had its turn."""

    def __init__(self, parallel: ToParallel) -> None:
        super().__init__(parallel.bridged)
        self._parallel = parallel

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode."""
        self._observations, infos = self._parallel._reset(self._seed_or_new(seed), options)
        self._needs_seed = False
        self.agents = list(self._parallel.agents)
        self.infos = {agent: infos[agent] for agent in self.agents}
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict(self.terminations)
        self._actions: dict[str, Any] = {}
        self._select()

    def observe(self, agent: str) -> Any:
        """Return the latest observation of `agent`."""
        return self._observations[agent]

    def step(self, action: Any) -> None:
        """Take the selected agent's action, which is None if it has ended."""
        if not self.agents:
            raise ResetNeeded("No agent is alive, so call reset() before step()")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
        else:
            spaces: Any = self.bridged.action_space
            check_action(Dict({agent: spaces[agent]}), {agent: action})
            self._act(agent, self._actions | {agent: action})
        self._select()

    def _act(self, agent: str, actions: dict[str, Any]) -> None:
        if len(actions) < len(self._parallel.acting):
            self._actions = actions
            self._clear_rewards()
        else:
            seen, self.rewards, self.terminations, self.truncations, infos = self._parallel.step(
                actions
            )
            self._actions, self.agents = {}, list(seen)
            self._observations |= seen
            self.infos = {each: infos[each] for each in self.agents}
        earned = self._cumulative_rewards | {agent: 0.0}
        self._cumulative_rewards = {a: earned.get(a, 0.0) + r for a, r in self.rewards.items()}

    def _select(self) -> None:
        ended = [a for a in self.agents if self.terminations[a] or self.truncations[a]]
        waiting = [agent for agent in self._parallel.acting if agent not in self._actions]
        if self.agents:
            self.agent_selection: str = (ended or waiting)[0]
