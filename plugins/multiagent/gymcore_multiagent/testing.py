"""The checks of a multi-agent env, beside those of `gymcore.testing`."""

import copy
from typing import Any

import numpy as np

import gymcore
from gymcore.spaces import Dict
from gymcore.testing import Conformance
from gymcore.utils.arguments import require_integer
from gymcore_multiagent.infos import FLAG_KEYS


def check_agents(env: gymcore.Env, steps: int = 100) -> None:
    """Play legal random steps, and raise `AssertionError` if `env` breaks a convention.

    It may be any `Env`, with or without `MultiAgentEnv` as its base.

    Args:
        env: The env, which is reset and stepped.
        steps: How many steps to play, over as many episodes as that takes.
    """
    require_integer("steps", steps, 1)
    _require(env.has_wrapper_attr("possible_agents"), f"{env} has no possible_agents")
    agents = list(env.get_wrapper_attr("possible_agents"))
    for name in ("observation_space", "action_space"):
        space = getattr(env, name)
        is_keyed = isinstance(space, Dict) and len(space) == len(agents) and {*space} == {*agents}
        _require(is_keyed, f"{name} is {space}, not a Dict of {agents}")
    rewards = env.get_wrapper_attr("reward_space") if env.has_wrapper_attr("reward_space") else None
    shape = getattr(rewards, "shape", None)
    _require(shape == (len(agents),), f"reward_space is {rewards}, not one number for each agent")
    actions: Any = copy.deepcopy(env.action_space)
    actions.seed(0)
    episode = None
    for step in range(steps):
        if episode is None or episode.is_over:
            episode = _Episode(env, agents, env.reset(seed=step)[1])
        masks = episode.info.get("action_mask", {})
        episode.step({agent: actions[agent].sample(masks.get(agent)) for agent in agents})


class MultiAgentConformance(Conformance):
    """`gymcore.testing.Conformance`, with one more test for the conventions about agents."""

    def test_agents(self, env_id: str | None) -> None:
        """The env passes `check_agents`."""
        if env_id is not None:
            with gymcore.make(env_id, **copy.deepcopy(dict(self.kwargs))) as env:
                check_agents(env, self.steps)


class _Episode:
    """Follows who is alive, and checks each result against that."""

    def __init__(self, env: gymcore.Env, agents: list[str], info: dict[str, Any]) -> None:
        self.env, self.agents, self.info = env, agents, info
        self.is_over, self.ended, self.when = False, np.zeros(len(agents), bool), "after reset"
        self.steps, self.mask_shapes = 0, self._mask_shapes()
        self._check_info()
        self._nobody(info["agent_terminated"] | info["agent_truncated"], "has already ended")

    def step(self, actions: dict[str, Any]) -> None:
        was_alive = self.info["alive"].copy()
        rewards: Any
        _, rewards, terminated, truncated, self.info = self.env.step(actions)
        self.steps += 1
        self.when, self.is_over = f"in step {self.steps}", terminated or truncated
        self._check_info()
        self._require(np.shape(rewards) == was_alive.shape, f"the reward is {rewards!r}")
        alive = self.info["alive"]
        ends = self.info["agent_terminated"] | self.info["agent_truncated"]
        self._nobody(self.ended & (alive | ends), "is back, though it had ended")
        self._nobody(ends & alive, "has ended, but is still alive")
        self._nobody(was_alive & ~alive & ~ends, "is gone, but neither terminated nor truncated")
        self._nobody(~(was_alive | alive | ends) & (rewards != 0), "has a reward, but is not alive")
        self.ended |= ends

    def _check_info(self) -> None:
        for key in FLAG_KEYS:
            flags: Any = self.info.get(key)
            is_good = isinstance(flags, np.ndarray) and flags.dtype == bool
            message = f"info[{key!r}] is {flags!r}, not an array with a bool for each agent"
            self._require(is_good and np.shape(flags) == (len(self.agents),), message)
        acting = self.info["acting"]
        self._nobody(acting & ~self.info["alive"], "is acting, but is not alive")
        self._require(self.is_over or acting.any(), "nobody is acting, but the episode goes on")
        shapes = self._mask_shapes()
        message = f"the action masks have the shapes {shapes}, after {self.mask_shapes}"
        self._require(shapes == self.mask_shapes, message)
        masks = self.info.get("action_mask", {})
        stuck = [isinstance(m := masks.get(a), np.ndarray) and not m.any() for a in self.agents]
        self._nobody(acting & stuck & (not self.is_over), "is acting, but has no legal action")
        if self.env.has_wrapper_attr("state_space"):
            state, space = map(self.env.get_wrapper_attr, ("state", "state_space"))
            self._require(state() in space, f"state() is not in {space}")

    def _mask_shapes(self) -> dict[str, Any]:
        masks = self.info.get("action_mask", {})
        return {agent: getattr(mask, "shape", None) for agent, mask in masks.items()}

    def _nobody(self, flags: Any, fault: str) -> None:
        self._require(not flags.any(), f"{self.agents[int(flags.argmax())]!r} {fault}")

    def _require(self, condition: Any, fault: str) -> None:
        _require(condition, f"{self.env}: {self.when}, {fault}")


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)
