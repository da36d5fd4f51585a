"""Write a small plugin, with an env, a wrapper and tests, into a new folder."""

import argparse
import importlib.util
import keyword
import re
import shutil
import sys
from pathlib import Path

from gymcore import logger
from gymcore._internal.checks import describe
from gymcore.error import InvalidValue
from gymcore_tools.cli import common

_TEMPLATES = Path(__file__).parent / "templates"
_PLACEHOLDER = "myproject"
_LEGAL = re.compile(r"[A-Za-z]([A-Za-z0-9_]{0,38}[A-Za-z0-9])?")
# A plugin of such a name would replace a package that gymcore, or its own tests, cannot do without.
_NEEDED = (
    "gymcore numpy llvmlite platformdirs pluggy packaging cloudpickle tqdm importlib_metadata zipp"
)
_TAKEN = {*_NEEDED.split(), "pip", "hatchling", "pytest", "test", "tests", "gym", "gymnasium"}
_TAKEN |= {"gymcore_compiler", "gymcore_tools", "platformdirs"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("name", metavar="NAME", help="the folder, the package and the namespace")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--dynamics", action="store_true", help="write the env as dynamics, not as a class")
    add(
        "--plain",
        action="store_true",
        help="write a class that is not compiled, and needs no llvmlite",
    )
    common.add_json(parser)


def check_name(name: str) -> None:
    """Refuse a name that cannot be a namespace, a package and a distribution all at once."""
    if not _LEGAL.fullmatch(name):
        guess = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        raise InvalidValue(
            "NAME: expected up to 40 letters, digits and underscores, with a letter first and no "
            f"underscore last, found {describe(name)}."
            + (f" Try {guess!r}." if _LEGAL.fullmatch(guess) else "")
        )
    if keyword.iskeyword(name):
        raise InvalidValue(f"NAME: {name!r} is a Python keyword, so it could not be imported")
    if name in sys.stdlib_module_names or name.lower() in _TAKEN:
        raise InvalidValue(f"NAME: {name!r} is taken by a package that the plugin would hide")


def execute(arguments: argparse.Namespace) -> int:
    """Write the project, and print what to do next."""
    name, folder = arguments.name, Path(arguments.name)
    check_name(name)
    package = f"src/{name}"
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{package}/__init__.py": "plugin.py",
        f"{package}/simple.py": "dynamics.py" if arguments.dynamics else "class.py",
        f"{package}/wrappers.py": "wrappers.py",
        f"tests/test_{name}.py": "tests.py",
    }
    is_installed = importlib.util.find_spec(name) is not None
    try:
        folder.mkdir()
    except FileExistsError:
        raise InvalidValue(f"./{name} exists, and is left as it is: choose another name") from None
    try:
        for path, template in templates.items():
            text = (_TEMPLATES / f"{template}.txt").read_text("utf-8").replace(_PLACEHOLDER, name)
            if arguments.plain:
                text = re.sub(r"(?<=gymcore)\[compiled]|@gymcore\.compilable.*\n", "", text)
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, "utf-8")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if is_installed:
        logger.warn(f"a module called {name} is installed already, and would clash with this one")
    if arguments.json:
        files, env_id = list(templates), f"{name}/SimpleEnv-v1"
        common.print_json({"folder": str(folder.resolve()), "files": files, "id": env_id})
    else:
        print(*(f"wrote {folder / path}" for path in templates), sep="\n")
        print(f"\nNext:\n  pip install -e ./{name}\n  gymcore check {name}")
    return 0
