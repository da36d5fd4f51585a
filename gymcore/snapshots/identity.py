"""What makes two stacks, or two spaces, the same kind."""

import inspect
import zlib
from collections.abc import Container, Sequence
from typing import Any

from gymcore._attributes import cached_by_class, snapshot_layout
from gymcore._layers import OuterLayer
from gymcore.spaces import Box, Dict, Discrete, MultiDiscrete, Space

_SIMPLE = frozenset({type(None), bool, int, float, str})
# These choose how an env is shown or run, and leave its episodes as they are.
_INCIDENTAL = frozenset({"render_mode", "vectorization_mode", "vector_kwargs"})
_MOST_BOUNDS = 1024


def stack_of(env: Any, known: Container[int] = ()) -> list[Any]:
    """Return the layers of a stack that are no bystanders, innermost first."""
    layers = []
    while not known or id(env) not in known:
        if not env._is_bystander:
            layers.append(env)
        if not isinstance(env, OuterLayer):
            break
        env = env.env
    layers.reverse()
    return layers


def _recorded_arguments(layer: Any) -> dict[str, Any] | None:
    """Return what the layer's constructor was given, or None if that was not recorded."""
    if isinstance(layer, OuterLayer):
        return getattr(layer, "_saved_kwargs", None)
    return getattr(getattr(layer, "spec", None), "kwargs", None)


@cached_by_class
def _defaults_of(cls: Any) -> dict[str, Any]:
    """Map the constructor's parameters to their defaults."""
    try:
        parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    except ValueError:
        return {}
    return {each.name: each.default for each in parameters}


def identify(layer: Any) -> dict[str, Any]:
    """Return the layer's kind, and the facts that another must share to take its state."""
    identity: dict[str, Any] = layer._identity
    if identity is not None:
        return identity
    cls, facts = type(layer), layer._snapshot_facts()
    if (given := _recorded_arguments(layer)) is not None:
        skipped = snapshot_layout(cls).skipped
        # A function may stand between the spec and the class, with defaults of its own.
        defaults = _defaults_of(cls) if layer._takes_its_own_arguments() else {}
        for name, value in (defaults | given).items():
            is_simple = type(value) in _SIMPLE and value == value
            if is_simple and name not in _INCIDENTAL and name not in skipped:
                facts.setdefault(name, value)
    identity = {"kind": cls._snapshot_kind or cls.__name__, "facts": facts}
    # A new dict, because CPython 3.11 is slow with the usual one once `vars` has laid it open.
    object.__setattr__(layer, "__dict__", {**vars(layer), "_identity": identity})
    return identity


def describe_stack(layers: Sequence[dict[str, Any]]) -> str:
    """Put a stack's identities into words."""
    facts = layers[0]["facts"]
    details = [facts["id"]] if "id" in facts else []
    details += [f"{facts['num_envs']} envs"] if "num_envs" in facts else []
    text = layers[0]["kind"] + (f" ({', '.join(details)})" if details else "")
    return " in ".join([text, *(layer["kind"] for layer in layers[1:])])


def difference(saved: Sequence[dict[str, Any]], layers: Sequence[Any]) -> str | None:
    """Say how a snapshot's stack differs from a live one, or return None if it does not."""
    if len(saved) == len(layers):
        for place, layer in enumerate(layers):
            if layer._identity is None or saved[place]["facts"] is not layer._identity["facts"]:
                break
        else:  # it is the very stack that was captured
            return None
    live, detail = list(map(identify, layers)), None
    for old, new in zip(saved, live, strict=False):
        if old["kind"] != new["kind"]:
            detail = ""
        elif old["facts"] != new["facts"] and detail is None:
            for name, value in old["facts"].items():
                if (other := new["facts"].get(name, value)) != value:
                    detail = f": {old['kind']} has {name}={value!r} there, and {other!r} here"
    if detail is None and len(saved) == len(live):
        return None
    there, here = describe_stack(saved), describe_stack(live)
    return f"the snapshot is of {there}, and this is {here}{detail or ''}"


def signature(space: Space) -> list[Any]:
    """Return a few numbers that tell a space from others, apart from the spaces inside it."""
    if space._signature is not None:
        return space._signature
    parts: list[Any] = [space.dtype]
    if isinstance(space, Discrete):
        parts.append(space.start)
    elif isinstance(space, Dict):
        parts += space.keys()
    summary = zlib.crc32("/".join(map(str, parts)).encode(errors="replace"))
    if isinstance(space, Box | MultiDiscrete):
        low, high = (space.low, space.high) if isinstance(space, Box) else (space.start, space.nvec)
        summary = zlib.crc32(
            low.flat[:_MOST_BOUNDS].tobytes() + high.flat[:_MOST_BOUNDS].tobytes(), summary
        )
    shape = [int(space.n)] if isinstance(space, Discrete) else list(map(int, space.shape or ()))
    space._signature = [type(space).__name__, shape, summary]
    return space._signature
