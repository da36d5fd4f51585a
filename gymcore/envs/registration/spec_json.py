"""JSON that gives back what was put in.

What JSON lacks is written as `{"__type__": name, "value": data}`. Stored specs depend on these
names and layouts: add to them, and change none.
"""

import json
import math
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from gymcore import spaces
from gymcore._internal.checks import describe, did_you_mean, require_type
from gymcore.discovery.conversion import converted
from gymcore.error import InvalidValue
from gymcore.utils.record_constructor import WrapperSpec
from gymcore.vector import AutoresetMode
from gymcore.wrappers.utils import RunningMeanStd

_TAG = "__type__"


def _box_bound(bound: Any, is_finite: Any, infinity: float) -> Any:
    return (
        bound
        if bound.dtype.kind == "f" or is_finite.all()
        else np.where(is_finite, bound, infinity)
    )


# For each class, its constructor's arguments.
_RECORDS: dict[type, Callable[[Any], dict[str, Any]]] = {
    spaces.Box: lambda s: {
        "low": _box_bound(s.low, s.bounded_below, -np.inf),
        "high": _box_bound(s.high, s.bounded_above, np.inf),
        "dtype": s.dtype.name,
    },
    spaces.Discrete: lambda s: {"n": int(s.n), "start": int(s.start), "dtype": s.dtype.name},
    spaces.MultiDiscrete: lambda s: {"nvec": s.nvec, "start": s.start, "dtype": s.dtype.name},
    spaces.MultiBinary: lambda s: {"n": s.n},
    spaces.Text: lambda s: {
        "max_length": s.max_length,
        "min_length": s.min_length,
        "charset": "".join(s.character_list),
    },
    spaces.TextChoice: lambda s: {"texts": list(s.texts)},
    spaces.Tuple: lambda s: {"spaces": list(s.spaces)},
    spaces.OneOf: lambda s: {"spaces": list(s.spaces)},
    spaces.Dict: lambda s: {"spaces": list(map(list, s.items())), "sort_keys": s.sort_keys},
    spaces.Sequence: lambda s: {"space": s.feature_space, "stack": s.stack},
    spaces.Graph: lambda s: {"node_space": s.node_space, "edge_space": s.edge_space},
    WrapperSpec: vars,
    RunningMeanStd: vars,
    AutoresetMode: lambda mode: {"value": mode.value},
}


def _read_array(data: dict[str, Any]) -> Any:
    dtype = np.dtype(data["dtype"])
    if dtype.kind not in "biufUS" or dtype.itemsize > 2**16:
        raise ValueError(f"expected an array of numbers or short strings, found dtype {dtype}")
    return np.array(data["items"], dtype).reshape(data["shape"])


_READERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "tuple": tuple,
    "set": set,
    "dict": dict,
    "bytes": lambda text: text.encode("latin-1"),
    "path": Path,
    "array": _read_array,
    "scalar": lambda data: _read_array(data)[()],
    "dtype": np.dtype,
    "scalar_type": lambda name: np.dtype(name).type,
}


def _encode(value: Any, path: str) -> Any:
    def tagged(name: str, data: Any) -> dict[str, Any]:
        return {_TAG: name, "value": _encode(data, path)}

    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufUS":
        data = {"dtype": value.dtype.str, "shape": [*value.shape], "items": value.ravel().tolist()}
        return tagged("array" if isinstance(value, np.ndarray) else "scalar", data)
    if type(value) is float and not math.isfinite(value):
        return tagged("float", str(value))
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return [_encode(part, f"{path}[{index}]") for index, part in enumerate(value)]
    if isinstance(value, dict):
        if _TAG in value or not all(isinstance(key, str) for key in value):
            return tagged("dict", list(map(list, value.items())))
        return {k: _encode(part, f"{path}[{k!r}]" if path else k) for k, part in value.items()}
    if type(value) is tuple:
        return tagged("tuple", list(value))
    if isinstance(value, set):
        return tagged("set", sorted(value, key=repr))
    if isinstance(value, bytes):
        return tagged("bytes", value.decode("latin-1"))
    if isinstance(value, PurePath):  # with slashes, which every system reads as separators
        return tagged("path", value.as_posix())
    if hasattr(value, "__fspath__"):
        return tagged("path", value.__fspath__())
    if isinstance(value, np.dtype):
        return tagged("dtype", value.str)
    if isinstance(value, type) and (issubclass(value, np.generic) or value in (float, int, bool)):
        return tagged("scalar_type", np.dtype(value).str)
    if type(value) in _RECORDS:
        return tagged(type(value).__name__, _RECORDS[type(value)](value))
    if type(own := converted(value, (spaces.Space, AutoresetMode, WrapperSpec))) in _RECORDS:
        return _encode(own, path)
    hint = ". Name it as 'module:attribute'" if path.endswith("entry_point") else ""
    raise InvalidValue(f"{path}: expected data that JSON can hold, found {describe(value)}{hint}")


def _decode(pairs: list[tuple[str, Any]]) -> Any:
    data = dict(pairs)
    if len(data) < len(pairs):
        keys = [key for key, _ in pairs]
        raise InvalidValue(f"the key {next(k for k in data if keys.count(k) > 1)!r} is given twice")
    if _TAG not in data:
        return data
    name, records = data[_TAG], {record.__name__: record for record in _RECORDS}
    if name not in _READERS and name not in records:
        raise InvalidValue(f"unknown {_TAG} {describe(name)}: was it saved by a newer gymcore?")
    try:
        return _READERS[name](data["value"]) if name in _READERS else records[name](**data["value"])
    except Exception as cause:
        raise InvalidValue(f"a {name} value is damaged ({cause!r})") from cause


def dumps(data: dict[str, Any]) -> str:
    """Write `data` as strict JSON."""
    return json.dumps(_encode(data, ""), allow_nan=False)


def loads(text: str | bytes) -> Any:
    """Read the result of `dumps`, with or without a byte-order mark."""
    require_type("the JSON", text, (str, bytes, bytearray), "text")
    if isinstance(text, str):
        text = text.removeprefix("\ufeff")
    try:
        return json.loads(text, object_pairs_hook=_decode)
    except RecursionError:
        raise InvalidValue("it is nested too deep") from None


def check_keys(name: str, data: Any, required: set[str], allowed: set[str]) -> None:
    """Refuse `data` unless it is an object with all `required` keys and only `allowed` ones."""
    require_type(name, data, dict, "a JSON object")
    for key in data:
        if key not in allowed:
            raise InvalidValue(f"{name} has an unknown key {key!r}.{did_you_mean(key, allowed)}")
    if missing := sorted(required - data.keys()):
        raise InvalidValue(f"{name} lacks the key {missing[0]!r}")
