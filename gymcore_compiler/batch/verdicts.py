"""Trying each kernel only once: in a process, and for the same numbers also across processes."""

import json
from collections.abc import Callable
from typing import NamedTuple

from gymcore import logger
from gymcore_compiler import compilation
from gymcore_compiler.backend import cache
from gymcore_compiler.batch.trial import Trial
from gymcore_compiler.runtime.metadata import Kernel


class Verdict(NamedTuple):
    """What a trial that has passed leaves to say."""

    #: The first result that differed in its last bits.
    drift: str | None
    #: Why few steps were compared, if so.
    shortfall: str | None


_verdicts: dict[str, Verdict] = {}


def drift_of(kernel: Kernel) -> str | None:
    """Return the result that differed from Python's in its last bits in the trial, if one did."""
    return _verdicts.get(kernel.digest, Verdict(None, None)).drift


def require_trial(
    job: compilation.Job, kernel: Kernel, new_trial: Callable[[], Trial], may_drift: bool = False
) -> None:
    """Raise `DynamicsError` if a kernel's results differ, and warn if only in their last bits."""
    if kernel.digest in _verdicts:
        return
    key = job.key_with_values and compilation.machine_key(kernel.digest, job.key_with_values)
    if key and (stored := cache.read(key)):
        verdict = Verdict(*json.loads(stored))
    else:
        with new_trial() as trial:
            trial.play_episodes()
        shortfall = (
            f"raises {trial.error!r} under random actions, so only {trial.num_compared} of its "
            "compiled steps were compared with Python's"
        )
        verdict = Verdict(trial.drift, shortfall if trial.is_cut_short else None)
        if key:
            cache.write(key, json.dumps(verdict).encode())
    _verdicts[kernel.digest] = verdict
    if verdict.shortfall:
        logger.warn("%s", f"{job.name} {verdict.shortfall}")
    if verdict.drift and not may_drift:
        logger.warn(
            "%s",
            f"{job.name}'s {verdict.drift} differs in its last bits when compiled, as NumPy's "
            "own sums, products and logarithms may. Batches may drift from single envs",
        )
