"""The functions of NumPy's that numba has right, and the samplers of its generator."""

from typing import Any

import numpy as np

from gymcore_compiler.classes import memory, types
from gymcore_compiler.classes.errors import Unsupported
from gymcore_compiler.classes.operations import arrays, scalars
from gymcore_compiler.classes.operations.arrays import View
from gymcore_compiler.classes.operations.registry import operation
from gymcore_compiler.classes.translation.builder import Builder
from gymcore_compiler.classes.translation.program import Value
from gymcore_compiler.classes.translation.values import is_number, known, runtime
from gymcore_compiler.classes.types import FLOAT, INT, Array

_NAMES = "bincount convolve digitize interp kron median percentile quantile searchsorted "
_NAMES += "tril triu unique"


def _define(name: str) -> None:
    @operation(getattr(np, name))
    def call(b: Builder, *args: Value, **keywords: Value) -> Value:
        given = [_prepare(b, each) for each in (*args, *keywords.values())]
        labels = [""] * len(args) + [f"{key}=" for key in keywords]
        result = b.outline((name, *labels), given, lambda b, *v: _call(b, name, labels, v), name)
        function = b.program.functions[((name, *labels), *(each.type for each in given))]
        assert function is not None
        function.uses_numpy = True
        return result


def _prepare(b: Builder, value: Value) -> Value:
    if isinstance(known(value), str):
        return value
    return runtime(value) if is_number(value) else b.call(np.ascontiguousarray, value)


def _call(b: Builder, name: str, labels: list[str], values: Any) -> Value:
    examples = [_example(each) for each in values]
    named = {label[:-1]: each for label, each in zip(labels, examples, strict=True) if label}
    try:
        example = getattr(np, name)(*examples[: len(examples) - len(named)], **named)
    except Exception as error:
        raise Unsupported(f"np.{name} does not take these arguments: {error}") from None
    if isinstance(example, tuple) or not named.keys() <= {
        "minlength",
        "mode",
        "side",
        "right",
        "k",
    }:
        raise Unsupported(f"compiled code has np.{name} only in its plain form")
    texts = [label + _text(each) for label, each in zip(labels, values, strict=True)]
    result, kind = b.let(f"np.{name}({', '.join(texts)})"), scalars.require_dtype(example.dtype)
    if not example.ndim:
        return b.scalar(
            kind,
            f"np.{kind.dtype.name.replace('bool', 'bool_')}(np.asarray({result}).sum())"
            + " * 1.0" * (kind.dtype.kind == "f"),
        )
    shape = [b.let(f"{result}.shape[{axis}]") for axis in range(example.ndim)]
    target = arrays.allocate(b, kind.dtype, shape)
    counter, flat = b.name(), b.let(f"{result}.ravel()")
    with b.block(f"for {counter} in range({flat}.size):"):
        item = f"np.{'float64' if kind.dtype.kind == 'f' else 'int64'}({flat}[{counter}])"
        target.store(b, counter, b.scalar(FLOAT if kind.dtype.kind == "f" else INT, item))
    return target.value()


def _example(value: Value) -> Any:
    kind = value.type
    if isinstance(kind, Array):
        return np.ones((1,) * len(kind.shape), kind.dtype)
    return kind.cls(1) if isinstance(kind, types.Scalar) else known(value)


def _text(value: Value) -> str:
    if isinstance(value.type, Array):
        view = View.of(value)
        dtype = view.dtype.name.replace("bool", "bool_")
        return f"carray(pointer_to({view.address}), ({', '.join(view.shape)},), np.{dtype})"
    if isinstance(value.type, types.Scalar):
        return f"{value.word} != 0" if value.type.dtype == bool else value.word
    return repr(known(value))


for _name in _NAMES.split():
    _define(_name)


def note_draw(b: Builder, generator: Value) -> None:
    """Prepare to change a generator."""
    generator.type.root.is_changed = True
    b.draws += 1
    b.check(
        f"load_i8({generator.word}, {memory.MARK}) != {memory.SHARED}", ValueError, arrays.SHARED
    )


@operation()
def draw(b: Builder, generator: Value, name: Value, result: Value, *parameters: Value) -> Value:
    """Draw one number, of the class `result`, by the function `draw_NAME` of `draws`."""
    note_draw(b, generator)
    words = ", ".join([generator.word, *(runtime(each).word for each in parameters)])
    return b.scalar(FLOAT if known(result) is float else INT, f"draw_{known(name)}({words})")
