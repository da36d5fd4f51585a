"""Every entry of the compiler's library, in each form that it states, against the real function.

`GYMCORE_TEST_SEEDS=3-9` tries other types of arguments, and `-s` shows what each call came to.
"""

import os
from collections import Counter

import pytest
from hypothesis import Phase, given, settings

from gymcore.error import CompileError
from gymcore_compiler.frontend import forms
from tests.compiler.arguments import Source
from tests.compiler.entries import ENTRIES, calls_of, examples_of, name_of, sample_sources
from tests.support.classes import load
from tests.support.kernels import Box, Compiled, find_difference, is_refusal, outcome

_FIRST, _, _LAST = os.environ.get("GYMCORE_TEST_SEEDS", "0").partition("-")
SEEDS = range(int(_FIRST), int(_LAST or _FIRST) + 1)
LENGTHS = 0, None, None, 1, None, 2


@pytest.mark.parametrize("entry", ENTRIES, ids=name_of)
def test_each_parameter_states_forms_that_have_examples(entry):
    for parameter in entry.signature.parameters.values():
        stated = forms.forms_of(parameter.annotation)
        assert stated, f"{parameter.name} states no forms"
        assert [form.name for form in stated if not examples_of(form)] == []


def compare(call, path, is_optimised, length=None):
    """Fail if a call differs from the real one, and count what it came to.

    With a `length`, all axes have it, so that the compiler knows it.
    """
    path.write_text(
        f"import itertools\nimport numpy as np\ndef run(box):\n    box.result = {call.text}\n",
        "utf-8",
    )
    module, counts = load(path), Counter()
    vars(module).update(
        {
            f"a{n}": x.example.make(None)
            for n, x in enumerate(call.arguments)
            if x.example.is_constant
        }
    )
    module.target = call.entry.target
    sources = sample_sources() if length is None else sample_sources([length] * 3)
    samples = [Box(**call.values(each)) for each in sources]
    for name, value in list(vars(samples[0]).items()):
        if type(value) is bool:  # which would otherwise be compiled in
            setattr(samples[1], name, not value)
    try:
        compiled = Compiled(module.run, samples, is_optimised)
    except CompileError:
        return Counter(["refused"])

    @settings(max_examples=12, phases=[Phase.generate], report_multiple_bugs=False)
    @given(Source.STRATEGY)
    def check(drawn):
        def box():
            source = Source(*drawn) if length is None else Source(length, *drawn[1:])
            source.is_sample = length is not None
            return Box(**call.values(source))

        ours, theirs = outcome(compiled, box()), outcome(module.run, box())
        if is_refusal(ours[1]):
            counts["beyond a limit"] += 1
            return
        if difference := find_difference(ours, theirs):
            raise AssertionError(f"{call}\n{vars(box())}\n{difference}") from None
        counts["raised" if theirs[1] else "in Python" if compiled.calls_python else "equal"] += 1

    check()
    return counts


@pytest.mark.exhaustive
@pytest.mark.parametrize("entry", ENTRIES, ids=name_of)
def test_each_form_equals_the_real_function(entry, tmp_path):
    total, differences = Counter(), []

    def try_seed(seed):
        for number, call in enumerate(calls_of(entry, seed)):
            try:
                # The optimiser takes most of the time, so CI's seed has it for one call of each entry.
                path = tmp_path / f"call_{seed}_{number}.py"
                length = LENGTHS[(seed + number) % len(LENGTHS)] if seed >= 0 else None
                counts = compare(call, path, seed > 0 or number == 1, length)
            except AssertionError as difference:
                differences.append(str(difference))
            except Exception as error:
                error.add_note(str(call))
                raise
            else:
                print(call, dict(counts))
                total.update(counts if call.is_stated else ())

    for seed in SEEDS:
        try_seed(seed)
    for seed in range(-1, -12, -1):  # random types may all have been nonsense together
        if not (total["equal"] or differences):
            try_seed(seed)
    if differences:
        pytest.fail("\n\n".join(differences), pytrace=False)
    assert total["equal"], f"no call gave a result in compiled code: {total}"
