"""Refusing first-ready stepping where a batch has none, or a wrapper would be bypassed."""

import functools
from typing import Any, NoReturn

# For each method that is written for whole batches, those that can do its work on partial ones.
_COUNTERPARTS = {
    "reset": ("async_reset", "recv"),
    "step": ("send", "recv"),
    "observations": ("recv",),
    "actions": ("send",),
    "rewards": ("recv",),
}
_LOCKSTEP = ("reset", "step")


def refuse_first_ready(batch: object) -> NoReturn:
    """Raise for a call of `async_reset`, `send` or `recv` on a batch that has no `batch_size`."""
    raise NotImplementedError(
        f"{batch} steps all of its envs at once. async_reset(), send() and recv() need the "
        '"async" or "ray" backend, with vector_kwargs={"batch_size": ...}'
    )


@functools.lru_cache
def _whole_batch_methods(kind: type) -> list[str]:
    """Name the methods that neither their own class nor a subclass has a counterpart for."""
    found = []
    for owner in kind.__mro__:
        subclasses = [vars(each) for each in kind.__mro__ if issubclass(each, owner)]
        for name in sorted(_COUNTERPARTS.keys() & vars(owner).keys()):
            is_row_wise = name not in _LOCKSTEP and any(each.get("row_wise") for each in subclasses)
            if not (is_row_wise or any(each.keys() & _COUNTERPARTS[name] for each in subclasses)):
                found.append(name)
    return found


def check_wrapper(wrapper: Any) -> None:
    """Raise unless a vector wrapper does its work on partial batches, and has a batch of them."""
    kind: type = type(wrapper)
    for name in _whole_batch_methods(kind) or vars(wrapper).keys() & _LOCKSTEP:
        advice = f"override {' or '.join(_COUNTERPARTS[name])} too"
        raise NotImplementedError(
            f"{kind.__name__}.{name}() is written for whole batches, and first-ready stepping has "
            "partial ones. Wrap each env instead, with make_vec(wrappers=[...]), or in the class "
            + (advice if name in _LOCKSTEP else "set row_wise = True if it treats all rows alike")
        )
    if not hasattr(wrapper.env, "recv"):
        refuse_first_ready(wrapper.env)
