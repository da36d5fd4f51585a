"""Blackjack-v1, and functions for hands that are lists of card values."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore.core import RenderFrame, StepResult
from gymcore.dynamics import DynamicsEnv, StateView
from gymcore.error import InvalidValue, UnsupportedOverride
from gymcore.spaces import Discrete, Tuple
from gymcore.utils.arguments import mismatch
from gymcore.utils.overrides import refuse_assignments
from gymcore_toy_text import checks
from gymcore_toy_text.drawing import text
from gymcore_toy_text.rules import blackjack as rules
from gymcore_toy_text.rules.blackjack import ACE, TEN, Hand, State

#: The values that envs draw their cards from. An ace is 1, and a face card 10.
deck = list(rules.DECK)
SCREEN_SIZE = 384, 376

refuse_assignments(__name__, "_hand_sum_and_usable_ace", advice="override the env's _get_obs()")
refuse_assignments(
    __name__,
    *("draw_table", "ART_PIXEL", "FELT_COLOR", "DEALER_LABEL_POS", "DEALER_CARD_POS"),
    *("HIDDEN_CARD_POS", "PLAYER_LABEL_POS", "PLAYER_SUM_TOP", "USABLE_ACE_TOP"),
    *("LABEL_DIGIT_GAP", "SMALL_DIGIT_GAP", "BIG_DIGIT_GAP"),
    advice="the picture has no sprites, so override draw()",
)

_CARD_HOOKS = "deck", "draw_card"
_SUITS = tuple("CDHS")
_RANKS = dict(enumerate(["A", *map(str, range(2, 11)), "J", "Q", "K"], start=ACE))


def _hand_of(cards: Any, name: str = "hand", fewest: int = 0) -> Hand:
    is_list = isinstance(cards, list | tuple) or (isinstance(cards, np.ndarray) and cards.ndim)
    if not (is_list and fewest <= len(cards) <= rules.MOST_CARDS):
        expected = f"a list of {fewest} to {rules.MOST_CARDS} cards"
        raise InvalidValue(mismatch(name, expected, cards))
    values = (checks.integer(f"a card of {name}", card, ACE, TEN) for card in cards)
    return functools.reduce(rules.with_card, values, rules.NO_CARDS)


def cmp(a: float, b: float) -> float:
    """Return 1.0 if `a` is the greater, -1.0 if `b` is, and otherwise 0.0."""
    return rules.compare(a, b)


def draw_card(np_random: np.random.Generator) -> int:
    """Draw a value from `deck`."""
    return int(rules.draw(deck, np_random))


def draw_hand(np_random: np.random.Generator) -> list[int]:
    """Draw two values from `deck`."""
    return [draw_card(np_random) for _ in range(2)]


def usable_ace(hand: Sequence[int]) -> int:
    """Return 1 if an ace can count as 11, and otherwise 0."""
    return int(rules.is_soft(_hand_of(hand)))


def sum_hand(hand: Sequence[int]) -> int:
    """Count a hand, with an ace as 11 if that fits."""
    return _hand_of(hand)[0] + (10 if usable_ace(hand) else 0)


def is_bust(hand: Sequence[int]) -> bool:
    """Tell whether a hand is over 21."""
    return sum_hand(hand) > rules.LIMIT


def score(hand: Sequence[int]) -> int:
    """Return `sum_hand`, or 0 for a bust hand."""
    return sum_hand(hand) if not is_bust(hand) else 0


def is_natural(hand: Sequence[int]) -> bool:
    """Tell whether a hand is just an ace and a ten."""
    return rules.is_natural(_hand_of(hand))


_DEALING = draw_card, draw_hand


def _with_player(state: State, cards: Any) -> State:
    return _hand_of(cards, "player"), *state[1:]


def _with_dealer(state: State, cards: Any) -> State:
    player, _, rank, suit = state
    dealer = _hand_of(cards, "dealer", fewest=1)
    return player, dealer, rank if cards[0] == min(rank, TEN) else int(cards[0]), suit


def _with_rank(state: State, name: Any) -> State:
    player, dealer, shown, suit = state
    alike = {label: rank for rank, label in _RANKS.items() if min(rank, TEN) == min(shown, TEN)}
    if str(name) not in alike:
        expected = f"one of {list(alike)}, to agree with dealer[0]"
        raise InvalidValue(mismatch("dealer_top_card_value_str", expected, name))
    return player, dealer, alike[str(name)], suit


def _with_suit(state: State, name: Any) -> State:
    if str(name) not in _SUITS:
        raise InvalidValue(mismatch("dealer_top_card_suit", "C, D, H or S", name))
    return *state[:3], _SUITS.index(str(name))


class BlackjackEnv(DynamicsEnv[tuple[int, int, int], int]):
    """Get nearer to 21 than the dealer without going over: 1 for a win, -1 for a loss.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        natural: Whether a win with just an ace and a ten has a reward of 1.5.
        sab: Whether such a hand has a reward of 1 and beats any other 21, as in Sutton and Barto's
            book. It overrides `natural`.
    """

    dynamics = rules.DYNAMICS
    metadata = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 4}
    unused_hooks = {
        "step": (*_CARD_HOOKS, "cmp", "is_bust", "is_natural", "score", "sum_hand", "usable_ace"),
        "reset": (*_CARD_HOOKS, "_get_obs", "draw_hand", "dealer", "player"),
    }
    player = StateView(lambda state: rules.cards_in(state[0]), _with_player, in_place=True)
    dealer = StateView(lambda state: rules.cards_in(state[1]), _with_dealer, in_place=True)
    dealer_top_card_value_str = StateView(lambda state: _RANKS[state[2]], _with_rank)
    dealer_top_card_suit = StateView(lambda state: _SUITS[state[3]], _with_suit)

    def __init__(
        self, render_mode: str | None = None, natural: bool = False, sab: bool = False
    ) -> None:
        super().__init__(render_mode, natural=natural, sab=sab)
        self.observation_space = Tuple([Discrete(count) for count in (32, 11, 2)])
        self.action_space = Discrete(2)

    def reset_with_hooks(self, options: dict[str, Any] | None) -> tuple[Any, dict[str, Any]]:
        """Deal with the module's `draw_hand`."""
        rng, own = self.np_random, self._own_deck()
        self.dealer, self.player = (
            draw_hand(rng) if own is None else [rules.draw(own, rng) for _ in range(2)]
            for _ in range(2)
        )
        # The draws for the open card's look go by its value in the observation, if that has one.
        seen, shown = self._get_obs(), self.dealer[0]
        is_usual = isinstance(seen, tuple | list | np.ndarray) and len(seen) == 3
        rank, suit = rules.draw_look(TEN if (seen[1] if is_usual else shown) == TEN else ACE, rng)
        self.dealer_top_card_suit = _SUITS[suit]
        self.dealer_top_card_value_str = _RANKS[max(rank, TEN) if shown == TEN else shown]
        return self._get_obs(), {}

    def step_with_hooks(self, action: int) -> StepResult[Any]:
        """Play with the module's functions."""
        rng, own, player, dealer = self.np_random, self._own_deck(), self.player, self.dealer
        draw = draw_card if own is None else functools.partial(rules.draw, own)
        if action:
            player.append(draw(rng))
            has_lost = bool(is_bust(player))
            return self._get_obs(), -1.0 if has_lost else 0.0, has_lost, False, {}
        while sum_hand(dealer) < rules.DEALER_STANDS:
            dealer.append(draw(rng))
        reward = cmp(score(player), score(dealer))
        if self.parameters.sab:
            reward = 1.0 if is_natural(player) and not is_natural(dealer) else reward
        elif self.parameters.natural and is_natural(player) and reward == 1:
            reward = rules.NATURAL_PAY
        return self._get_obs(), reward, True, False, {}

    def _own_deck(self) -> list[int] | None:
        """Return the env's `deck`, unless it is the standard one and so gives way to the module."""
        own: list[int] = self.parameters.deck
        if tuple(own) == rules.DECK:
            return None
        if (draw_card, draw_hand) != _DEALING:
            raise UnsupportedOverride(
                "replacing draw_card or draw_hand has no effect on an env with a deck of its own: "
                "change the module's deck in its place"
            )
        return own

    def draw(self, mode: str) -> RenderFrame:
        """Return what the player can see, as text or as a picture."""
        state = self.full_state
        total, _, soft = rules.observation(self.parameters, state)
        held = [_RANKS[card] for card in rules.cards_in(state[0])]
        if mode == "ansi":
            return text.card_table(_RANKS[state[2]], held, total, bool(soft))
        from gymcore_toy_text.drawing.blackjack import draw

        return draw(_RANKS[state[2]], _SUITS[state[3]], held, total, bool(soft), SCREEN_SIZE)
