"""The wrappers of DQN's training set-up that `AtariPreprocessing` leaves out."""

import copy
from typing import Any

from gymcore.core import Env, StepResult, Wrapper
from gymcore.error import InvalidValue
from gymcore.spaces import Discrete
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import mismatch

__all__ = ["EpisodicLife", "FireOnReset"]


def _game_of(wrapper: Wrapper) -> Any:
    """Return the game inside a wrapper that is to send it actions by their numbers."""
    name, game = type(wrapper).__name__, wrapper.unwrapped
    if not hasattr(game, "ale"):
        raise InvalidValue(f"{name}: expected an Atari env, found {game}")
    if not isinstance(wrapper.action_space, Discrete):
        raise InvalidValue(mismatch(name, "Discrete actions", wrapper.action_space))
    return game


class EpisodicLife(Wrapper, RecordConstructorArgs):
    """Ends the episode at a lost life, while the game goes on.

    Until the game is over or truncated, which `was_real_done` tells, `reset` only takes one idle
    step. A reset with a seed or with options always starts a new game.

    Args:
        env: An Atari env with Discrete actions.
    """

    strict_actions = True  # it hands each action on, before it changes anything

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        Wrapper.__init__(self, env)
        _game_of(self)
        self.lives, self.was_real_done = 0, True

    def _lives_left(self) -> int:
        game: Any = self.unwrapped
        return int(game.ale.lives())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Go on to the next life, or start a new game."""
        if self.was_real_done or seed is not None or options:
            observation, info = self.env.reset(seed=seed, options=options)
            self.was_real_done = True  # as in a new wrapper, whatever came before the seed
        else:
            observation, _, terminated, truncated, info = self.env.step(0)
            if terminated or truncated:  # the game's end, such as its score, is in the step's info
                observation, restarted = self.env.reset(options=options)
                info = {**info, **restarted}
        self.lives = self._lives_left()
        return observation, info

    def step(self, action: Any) -> StepResult[Any]:
        """Step the game, and set `terminated` if a life was lost."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        before, self.lives = self.lives, self._lives_left()
        self.was_real_done = terminated or truncated
        # Some games show no lives for a while before they end, which must not end two episodes.
        return observation, reward, terminated or 0 < self.lives < before, truncated, info


class FireOnReset(Wrapper, RecordConstructorArgs):
    """Begins each episode with FIRE and then action 2, for games that wait for them.

    A game without a FIRE action is left as it is, so one set-up serves all games.

    Args:
        env: An Atari env with Discrete actions.
    """

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        Wrapper.__init__(self, env)
        meanings = _game_of(self).get_action_meanings()
        self._opening = (1, 2) if "FIRE" in meanings else ()
        if self._opening and (len(meanings) < 3 or meanings[1] != "FIRE"):
            raise InvalidValue(
                f"FireOnReset: expected FIRE as action 1 of three or more, found {meanings}. "
                "Make this game with full_action_space=True"
            )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the env and take the two steps, whose rewards are dropped and infos kept."""
        observation, info = self.env.reset(seed=seed, options=options)
        steps = None
        for action in self._opening:
            observation, _, terminated, truncated, latest = self.env.step(action)
            latest = copy.deepcopy(latest)  # the next step may fill the same dict again
            steps = latest if steps is None else self.env.accumulate_info(steps, latest)
            info = {**info, **steps}
            if terminated or truncated:  # As in Stable-Baselines3, the step's observation stays.
                info = {**info, **self.env.reset(seed=seed, options=options)[1]}
        return observation, info
