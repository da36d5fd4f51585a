"""What the stand-ins leave as it was in the programs that a script starts."""

import os
import venv

import pytest

STAND_INS = [
    ("gymcore", "gymnasium"),
    ("gymcore_legacy", "gymnasium"),
    ("gymcore_legacy", "gym"),
]


@pytest.mark.parametrize("package", ["gymcore", "gymcore_legacy"])
@pytest.mark.parametrize("entries", [["", "extra"], ["extra", ""], ["", ""], ["extra"], []])
def test_every_entry_of_the_path_is_kept(site, package, entries):
    script = f"import os, {package}.as_gymnasium; print(os.environ['PYTHONPATH'])"
    done = site.python("-c", script, PYTHONPATH=os.pathsep.join(entries))
    assert done.stdout.strip().split(os.pathsep)[1:] == entries, done.stderr


@pytest.mark.parametrize(("package", "library"), STAND_INS)
def test_another_python_keeps_its_library_beside_a_folder_of_our_name(site, package, library):
    other = site.folder / "other"
    venv.create(other, symlinks=os.name != "nt")
    (next(other.rglob("site-packages")) / f"{library}.py").write_text("OWN = True\n")
    site.write(f"above/{package}/README.md", "")
    site.write(f"named/{package}.py", "")
    site.write(f"clone/{package}/__init__.py", "import a_dependency_that_is_missing")
    site.write(f"clone/{package}/as_gymnasium.py", "")
    python = other / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    script = f"""
import subprocess, {package}.as_gymnasium
for folder in "above", "named", "clone":
    command = [{str(python)!r}, "-c", "import {library}; assert {library}.OWN"]
    subprocess.run(command, cwd="site/" + folder, check=True)
"""
    done = site.python("-c", script, PYTHONPATH="")
    assert done.returncode == 0, done.stderr
