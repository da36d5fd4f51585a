"""Errors that name today's form of what worked on an env in Gym and early Gymnasium."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from gymcore.error import InvalidType

Method = TypeVar("Method", bound=Callable[..., Any])

# Wrappers used to pass on every attribute. These are the ones that tutorials read.
_INNER_ATTRIBUTES = """
    P desc nS nA nrow ncol s lastaction initial_state_distrib encode decode action_mask locs
    player dealer state gravity masscart masspole length force_mag tau x_threshold
    theta_threshold_radians min_position max_position goal_position max_speed max_torque dt
    ale get_action_meanings get_keys_to_action clone_state restore_state
    model data set_state init_qpos init_qvel frame_skip world lander hull car track
"""


class AttributeHint:
    """An attribute that a wrapper lacks, with advice in the error. The wrapper may still set it.

    A `__getattr__` could do this for every name, but on Python 3.11 it slows a step by a fifth.
    """

    def __init__(self, owner: type, name: str, advice: str) -> None:
        self._owner, self._name, self._advice = owner, name, advice

    def __get__(self, wrapper: Any, cls: type) -> Any:
        try:  # a base that comes later in a subclass's order may have it
            return getattr(super(self._owner, cls if wrapper is None else wrapper), self._name)
        except AttributeError:
            message = f"{cls.__name__!r} object has no attribute {self._name!r}. {self._advice}"
            raise AttributeError(message) from None


def add_attribute_hints(wrapper_class: type) -> None:
    """Make the errors for the usual missing attributes of a wrapper say what to write."""
    advice = {
        name: f"A wrapper does not pass on its env's attributes: use env.unwrapped.{name}"
        for name in _INNER_ATTRIBUTES.split()
    }
    advice["seed"] = "Seed an env as you reset it: env.reset(seed=...)"
    for name, text in advice.items():
        setattr(wrapper_class, name, AttributeHint(wrapper_class, name, text))


def without_hints(wrapper: object, names: Any) -> list[str]:
    """Return the `names` that are more than a hint, for `dir`."""
    hinted = {"seed", *_INNER_ATTRIBUTES.split()} - vars(wrapper).keys()
    return [name for name in names if name not in hinted or hasattr(type(wrapper), name)]


def refusing_mode(render: Method) -> Method:
    """Decorate a `render` method, so that `render(mode=...)` says where the mode goes now."""

    @functools.wraps(render)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        if args or "mode" in kwargs:
            mode = args[0] if args else kwargs["mode"]
            raise InvalidType(
                f"render() takes no mode: build the env with make(id, render_mode={mode!r}), "
                "and call render() without arguments"
            )
        return render(self, **kwargs) if kwargs else render(self)

    return cast(Method, checked)
