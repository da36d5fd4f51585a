"""Blackjack from an endless deck, after Sutton and Barto's Example 5.1."""

from dataclasses import dataclass, field

from numpy.random import Generator

from gymcore.dynamics import Dynamics
from gymcore.error import InvalidValue, ResetNeeded
from gymcore.utils.pickling import pickled_as

#: The points with aces as 1, whether there is an ace, and the cards as two runs of hexadecimal
#: digits, older and newer. One word is too short: a hand can reach 22 cards.
Hand = tuple[int, bool, int, int]
#: The player's hand, the dealer's, and the rank (1 to 13) and suit of the dealer's open card.
State = tuple[Hand, Hand, int, int]

NO_CARDS: Hand = (0, False, 0, 0)
MOST_CARDS = 30
ACE, TEN, JACK = 1, 10, 11
LIMIT, DEALER_STANDS, NATURAL_PAY = 21, 17, 1.5
DECK = tuple(min(rank, TEN) for rank in range(ACE, 14))
_TOP_DIGIT = 4 * (MOST_CARDS // 2 - 1)
_OTHER_DIGITS = (1 << _TOP_DIGIT) - 1


@pickled_as("gymcore_toy_text:blackjack parameters")
@dataclass(frozen=True)
class Parameters:
    """How a natural is paid, and the values that cards are drawn from."""

    natural: bool = False
    sab: bool = False
    deck: list[int] = field(default_factory=lambda: list(DECK))


def draw(deck: list[int], rng: Generator) -> int:
    """Draw a card, which stays in the deck."""
    card = deck[rng.integers(len(deck))]
    if not ACE <= card <= TEN:
        raise InvalidValue("deck: expected cards from 1 to 10")
    return card


def with_card(hand: Hand, card: int) -> Hand:
    """Add a card to a hand."""
    points, has_ace, older, newer = hand
    if older >> _TOP_DIGIT:
        raise ResetNeeded("this hand is bust and can hold no more cards: call reset()")
    older, newer = older << 4 | newer >> _TOP_DIGIT, (newer & _OTHER_DIGITS) << 4 | card
    return points + card, has_ace | (card == ACE), older, newer


def cards_in(hand: Hand) -> list[int]:
    """List a hand's cards in the order they came."""
    return [int(digit, 16) for digit in f"{hand[2]:x}{hand[3]:x}" if digit != "0"]


def is_soft(hand: Hand) -> bool:
    """Tell whether an ace can count as 11."""
    return hand[1] & (hand[0] <= 11)


def best_total(hand: Hand) -> int:
    """Count a hand, with an ace as 11 if that fits."""
    return hand[0] + 10 * is_soft(hand)


def is_bust(hand: Hand) -> bool:
    """Tell whether a hand is over 21."""
    return hand[0] > LIMIT


def standing(hand: Hand) -> int:
    """Count a hand for the showdown, where a bust one is worth nothing."""
    return 0 if is_bust(hand) else best_total(hand)


def is_natural(hand: Hand) -> bool:
    """Tell whether a hand is just an ace and a ten."""
    return (hand[3] == 0x1A) | (hand[3] == 0xA1)


def compare(ours: float, theirs: float) -> float:
    """Return 1 for more, -1 for less and 0 for the same."""
    return float(int(ours > theirs) - int(ours < theirs))


def initial(p: Parameters, rng: Generator) -> State:
    """Deal two cards to the dealer and two to the player, and pick a look for the open one."""
    shown = draw(p.deck, rng)
    dealer = with_card(with_card(NO_CARDS, shown), draw(p.deck, rng))
    player = with_card(with_card(NO_CARDS, draw(p.deck, rng)), draw(p.deck, rng))
    rank, suit = draw_look(shown, rng)
    return player, dealer, rank, suit


def draw_look(card: int, rng: Generator) -> tuple[int, int]:
    """Draw a rank and a suit for a card of this value."""
    suit = int(rng.integers(4))
    return JACK + int(rng.integers(3)) if card == TEN else card, suit


def transition(
    p: Parameters, state: State, action: int, rng: Generator
) -> tuple[State, float, bool]:
    """Take a card (1), or stick (0) and let the dealer draw to 17."""
    player, dealer, rank, suit = state
    if action:
        player = with_card(player, draw(p.deck, rng))
        lost = is_bust(player)
        return (player, dealer, rank, suit), -1.0 if lost else 0.0, lost
    while best_total(dealer) < DEALER_STANDS:
        dealer = with_card(dealer, draw(p.deck, rng))
    reward = compare(standing(player), standing(dealer))
    if is_natural(player):
        if p.sab:
            reward = 0.0 if is_natural(dealer) else 1.0
        elif p.natural:
            reward *= NATURAL_PAY
    return (player, dealer, rank, suit), reward, True


def observation(p: Parameters, state: State) -> tuple[int, int, int]:
    """Show the player's total, the value of the open card, and whether the total is soft."""
    return best_total(state[0]), min(state[2], TEN), int(is_soft(state[0]))


DYNAMICS = Dynamics(
    parameters=Parameters, initial=initial, transition=transition, observation=observation
)
