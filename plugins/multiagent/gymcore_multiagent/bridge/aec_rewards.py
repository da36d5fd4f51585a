"""The rewards of an AEC env, which has two ways to report them."""

import math
from collections import defaultdict
from typing import Any

from gymcore.utils.pickling import pickled_as

# A game may add up its rewards in float32.
_TOLERANCE = 1e-5


@pickled_as("gymcore_multiagent.bridge:unlisted rewards")
class UnlistedRewards:
    """Finds what `last()` tells an agent in an episode, beyond what `rewards` has listed.

    `last()` decides, as PettingZoo's own loop reads nothing else. The exceptions are a game that
    never fills the totals behind it, and one that never clears them, so that it is the running
    total of `rewards`.
    """

    def __init__(self) -> None:
        self._since_turn: dict[Any, list[float]] = defaultdict(list)
        self._listed: dict[Any, float] = defaultdict(float)
        self._unlisted: dict[Any, float] = defaultdict(float)
        self._at_turn: dict[Any, float] = defaultdict(float)
        self._totals: dict[Any, float] = {}
        self._is_never_filled = self._is_never_cleared = True
        self._has_differed = False

    def note_listed(self, agent: Any, reward: float) -> None:
        """Note an entry of `rewards`."""
        self._since_turn[agent].append(reward)
        self._listed[agent] += reward

    def note_last(self, agent: Any, reward: float) -> None:
        """Note the reward of `last()`, once in each of the agent's turns."""
        self._compare(agent, reward)
        self._since_turn[agent], self._at_turn[agent] = [], reward

    def note_totals(self, totals: dict[Any, float]) -> bool:
        """Note the game's own totals behind `last()`, and tell whether one has changed."""
        earlier, self._totals = self._totals, totals
        self._is_never_filled &= not any(totals.values())
        return any(total != earlier.get(agent, 0) for agent, total in totals.items())

    def note_waiting(self, agent: Any, reward: float) -> None:
        """Note what `last()` holds for an agent so far, as a time limit may precede its turn."""
        if self._has_differed or reward != self._at_turn[agent]:  # or it may be the old one still
            self._compare(agent, reward)
            self._since_turn[agent] = [reward]

    def _compare(self, agent: Any, reward: float) -> None:
        listed = self._since_turn[agent]
        margin = _TOLERANCE * sum(map(abs, listed))
        if not math.isclose(reward, sum(listed), abs_tol=margin if margin > 0 else 0.0):
            self._unlisted[agent] += reward - sum(listed)
            self._has_differed = True
        self._is_never_filled &= reward == 0
        self._is_never_cleared &= math.isclose(
            reward, self._listed[agent], rel_tol=_TOLERANCE, abs_tol=_TOLERANCE
        )

    def take(self) -> dict[Any, float]:
        """Return what each agent is still owed, and count it as paid."""
        if self._is_never_filled or self._is_never_cleared:
            return {}
        owed, self._unlisted = self._unlisted, defaultdict(float)
        return owed
