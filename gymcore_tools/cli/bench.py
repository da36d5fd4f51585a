"""Time an env on each backend on this machine, and name the fastest."""

import argparse
import functools
import itertools
import math
import time
from typing import Any

from gymcore.envs.registration import make, make_vec
from gymcore.envs.registration.wrapping import apply_wrapper
from gymcore.error import Error
from gymcore.vector import CompiledVectorEnv, VectorEnv
from gymcore_tools.cli import common, wrapper_option
from gymcore_tools.cli.run import random_actions

_OPTIONS: dict[str, dict[str, Any]] = {"async": {"num_workers": "auto"}}
_DRAWN_ACTIONS, _ROUNDS = 2**20, 3


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a positive number, found {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    common.add_env(parser)
    count, add = common.integer_from(1), parser.add_argument
    add("--num-envs", type=count, default=64, metavar="N", help="envs in the batch (default 64)")
    add("--seconds", type=_seconds, default=1.5, help="time for each backend (default 1.5)")
    add("--mode", action="append", help="a backend to time (repeatable; default: the core's)")
    wrapper_option.add(parser)
    common.add_json(parser)


def rate(envs: VectorEnv, seconds: float) -> float:
    """Return the best of a few rounds, in env steps a second, with actions drawn beforehand."""
    count = min(max(_DRAWN_ACTIONS // envs.num_envs, 2), 200)
    batches = itertools.cycle(list(itertools.islice(random_actions(envs, 0), count)))
    envs.reset(seed=0)
    best = 0.0
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        for steps, actions in enumerate(batches, 1):
            envs.step(actions)
            if (taken := time.perf_counter() - start) >= seconds / _ROUNDS:
                best = max(best, steps * envs.num_envs / taken)
                break
    return best


def execute(arguments: argparse.Namespace) -> int:
    """Time the backends one after another, and print the report."""
    settings = common.env_settings(arguments)
    with make(arguments.id, **settings) as env:  # what is wrong with it is no backend's failing
        if arguments.wrapper:
            functools.reduce(apply_wrapper, arguments.wrapper, env).close()
            settings["wrappers"] = arguments.wrapper
    rows: list[dict[str, Any]] = []
    is_compiled = False
    for mode in arguments.mode or ("vector_entry_point", "compiled", "sync", "async"):
        if mode == "compiled" and is_compiled and not arguments.mode:
            continue  # it has been timed as the env's own batch
        options = _OPTIONS.get(mode, {})
        row = {"mode": mode, "vector_kwargs": options, "steps_per_second": None, "reason": None}
        try:
            with make_vec(arguments.id, arguments.num_envs, mode, options, **settings) as envs:
                is_compiled = isinstance(getattr(envs, "_batch", envs), CompiledVectorEnv)
                if envs.spec is not None and envs.spec.kwargs["vectorization_mode"] != mode:
                    row["reason"] = "it fell back to another"
                else:
                    row["steps_per_second"] = rate(envs, arguments.seconds)
        except Error as error:
            if arguments.mode:
                raise
            row["reason"] = common.reason_of(error)
        rows.append(row)
    best = max(rows, key=lambda row: row["steps_per_second"] or 0)
    if best["steps_per_second"] is None:
        raise Error(f"no backend can run {arguments.id}: {best['reason']}")
    if arguments.json:
        report = {"id": arguments.id, "num_envs": arguments.num_envs, "backends": rows}
        common.print_json(report | {"fastest": best["mode"]})
        return 0
    common.print_table(
        {
            row["mode"]: f"not available: {row['reason']}"
            if row["reason"]
            else f"{row['steps_per_second']:,.0f} steps a second"
            for row in rows
        }
    )
    call = [arguments.id, arguments.num_envs, best["mode"], *filter(None, [best["vector_kwargs"]])]
    parts = [*map(repr, call), *(f"{key}={value!r}" for key, value in settings.items())]
    print(f"\nThe fastest is make_vec({', '.join(parts)})")
    return 0
