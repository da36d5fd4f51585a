"""The order of a dict that has named keys, which are fields, between its entries."""

from collections.abc import Iterable
from typing import Any


class PLACES:
    """The field of a dict that has a list with the places of its last entries in its order.

    An entry follows a named key of the same place. The other entries have the place of `ENTRIES`.
    """


def note_entry(fields: dict[Any, Any], entries: list[Any]) -> None:
    """Note the place of the entry that has just been added to `entries`, one of these fields."""
    if next(reversed(fields.values())) is not entries:
        fields.setdefault(PLACES, []).append(len(fields))


def in_order(
    named: Iterable[tuple[int, Any]], entries: list[Any], first: int, places: list[int]
) -> list[Any]:
    """Return a dict's items, from the named ones with their places, and the fields of the rest."""
    places = [first] * (len(entries) - len(places)) + places
    placed = [*named, *zip(places, entries, strict=True)]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]
