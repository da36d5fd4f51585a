"""Show an env's plugin, spaces, arguments and limits."""

import argparse
import inspect
from pathlib import Path
from typing import Any

from gymcore._internal.rewards import reward_space_of
from gymcore.discovery import index
from gymcore.dynamics import DynamicsEnv
from gymcore.envs.registration import EnvSpec, make, make_vec, plugins, registry
from gymcore.envs.registration.making import load_creator, own_spec
from gymcore.error import Error
from gymcore_compiler.batch.eligibility import is_dynamics
from gymcore_tools.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    common.add_env(parser)
    common.add_json(parser)
    parser.add_argument(
        "--code",
        nargs="?",
        const="instructions",
        choices=("instructions", "assembly"),
        help="show the compiled batch instead: its instructions under the env's lines, or assembly",
    )


def execute(arguments: argparse.Namespace) -> int:
    """Build the env and print what it says about itself."""
    spec, settings = own_spec(arguments.id), dict(arguments.set)
    if arguments.code:
        print(_code(spec, settings, arguments.code == "assembly"))
        return 0
    claim = plugins.claim_for(spec.namespace, spec.name)
    source = None if spec.id in registry._own else index.owner(*claim)
    with make(spec, **settings) as env:
        built, inner = env.spec or spec, env.unwrapped
        obstacle, calls = _try_compiling(spec, settings)
        obstacle = None if is_dynamics(inner) else obstacle
        batch, declined = _default_batch(spec, settings)
        details: dict[str, Any] = {
            "id": spec.id,
            "summary": (type(inner).__doc__ or "").strip().partition("\n")[0] or None,
            "plugin": None if source is None else str(source.plugin),
            "entry_point": spec.entry_point,
            "observation_space": env.observation_space,
            "action_space": env.action_space,
            "reward_space": reward_space_of(env),
            "max_episode_steps": built.max_episode_steps,
            "reward_threshold": spec.reward_threshold,
            "render_modes": list(env.metadata.get("render_modes", ())),
            "default_batch": batch,
            "declined": declined,
            "compiles": obstacle is None,
            "why_not": obstacle,
            "calls_python": calls,
            "arguments": _defaults(load_creator(spec)) | built.kwargs,
            "parameters": _scalars(inner.parameters) if isinstance(inner, DynamicsEnv) else {},
        }
    if arguments.json:
        spaces = (key for key in details if key.endswith("_space") and details[key] is not None)
        details |= {key: str(details[key]) for key in spaces}
        common.print_json(details)
    else:
        details["declined"] = "; ".join(f"{name}: {why}" for name, why in declined.items()) or None
        shown = {key: value for key, value in details.items() if value not in (None, [], {})}
        common.print_table({key.replace("_", " "): _text(value) for key, value in shown.items()})
    return 0


def _code(spec: EnvSpec, settings: dict[str, Any], as_assembly: bool) -> str:
    with make_vec(spec, 1, "compiled", **settings) as envs:
        batch: Any = envs.unwrapped
        return str(batch._envs.job.listing(as_assembly))


def _default_batch(spec: EnvSpec, settings: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """Return the backend that `make_vec` chooses, and the reasons of those that it asks first."""
    try:
        with make_vec(spec, **settings) as envs:
            mode = envs.spec.kwargs["vectorization_mode"] if envs.spec else ""
            if mode == "vector_entry_point":
                mode = getattr(type(envs.unwrapped), "_backend_name", "the plugin's own")
            return mode, envs.declined_backends
    except Error as error:
        return f"none, as {common.reason_of(error)}", {}


def _try_compiling(spec: EnvSpec, settings: dict[str, Any]) -> tuple[str | None, list[str]]:
    """Return why the env does not compile, or else the calls that it leaves to Python."""
    try:
        with make_vec(spec, 1, "compiled", **settings) as envs:
            batch: Any = envs.unwrapped
            calls = batch._envs.job.python_calls()
    except Error as error:
        return common.reason_of(error), []
    named = (
        call.name + (f" ({Path(line.file).name}:{line.number})" if line else "")
        for call, line in calls
        if call.reason
    )
    return None, list(dict.fromkeys(named))


def _defaults(creator: Any) -> dict[str, Any]:
    parameters = inspect.signature(creator).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _scalars(record: Any) -> dict[str, Any]:
    return {
        name: value for name, value in vars(record).items() if isinstance(value, float | int | str)
    }


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{key}={part!r}" for key, part in value.items())
    return ", ".join(value) if isinstance(value, list) else str(value)
