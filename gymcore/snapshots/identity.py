"""What makes two stacks, or two spaces, the same kind."""

import inspect
import zlib
from collections.abc import Container, Sequence
from typing import Any

from gymcore._internal.attributes import cached_by_class, snapshot_layout
from gymcore._internal.base import WrapperBase
from gymcore.spaces import Box, Dict, Discrete, MultiDiscrete, Space

_SIMPLE = frozenset({type(None), bool, int, float, str})
# These choose how an env is shown or run, and leave its episodes as they are.
_IGNORED_ARGUMENTS = frozenset({"render_mode", "vectorization_mode", "vector_kwargs"})
_MAX_BOUNDS = 1024


def stack_of(env: Any, known: Container[int] = ()) -> list[Any]:
    """Return the layers of a stack that snapshots do not ignore, innermost first."""
    layers = []
    while not known or id(env) not in known:
        if not isinstance(env, WrapperBase):
            layers.append(env)
            break
        if not env.snapshot_transparent:
            layers.append(env)
        env = env.env
    layers.reverse()
    return layers


def _recorded_arguments(layer: Any) -> dict[str, Any] | None:
    """Return what the layer's constructor was given, or None if that was not recorded."""
    if isinstance(layer, WrapperBase):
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


def _facts(layer: Any) -> dict[str, Any]:
    """Return what another layer must share with this one, beside its arguments."""
    is_batch, facts = hasattr(type(layer), "close_extras"), {}
    if isinstance(layer, WrapperBase):
        return {}
    if layer.spec is not None:
        facts["id"] = layer.spec.id
    if is_batch:
        mode = getattr(layer.metadata.get("autoreset_mode"), "value", None)
        facts |= {"num_envs": int(layer.num_envs), "autoreset_mode": mode}
    return facts | (layer._snapshot_facts() if hasattr(type(layer), "_snapshot_facts") else {})


def _takes_its_own_arguments(layer: Any) -> bool:
    """A function may stand between a spec and the class, with defaults of its own."""
    if isinstance(layer, WrapperBase):
        return True
    entry_point, cls = layer.spec.entry_point, type(layer)
    return entry_point is cls or str(entry_point).endswith(f":{cls.__name__}")


def identify(layer: Any) -> dict[str, Any]:
    """Return the layer's kind, and the facts that another must share to take its state."""
    identity: dict[str, Any] | None = layer.__dict__.get("_identity")
    if identity is not None:
        return identity
    cls, facts = type(layer), _facts(layer)
    if (given := _recorded_arguments(layer)) is not None:
        skipped = snapshot_layout(cls).skipped
        defaults = _defaults_of(cls) if _takes_its_own_arguments(layer) else {}
        for name, value in (defaults | given).items():
            is_simple = type(value) in _SIMPLE and value == value
            if is_simple and name not in _IGNORED_ARGUMENTS and name not in skipped:
                facts.setdefault(name, value)
    # Backends that can take each other's snapshots share a kind.
    identity = {"kind": getattr(cls, "_snapshot_kind", cls.__name__), "facts": facts}
    # A new dict, because CPython 3.11 is slow with the usual one once `vars` has exposed it.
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
        for index, layer in enumerate(layers):
            if saved[index]["facts"] is not identify(layer)["facts"]:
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
                    detail = (
                        f": {old['kind']} has {name}={value!r} in the snapshot, and {other!r} here"
                    )
    if detail is None and len(saved) == len(live):
        return None
    there, here = describe_stack(saved), describe_stack(live)
    if saved[0]["kind"] != live[0]["kind"] and "num_envs" in saved[0]["facts"]:
        detail = ". Build the target with the same vectorization_mode and wrappers"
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
            low.flat[:_MAX_BOUNDS].tobytes() + high.flat[:_MAX_BOUNDS].tobytes(), summary
        )
    shape = [int(space.n)] if isinstance(space, Discrete) else list(map(int, space.shape or ()))
    space._signature = [type(space).__name__, shape, summary]
    return space._signature
