"""PettingZoo's envs as gymcore's."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from gymcore.error import InvalidType, InvalidValue, SnapshotNotSupported
from gymcore.spaces import Discrete, Space
from gymcore.utils.arguments import mismatch
from gymcore.utils.pickling import pickled_as
from gymcore_gymnasium import from_gymnasium
from gymcore_multiagent.bridge.aec_rewards import UnlistedRewards
from gymcore_multiagent.bridge.layers import layers, waiting_reward
from gymcore_multiagent.bridge.values import mask_in, placeholder, with_scalars
from gymcore_multiagent.env import MultiAgentEnv


def convert(env: Any) -> MultiAgentEnv:
    """Return the bridge for the API that `env` has."""
    if isinstance(env, ParallelEnv):
        return FromParallel(env)
    if isinstance(env, AECEnv):
        return FromAEC(env)
    raise InvalidType(mismatch("from_pettingzoo", "PettingZoo's ParallelEnv or AECEnv", env))


class _FromPettingZoo(MultiAgentEnv):
    """The env `bridged`. Agents that it says nothing about keep their last observation and mask."""

    def __init__(self, env: Any) -> None:
        self.bridged = env
        if not hasattr(env, "possible_agents"):
            raise InvalidValue(f"{env} has no possible_agents, which fixed spaces need")
        self.metadata = {"render_modes": [], **getattr(env, "metadata", {})}
        super().__init__(
            {agent: from_gymnasium(env.observation_space(agent)) for agent in env.possible_agents},
            {agent: from_gymnasium(env.action_space(agent)) for agent in env.possible_agents},
        )
        self.render_mode = getattr(env, "render_mode", None)
        if (state_space := getattr(env, "state_space", None)) is not None:
            self.state_space: Space[Any] = from_gymnasium(state_space)
        self._indices = {agent: index for index, agent in enumerate(self.possible_agents)}
        spaces: Any = self.observation_space
        self._placeholders = {agent: placeholder(space) for agent, space in spaces.items()}
        self._forget()

    def _forget(self) -> None:
        self._seen = dict(self._placeholders)
        self._masks: dict[Any, Any] = {}
        self._infos: dict[Any, Any] = {}

    def _index(self, agent: Any) -> int:
        if agent not in self._indices:
            raise InvalidValue(f"{self.bridged}: the agent {agent!r} is not in possible_agents")
        return self._indices[agent]

    def _record(self, agent: Any, observation: Any, info: Mapping[str, Any]) -> None:
        """Keep copies, since the env may write into what it has handed out."""
        if observation is not None:
            spaces: Any = self.observation_space
            self._seen[agent] = with_scalars(spaces[agent], copy.deepcopy(observation))
        self._infos[agent] = info = copy.deepcopy(dict(info))
        if (mask := info.pop("action_mask", mask_in(observation))) is not None:
            self._masks[agent] = copy.deepcopy(mask)

    def _record_end(self, agent: Any, terminated: Any, truncated: Any) -> None:
        index = self._index(agent)
        self._terminated[index], self._truncated[index] = terminated, truncated

    def _record_living(self) -> None:
        self.alive.fill(False)
        self.alive[[self._index(agent) for agent in self.bridged.agents]] = True
        self.alive &= ~(self._terminated | self._truncated)

    def _add_rewards(self, total: Any, rewards: Mapping[Any, Any]) -> None:
        for agent, reward in rewards.items():
            total[self._index(agent)] += self._one_reward(agent, reward)

    def _one_reward(self, agent: Any, reward: Any) -> Any:
        if np.size(reward) != 1:
            found = f"found the shape {np.shape(reward)}"
            raise InvalidValue(f"{self.bridged}: expected one reward for {agent!r}, {found}")
        return np.asarray(reward).item()

    def _action(self, agent: Any, actions: dict[str, Any]) -> Any:
        spaces: Any = self.action_space
        return with_scalars(spaces[agent], actions[agent])

    def observe(self, agent: str) -> Any:
        """Return the agent's latest observation."""
        return copy.deepcopy(self._seen[agent])

    def legal_action_mask(self, agent: str) -> Any:
        """Return the agent's latest mask. If only others have one, all its actions are legal."""
        spaces: Any = self.action_space
        if self._masks and agent not in self._masks and isinstance(spaces[agent], Discrete):
            return np.ones(spaces[agent].n, np.int8)
        return copy.deepcopy(self._masks.get(agent))

    def _info(self) -> dict[str, Any]:
        # `_infos` may also have keys that are no agent's, such as "common".
        given = {key: info for key, info in self._infos.items() if info}
        self._infos = {}
        return super()._info() | ({"agent_info": given} if given else {})

    def _show(self) -> None:
        """Leave the window to the env."""

    def state(self) -> Any:
        """Return the env's `state()`."""
        return self.bridged.state()

    def render(self) -> Any:
        """Return the env's `render()`."""
        return self.bridged.render()

    def close(self) -> None:
        """Close the env."""
        self.bridged.close()

    def get_snapshot_state(self) -> dict[str, Any]:
        """Refuse, as a snapshot would leave out what the env holds in engines and iterators."""
        raise SnapshotNotSupported(f"PettingZoo's {self.bridged} has no way to save its state")


