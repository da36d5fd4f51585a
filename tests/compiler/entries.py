"""Calls of each entry of the compiler's library, with arguments of each form that it states."""

import functools
import inspect
import random
from typing import Any, NamedTuple

import numpy as np

from gymcore_compiler import library  # noqa: F401 (which registers its functions)
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.inference import TypeTable
from gymcore_compiler.frontend.operations.registry import implementations
from gymcore_compiler.frontend.values import const
from gymcore_compiler.runtime.objects import Authors
from gymcore_compiler.runtime.types import variants_of
from tests.compiler import special_cases
from tests.compiler.arguments import EXAMPLES, Example, Source, constant


def name_of(entry):
    """Name an entry by its file and by what it stands for, as in "reductions-ndarray.sum"."""
    target, file = entry.target, entry.function.__module__.rpartition(".")[2]
    return f"{file}-{getattr(target, '__qualname__', None) or target.__name__}"


ENTRIES = [each for each in implementations.values() if not each.is_internal]


def sample_sources(lengths=(3, 4, 5)):
    """Return the sources whose values, together, have the type that an example is compiled for."""
    sources = [Source(length, "plain", False, 3 + seed) for seed, length in enumerate(lengths)]
    for each in sources:
        each.is_sample = True
    return sources


@functools.cache
def type_of(example):
    table = TypeTable(Authors(None))
    if example.is_constant:
        return const(example.make(None)).type
    return table.join_all(table.type_of(example.make(each)) for each in sample_sources())


def _of_form(form, examples):
    return [x for x in examples if all(map(form.accepts, variants_of(type_of(x))))]


@functools.cache
def examples_of(form):
    found = _of_form(form, EXAMPLES) or _of_form(form, special_cases.EXAMPLES)
    return [*found, *map(constant, form.examples)]


class Argument(NamedTuple):
    parameter: inspect.Parameter
    example: Example
    is_small: bool


class Call(NamedTuple):
    entry: Any
    arguments: list[Argument]
    #: How many of the arguments are given by position.
    positional: int
    #: Whether each argument is of a stated form.
    is_stated: bool

    @property
    def text(self):
        """The call, in which `box.aN` or the global `aN` is an argument."""
        names = [
            f"{'' if x.example.is_constant else 'box.'}a{n}" for n, x in enumerate(self.arguments)
        ]
        given = names[: self.positional]
        given += [
            f"{x.parameter.name}={name}" for x, name in zip(self.arguments, names, strict=True)
        ][self.positional :]
        return special_cases.write_call(self.entry.target, given)

    def __str__(self):
        return f"{name_of(self.entry)}: {self.text} with {[x.example.name for x in self.arguments]}"

    def values(self, source):
        """Return the arguments that are no constants, by their names in the box."""
        found = {}
        for index, each in enumerate(self.arguments):
            if not each.example.is_constant:
                source.is_small = each.is_small
                found[f"a{index}"] = each.example.make(source)
        return found


def _owners(method, examples):
    """Return the examples that have a method. NumPy's numbers borrow those of its arrays."""
    cls = (
        method.__objclass__ | np.generic
        if method.__objclass__ is np.ndarray
        else method.__objclass__
    )
    return [each for each in examples if isinstance(each.make(sample_sources()[0]), cls)]


def calls_of(entry, seed):
    """Yield calls that have each form of each parameter, one that leaves out the defaults, and
    one with an argument of no stated form.
    """
    rng, parameters = (
        random.Random(f"{name_of(entry)} {seed}"),
        list(entry.signature.parameters.values()),
    )
    stated = {x.name: rng.sample(f := forms.forms_of(x.annotation), len(f)) for x in parameters}

    is_method = special_cases.is_method(entry.target)

    def choose(examples):
        return rng.choices(examples, [each.weight for each in examples])[0]

    def call(number, given, odd=None):
        arguments, positional, is_open = [], 0, True
        for each in parameters:
            is_open &= each in given and each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD)
            count = rng.choice([1, 2, 2, 3]) if each.kind is each.VAR_POSITIONAL else 1
            is_given = each in given and (is_open or each.kind is not each.VAR_POSITIONAL)
            for _ in range(count * is_given):
                form = stated[each.name][number % len(stated[each.name])]
                examples = examples_of(form)
                fitting = _of_form(form, special_cases.ARGUMENTS.get((entry.target, each.name), ()))
                if fitting and rng.random() < 0.8:
                    examples = fitting
                if is_method and not arguments:
                    examples = _owners(entry.target, examples) or _owners(entry.target, EXAMPLES)
                elif each is odd:
                    examples = [
                        x for x in EXAMPLES if not forms.accepts(each.annotation, type_of(x))
                    ] or examples
                arguments.append(Argument(each, choose(examples), form.is_small or each is odd))
                may_be_named = (
                    each.kind is each.POSITIONAL_OR_KEYWORD and each.default is not each.empty
                )
                is_open &= not may_be_named or rng.random() < 0.7
                positional += is_open
        return Call(entry, arguments, positional, odd is None)

    required = [x for x in parameters if x.default is x.empty and x.kind is not x.VAR_KEYWORD]
    yield call(rng.randrange(60), required)
    most = max(map(len, stated.values()), default=0)
    for number in range(most):
        # An optional parameter comes once in each of its forms, so that few calls are nonsense.
        due = [x for x in parameters if (number + parameters.index(x)) % most < len(stated[x.name])]
        given = [x for x in parameters if x in required or x in due or x.kind is x.POSITIONAL_ONLY]
        yield call(number, given)
    if narrow := [
        x for x in parameters[is_method:] if x.annotation not in (forms.Anything, forms.Rng)
    ]:
        odd = rng.choice(narrow)
        yield call(rng.randrange(60), [x for x in parameters if x in required or x is odd], odd)
