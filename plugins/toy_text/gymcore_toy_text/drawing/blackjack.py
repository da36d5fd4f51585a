"""A card table, from the player's seat."""

import functools
import itertools
from collections.abc import Sequence

from gymcore_toy_text.drawing.figures import INK, WHITE
from gymcore_toy_text.drawing.pen import Frame, Pen, blank, mix, painting

_WOOD, _FELT, _GOLD = (104, 66, 42), (28, 112, 78), (246, 208, 110)
_RED, _BACK, _PAPER = (208, 48, 56), (44, 78, 150), (253, 251, 244)
_LABEL = mix(_FELT, WHITE, 0.75)
_CARD = 72, 100


def draw(
    rank: str, suit: str, held: Sequence[str], total: int, soft: bool, size: Sequence[int]
) -> Frame:
    """Draw the dealer's open card, and the player's cards, which have values but no suits."""
    frame = _table(rank, suit, *size).copy()
    with painting(frame[len(frame) // 2 :], (384, 188)) as pen:
        spacing = min(82, 250 / max(len(held) - 1, 1))
        for index, value in enumerate(held):
            x = spacing * (index - (len(held) - 1) / 2)
            _card(pen, x, -22)
            pen.write(INK, x - 22, -58, 22, value)
            if spacing > _CARD[0] or index == len(held) - 1:  # or the next card would cut it
                pen.write(INK, x, -18, 52, value)
        note = "  BUST" if total > 21 else "  USABLE ACE" if soft else ""
        color = mix(_RED, WHITE, 0.6) if total > 21 else _GOLD
        pen.box(mix(_FELT, INK, 0.55), 0, 55, 136 + 11 * len(note), 32, 16)
        pen.write(color, 0, 55, 25, f"PLAYER {total}{note}")
    return frame


@functools.lru_cache(maxsize=56)
def _table(rank: str, suit: str, width: int, height: int) -> Frame:
    frame = blank(width, height, _WOOD)
    with painting(frame, (384, 376)) as pen:
        pen.box(mix(_FELT, INK, 0.5), 0, 0, 370, 362, 26)
        pen.box(_FELT, 0, 0, 364, 356, 23)
        pen.box(mix(_FELT, _GOLD, 0.45), 0, -2, 300, 1.5)
        pen.write(_LABEL, 0, -152, 23, "DEALER")
        _card(pen, -41, -78)
        color = _RED if suit in "DH" else INK
        pen.write(color, -62, -112, 28, rank)
        _suit(pen, suit, -39, -68, 19)
        _card(pen, 41, -78)
        pen.box(_BACK, 41, -78, 62, 90, 4)
        for column, row in itertools.product(range(-2, 3), range(-3, 4)):
            x, y = 41 + 11 * column, -78 + 12 * row
            pen.shape(mix(_BACK, WHITE, 0.3), (x - 4, y), (x, y - 5), (x + 4, y), (x, y + 5))
    return frame


def _card(pen: Pen, x: float, y: float) -> None:
    pen.box(mix(_FELT, INK, 0.55), x, y + 1.5, _CARD[0] + 3, _CARD[1] + 4, 9)
    pen.box(_PAPER, x, y, *_CARD, 8)


def _suit(pen: Pen, suit: str, x: float, y: float, r: float) -> None:
    color = _RED if suit in "DH" else INK
    if suit == "D":
        pen.shape(color, (x - r * 0.8, y), (x, y - r * 1.1), (x + r * 0.8, y), (x, y + r * 1.1))
    elif suit == "C":
        for right, down in (0, -0.55), (-0.52, 0.2), (0.52, 0.2), (0, 0):
            pen.oval(color, x + right * r, y + down * r, r * 0.95)
    else:  # a spade is a heart upside down, on a stem
        tip = r if suit == "H" else -r
        for side in -1, 1:
            pen.oval(color, x + side * r * 0.46, y - tip * 0.3, r * 1.04)
        shoulder = y + tip * 0.04
        pen.shape(
            color,
            (x - r * 0.85, shoulder),
            (x, y - tip * 0.3),
            (x + r * 0.85, shoulder),
            (x, y + tip),
        )
    if suit in "CS":
        pen.shape(color, (x, y), (x - r * 0.3, y + r * 1.15), (x + r * 0.3, y + r * 1.15))
