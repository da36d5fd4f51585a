"""The base class of an env with several agents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gymcore.error import InvalidType, InvalidValue, ResetNeeded
from gymcore.spaces import Box, Dict, Space
from gymcore.spaces.actions import check_action
from gymcore.utils.arguments import mismatch
from gymcore.utils.rendering import RenderableEnv
from gymcore_multiagent.infos import has_waiting_agent


class MultiAgentEnv(RenderableEnv[dict[str, Any], dict[str, Any]]):
    """An env whose observations and actions are dicts keyed by agent, with a reward for each.

    A subclass implements `start`, `play` and `observe`. It ends an agent's part with `terminate`
    or `truncate`, and the episode ends when no agent is alive. The order of `observation_spaces`
    is that of `possible_agents`, which the rewards and the infos' arrays follow.

    Args:
        observation_spaces: A space for each agent, under its name.
        action_spaces: A space for each of the same agents.
        render_mode: None, or one of `metadata["render_modes"]`.
    """

    strict_actions = True
    #: Set this in a class that assigns `turn`.
    turn_based = False

    def __init__(
        self,
        observation_spaces: Mapping[str, Space[Any]],
        action_spaces: Mapping[str, Space[Any]],
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self.possible_agents = agents = _read_agents(observation_spaces, action_spaces)
        self.observation_space = Dict([(agent, observation_spaces[agent]) for agent in agents])
        self.action_space = Dict([(agent, action_spaces[agent]) for agent in agents])
        self.reward_space = Box(-np.inf, np.inf, (len(agents),), np.float64)
        #: Who is in the game. For an agent that joins late, clear its entry in `start`.
        self.alive = np.zeros(len(agents), bool)
        #: The one agent that acts next, or None if all who are alive do.
        self.turn: str | None = None
        self._terminated = np.zeros(len(agents), bool)
        self._truncated = np.zeros(len(agents), bool)

    def start(self, options: dict[str, Any] | None) -> None:
        """Set up an episode. Every agent is alive, and `np_random` has been seeded.

        Args:
            options: What `reset` was given.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define start()")

    def play(self, actions: dict[str, Any]) -> ArrayLike:
        """Carry out the actions of those who act, and return a reward for every agent.

        Args:
            actions: An action for every agent, checked, and with arrays at its leaves.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define play()")

    def observe(self, agent: str) -> Any:
        """Return a new observation for `agent`, who may be dead or waiting for its turn.

        Args:
            agent: One of `possible_agents`.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define observe()")

    def legal_action_mask(self, agent: str) -> Any:
        """Return the mask that the agent's action space takes in `sample`, if there is one.

        Args:
            agent: One of `possible_agents`.
        """
        return None

    def action_masks(self) -> dict[str, Any]:
        """Return the `legal_action_mask` of each agent that has one."""
        masks = {}
        for agent in self.possible_agents:
            if (mask := self.legal_action_mask(agent)) is not None:
                masks[agent] = mask
        return masks

    def agent_info(self, agent: str) -> dict[str, Any] | None:
        """Return what else there is to report about `agent`, if anything.

        Args:
            agent: One of `possible_agents`.
        """
        return None

    def state(self) -> Any:
        """Return the whole state, for a central critic. It lies in `state_space`."""
        raise NotImplementedError(f"{type(self).__name__} does not define state()")

    def terminate(self, agent: str | None = None) -> None:
        """End an agent's task. One who is not alive is left as it is.

        Args:
            agent: One of `possible_agents`, or None for all of them.
        """
        self._end(agent, self._terminated)

    def truncate(self, agent: str | None = None) -> None:
        """Cut an agent's episode short. One who is not alive is left as it is.

        Args:
            agent: One of `possible_agents`, or None for all of them.
        """
        self._end(agent, self._truncated)

    def _end(self, agent: str | None, flags: Any) -> None:
        if agent is not None:
            self._require_known(agent)
        for index, name in enumerate(self.possible_agents):
            if self.alive[index] and (agent is None or name == agent):
                self.alive[index], flags[index] = False, True

    def _require_known(self, agent: str) -> None:
        if agent not in self.possible_agents:
            raise InvalidValue(f"agent: expected one of {self.possible_agents}, found {agent!r}")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Start an episode, and return every agent's observation and the info."""
        super().reset(seed=seed)
        self.alive.fill(True)
        self._terminated.fill(False)
        self._truncated.fill(False)
        self.turn = None
        self.start(options)
        self._show()
        return self._observations(), self._info()

    def step(self, action: dict[str, Any]) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Take an action for every agent. Those of agents that do not act have no effect."""
        actions = check_action(self.action_space, action)
        if not self.alive.any():
            raise ResetNeeded("No agent is alive, so call reset() before step()")
        self._terminated.fill(False)
        self._truncated.fill(False)
        rewards = np.array(self.play(actions), np.float64)
        if rewards.shape != self.alive.shape:
            raise InvalidValue(
                f"{type(self).__name__}.play(): expected a reward for each of "
                f"{self.possible_agents}, found the shape {rewards.shape}"
            )
        terminated = truncated = False
        if not self.alive.any():
            truncated = bool(self._truncated.any())
            terminated = not (self._truncated & ~self._terminated).any()
        self._show()
        return self._observations(), rewards, terminated, truncated, self._info()

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
        """Report the agents that ended in either step, each with the `agent_info` that it had then.

        Args:
            earlier: The info of the first step, or of several that were accumulated already.
            later: The info of the step after it.

        Raises:
            InvalidValue: The agents take turns, so that one action cannot last for several steps.
        """
        if (self.turn_based and len(self.possible_agents) > 1) or has_waiting_agent(earlier):
            raise InvalidValue(
                f"{type(self).__name__} is turn-based, so repeating an action would play the turns "
                "of agents that have not chosen one. Remove the wrapper that takes several steps"
            )
        info = dict(super().accumulate_info(earlier, later))
        for key in ("agent_terminated", "agent_truncated"):
            info[key] = earlier[key] | later[key]
        ended = earlier["agent_terminated"] | earlier["agent_truncated"]
        final = {
            agent: earlier["agent_info"][agent]
            for index, agent in enumerate(self.possible_agents)
            if ended[index] and agent in earlier.get("agent_info", ())
        }
        if final:
            info["agent_info"] = info.get("agent_info", {}) | final
        return info

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _observations(self) -> dict[str, Any]:
        return {agent: self.observe(agent) for agent in self.possible_agents}

    def _info(self) -> dict[str, Any]:
        acting = self.alive.copy()
        if self.turn is not None:
            self._require_known(self.turn)
            for index, agent in enumerate(self.possible_agents):
                acting[index] = acting[index] and agent == self.turn
        info: dict[str, Any] = {
            "alive": self.alive.copy(),
            "acting": acting,
            "agent_terminated": self._terminated.copy(),
            "agent_truncated": self._truncated.copy(),
        }
        masks, extras = self.action_masks(), {}
        for agent in self.possible_agents:
            if (extra := self.agent_info(agent)) is not None:
                extras[agent] = extra
        if masks:
            info["action_mask"] = masks
        if extras:
            info["agent_info"] = extras
        return info


def _read_agents(observation_spaces: Any, action_spaces: Any) -> list[str]:
    given = {"observation_spaces": observation_spaces, "action_spaces": action_spaces}
    for name, spaces in given.items():
        if not isinstance(spaces, Mapping):
            raise InvalidType(mismatch(name, "a dict with a space for each agent", spaces))
        if not spaces:
            raise InvalidValue(f"{name}: expected at least one agent, found none")
    for name, spaces in given.items():
        if missing := [a for a in (*observation_spaces, *action_spaces) if a not in spaces]:
            raise InvalidValue(f"{name}: expected a space for each agent, found none for {missing}")
    return list(observation_spaces)
