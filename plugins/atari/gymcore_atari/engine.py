"""ale-py's compiled emulator and its ROMs, without its Python package.

`import ale_py` would import Gymnasium wherever that is installed, and change the warning filters.
"""

import importlib
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from gymcore.error import DependencyNotInstalled
from gymcore_atari import stand_in

__all__ = ["ALEInterface", "ALEState", "Action", "LoggerMode", "find_rom"]

_EXTENSION = "ale_py._ale_py"
_ADVICE = "pip install --force-reinstall --no-deps ale-py==0.12.1"


def _package_folder() -> Path:
    package = find_spec("ale_py")
    if package is None or package.origin is None:
        raise ImportError("it is not installed")
    return Path(package.origin).parent


def _load_extension(folder: Path) -> ModuleType:
    if "ale_py" in sys.modules or _EXTENSION in sys.modules:
        return importlib.import_module(_EXTENSION)
    spec = PathFinder.find_spec(_EXTENSION, [str(folder)])
    if spec is None or spec.loader is None:
        raise ImportError(f"{folder} holds no emulator for this Python")
    if sys.platform == "win32":
        # What the package's `__init__` does. Its wheel has the C++ runtime in a folder beside it.
        for libraries in filter(Path.is_dir, (folder, folder.with_name("ale_py.libs"))):
            os.add_dll_directory(str(libraries))
    extension = module_from_spec(spec)
    spec.loader.exec_module(extension)
    # Under its own name, a later `import ale_py` shares it. It cannot be loaded twice.
    return sys.modules.setdefault(_EXTENSION, extension)


try:
    _folder = _package_folder()
    _extension = _load_extension(_folder)
except (ImportError, OSError) as cause:
    raise DependencyNotInstalled(f"Atari games need ale-py ({cause}): {_ADVICE}") from cause

if TYPE_CHECKING:
    from ale_py import Action, ALEInterface, ALEState, LoggerMode
else:
    Action, LoggerMode = _extension.Action, _extension.LoggerMode
    ALEInterface, ALEState = _extension.ALEInterface, _extension.ALEState


def find_rom(game: str) -> Path:
    """Return the game's ROM file, checked, because the emulator ends the process on a bad one."""
    chosen = os.environ.get("ALE_ROMS_DIR")
    rom = Path(stand_in.chosen_rom(game) or Path(chosen or _folder / "roms", f"{game}.bin"))
    advice = "put it there, or unset ALE_ROMS_DIR" if chosen else _ADVICE
    if not (rom.is_file() and os.access(rom, os.R_OK)):
        raise DependencyNotInstalled(f"the ROM {rom} is missing or unreadable: {advice}")
    if ALEInterface.isSupportedROM(rom) != game:
        raise DependencyNotInstalled(f"{rom} is not the ROM of {game} that ale-py knows: {advice}")
    return rom
