"""Finding a model file, and compiling it."""

import functools
import importlib.metadata
import os
import sys
import threading
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from gymcore import logger
from gymcore.error import DependencyNotInstalled, InvalidType, InvalidValue
from gymcore_mujoco.engine import mujoco

_ASSETS = "envs/mujoco/assets"
_compiling = threading.Lock()  # the engine has one warning handler for the whole process


def _real_gymnasium() -> ModuleSpec | None:
    path = [entry for entry in sys.path if not os.path.isfile(os.path.join(entry, "gymnasium.py"))]
    specs = (finder.find_spec("gymnasium", path) for finder in sys.meta_path)
    return next(filter(None, specs), None)


@functools.cache
def standard_folder() -> Path | None:
    """Return the folder of the standard models, without importing the package that has them."""
    try:
        package = Path(str(importlib.metadata.distribution("gymnasium").locate_file("gymnasium")))
    except importlib.metadata.PackageNotFoundError:
        return None
    # The finder is asked directly, since `sys.modules` may hold the stand-in.
    if not package.is_dir() and (found := _real_gymnasium()) and found.origin:
        package = Path(found.origin).parent  # an editable install's files are in its checkout
    return package / _ASSETS if (package / _ASSETS).is_dir() else None


def beside_standard_models(file: str) -> str:
    """Return a `__file__` for a module, from which `assets/` leads to the standard models.

    Gymnasium-Robotics finds the ant's model that way. No such file exists, so `inspect` asks the
    module's loader, and shows the real source.
    """
    folder = standard_folder()
    return file if folder is None else str(folder.with_name(f"gymcore_{os.path.basename(file)}"))


def expand_model_path(model_path: str | os.PathLike[str]) -> str:
    """Return a model file's full path. Without `./`, the standard models' folder comes first."""
    if not isinstance(model_path, str | os.PathLike):
        raise InvalidType(f"the model file: expected a path, found {model_path!r}")
    candidates = [os.path.abspath(os.path.expanduser(model_path))]
    may_be_standard = isinstance(model_path, str) and not (
        os.path.isabs(model_path) or model_path.startswith((".", "~"))
    )
    if may_be_standard and (folder := standard_folder()):
        candidates.insert(0, str(folder / model_path))
    for path in candidates:
        if os.path.isfile(path):
            return path
    if may_be_standard and len(candidates) == 1 and not os.path.dirname(model_path):
        standard_folder.cache_clear()
        raise DependencyNotInstalled(
            f"there is no file {candidates[0]}, and the standard models are missing. They come "
            'with another distribution: pip install "gymnasium>=1.0,<2"'
        )
    raise FileNotFoundError(f"the model file {model_path!r} is not at {' or '.join(candidates)}")


def compile_model(path: str) -> Any:
    """Return the `MjModel` of a file. The compiler's warnings become Python's, once for a file."""
    messages: list[str] = []
    with _compiling:
        handler = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(messages.append)
        try:
            model = mujoco.MjModel.from_xml_path(path)
        except ValueError as cause:
            raise InvalidValue(f"the model file {path} does not compile: {cause}") from cause
        finally:
            mujoco.set_mju_user_warning(handler)
    for message in messages:
        # The standard HalfCheetah uses a deprecated attribute, which its users cannot mend.
        if "settotalmass" not in message or Path(path).parent != standard_folder():
            _warn_once(f"{path}: {message}")
    return model


@functools.cache
def _warn_once(message: str) -> None:
    logger.warn(message)