@pickled_as("gymcore_multiagent.bridge:from parallel")
class FromParallel(_FromPettingZoo):
    """A `ParallelEnv`, in which all living agents act at once."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        # That conversion plays one agent's action at a step, even if the game has no need of turns.
        self.turn_based = any(
            isinstance(each, turn_based_aec_to_parallel_wrapper) for each in layers(env)
        ) or (isinstance(env.unwrapped, AECEnv) and not self.metadata.get("is_parallelizable"))

    def _record_living(self) -> None:
        super()._record_living()
        if self.turn_based:
            games = (each for each in layers(self.bridged) if isinstance(each, AECEnv))
            selected = next(games, self.bridged.unwrapped).agent_selection
            self.turn = selected if self.alive[self._index(selected)] else None

    def start(self, options: dict[str, Any] | None) -> None:
        """Find who is in the game."""
        self._record_living()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the env."""
        self._forget()
        self._record_all(*self.bridged.reset(seed=seed, options=options))
        return super().reset(seed=seed, options=options)

    def play(self, actions: dict[str, Any]) -> Any:
        """Step the env with the actions of the living."""
        living = {agent: self._action(agent, actions) for agent in self.bridged.agents}
        observations, rewards, terminations, truncations, infos = self.bridged.step(living)
        self._record_all(observations, infos)
        for agent in self.possible_agents:
            if agent in living or agent in self.bridged.agents:
                self._record_end(agent, terminations.get(agent), truncations.get(agent))
        self._record_living()
        total = np.zeros(len(self.alive))
        self._add_rewards(total, rewards)
        return total

    def _record_all(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> None:
        self._infos = {key: copy.deepcopy(v) for key, v in infos.items() if key not in self._seen}
        for agent in self.possible_agents:
            if agent in observations or agent in infos:
                self._record(agent, observations.get(agent), infos.get(agent, {}))


@pickled_as("gymcore_multiagent.bridge:from aec")
class FromAEC(_FromPettingZoo):
    """An `AECEnv`. A step is one agent's turn, and the last steps of those who die in it."""

    turn_based = True
    #: None until this class has seen an episode begin.
    _unlisted: UnlistedRewards | None = None

    def start(self, options: dict[str, Any] | None) -> None:
        """Find the first agent to act."""
        self._unlisted = UnlistedRewards()
        self._advance(np.zeros(len(self.alive)))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the env."""
        self._forget()
        self.bridged.reset(seed=seed, options=options)
        return super().reset(seed=seed, options=options)

    def play(self, actions: dict[str, Any]) -> Any:
        """Step the env with the action of the agent whose turn it is."""
        total = np.zeros(len(self.alive))
        self.bridged.step(self._action(self.turn, actions))
        self._add_listed_rewards(total)
        self._advance(total)
        if self._unlisted is not None:
            self._note_waiting(self._unlisted)
            self._add_rewards(total, self._unlisted.take())
        return total

    def _note_waiting(self, unlisted: UnlistedRewards) -> None:
        env = self.bridged
        totals = getattr(env, "_cumulative_rewards", {})
        # Some games leave an agent's total as it is after its turn, until they replace them all.
        if unlisted.note_totals({key: self._one_reward(key, totals[key]) for key in totals}):
            for agent in env.agents:
                if agent != self.turn and (reward := waiting_reward(env, agent)) is not None:
                    unlisted.note_waiting(agent, self._one_reward(agent, reward))

    def _add_listed_rewards(self, total: Any) -> None:
        for agent, listed in self.bridged.rewards.items():
            reward = self._one_reward(agent, listed)
            total[self._index(agent)] += reward
            if self._unlisted is not None:
                self._unlisted.note_listed(agent, reward)

    def _advance(self, total: Any) -> None:
        """Take the steps that remove the dead, up to the turn of a living agent."""
        env = self.bridged
        self.turn = None
        while env.agents:
            agent = env.agent_selection
            if self._unlisted is not None:
                self._unlisted.note_last(agent, self._one_reward(agent, env.last(False)[1]))
            if not (env.terminations[agent] or env.truncations[agent]):
                self.turn = agent
                break
            self._record(agent, env.observe(agent), env.infos[agent])
            self._record_end(agent, env.terminations[agent], env.truncations[agent])
            env.step(None)
            if agent in env.agents:
                raise InvalidValue(f"{env}: step(None) did not remove the dead agent {agent!r}")
            self._add_listed_rewards(total)
        self._record_living()
        for agent in env.agents:
            self._record(agent, env.observe(agent), env.infos[agent])
