"""The functions that the front end calls, and that the library implements."""

from typing import Any


def apply_operator(op: Any, first: Any, second: Any) -> Any:
    """Apply an operator to what is neither numbers nor arrays."""


def update_counts(counts: Any, op: Any, other: Any) -> Any:
    """Apply an operator to a `Counter` in place."""


def space_contains(space: Any, value: Any) -> Any:
    """Do `value in space`."""


def copy_for_text(value: Any, reads_attributes: Any, is_deep: Any) -> Any:
    """Copy what a value's text shows, since Python makes that only after the step.

    Unless it `is_deep`, the objects that an object refers to stay as they are.
    """


def members(items: Any) -> Any:
    """Return what a loop runs over, for a loop whose result does not depend on the order."""


def add_in_any_order(items: Any, value: Any, is_new: Any = False) -> Any:
    """Do `items.add(value)` in a loop over a set. Nothing else has a value that `is_new`."""


def require_any_order(function: Any, items: Any) -> Any:
    """Refuse unless `min`, `sorted`, `set` or the like gives the same for any order of a list."""


def zip_of(rows: Any, strict: Any = False) -> Any:
    """Do `zip(*rows)`."""


def product_of(factors: Any) -> Any:
    """Do `itertools.product(*factors)`."""


def is_among(iterator: Any, value: Any) -> Any:
    """Do `value in iterator`."""


def collect(result: Any, iterator: Any) -> Any:
    """Fill an empty list or long tuple with an iterator's items, and return it."""


def run_once(generator: Any, progress: Any) -> Any:
    """Run a generator that the author can use again. `progress` is a dict with its "position"."""


def resumable(generator: Any) -> Any:
    """Return a function whose each call gives `(item,)`, or None once the generator has ended."""


def puller(iterable: Any) -> Any:
    """Do `resumable` for any iterable."""


def look_ahead(pull: Any, state: Any) -> Any:
    """Have a dict keep the next result of `pull` as its "row", and tell whether it has an item."""


def numbered(generator: Any, start: Any) -> Any:
    """Do `enumerate(generator, start)`."""


def map_rows(function: Any, generator: Any) -> Any:
    """Do `itertools.starmap(function, generator)`."""


def zip_in_turn(before: Any, middle: Any, after: Any, strict: Any) -> Any:
    """Do `zip(*before, middle, *after)` item by item. Only `middle` may be a generator."""
