"""Trying each kernel only once: in a process, and for the same numbers also across processes."""

import gc
import json
from collections.abc import Callable

from gymcore import logger
from gymcore_compiler import compilation
from gymcore_compiler.backend import cache
from gymcore_compiler.batch.trial import Trial
from gymcore_compiler.runtime.metadata import Kernel

_passed: set[str] = set()


def require_trial(
    job: compilation.Job, kernel: Kernel, new_trial: Callable[[], Trial], has_shared: bool = False
) -> None:
    """Raise `NotCompiled` if a kernel's results differ, and warn if few could be compared.

    Envs that share an object which the kernel may change can fail where others have passed.
    """
    name = kernel.digest + " with shared objects" * has_shared
    if name in _passed:
        return
    key = job.key_with_values and compilation.machine_key(name, job.key_with_values)
    if key and (stored := cache.read(key)):
        shortfall = json.loads(stored)
    else:
        with new_trial() as trial:
            trial.play_episodes()
        shortfall = trial.is_cut_short and (
            f"raises {trial.error!r} under random actions, so only {trial.num_compared} of its "
            "compiled steps were compared with Python's"
        )
        del trial
        gc.collect()  # its envs share objects with the real ones, and would count as holding those
        if key:
            cache.write(key, json.dumps(shortfall).encode())
    _passed.add(name)
    if shortfall:
        logger.warn("%s", f"{job.name} {shortfall}")
