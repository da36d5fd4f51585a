"""Imports point one way, and the public names are those that docs/architecture.md says."""

import ast
import graphlib
import inspect
import re
import tomllib

import pytest

from tests.support import surface
from tests.support.site import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")
TABLE = PAGE.partition("## Layers")[2].partition("## ")[0]
#: The packages of the wheel. Each may import those before it.
PACKAGES = ["gymcore", "gymcore_compiler", "gymcore_tools"]
ROWS = {
    f"gymcore.{name}": row
    for row, cell in enumerate(re.findall(r"^\| (`.*?) \|", TABLE, re.M))
    for name in re.findall(r"`(.*?)`", cell)
}
#: Each part of the compiler may import those of earlier rows.
COMPILER_ROWS = [
    ["errors", "ir"],
    ["listing"],
    ["runtime"],
    ["frontend.forms", "frontend.scopes", "frontend.values"],
    ["frontend.source"],
    ["frontend.inference"],
    ["frontend.long_loops", "frontend.program"],
    ["frontend.builder"],
    ["frontend.operations"],
    ["frontend.syntax"],
    ["library"],
    ["translation", "backend"],
    ["library_patches"],
    ["compilation"],
    ["batch", "loops"],
    ["plugin"],
]
COMPILER_PARTS = {part: row for row, parts in enumerate(COMPILER_ROWS) for part in parts}


def imports(path):
    """Yield each name that the file imports when it runs, inside functions too."""
    nodes = [ast.parse(path.read_text("utf-8"))]
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)


def row_of(name):
    return ROWS[max((each for each in ROWS if f"{name}.".startswith(f"{each}.")), key=len)]


def test_the_core_imports_only_from_earlier_rows():
    backwards = []
    for path in set(ROOT.glob("gymcore/**/*.py")) - {ROOT / "gymcore/__init__.py"}:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        own = (name for name in imports(path) if name.startswith("gymcore."))
        backwards += [(module, name) for name in own if row_of(name) > row_of(module)]
    assert sorted(backwards) == []


@pytest.mark.parametrize("package", PACKAGES)
def test_each_package_of_the_wheel_imports_only_earlier_ones(package):
    allowed, files = PACKAGES[: PACKAGES.index(package) + 1], list(ROOT.glob(f"{package}/**/*.py"))
    assert len(files) > 20
    used = {(path, name.partition(".")[0]) for path in files for name in imports(path)}
    ours = {each for each in used if re.fullmatch(r"gymcore\w*|gym|gymnasium|pettingzoo", each[1])}
    assert sorted(each for each in ours if each[1] not in allowed) == []


def test_plugins_import_only_what_they_require_and_only_the_bridge_imports_gymnasium():
    for path in ROOT.glob("plugins/*/gymcore_*/**/*.py"):
        package = next(part for part in path.relative_to(ROOT).parts if part.startswith("gymcore"))
        package = package.removesuffix("_plugin")  # the bridge's hooks, which load without it
        used = {name.partition(".")[0] for name in imports(path)}
        used -= {package, f"{package}_plugin"}
        project = ROOT.joinpath(*path.relative_to(ROOT).parts[:2], "pyproject.toml")
        required = " ".join(tomllib.loads(project.read_text("utf-8"))["project"]["dependencies"])
        used -= set(re.findall(r"gymcore_\w+", required.replace("-", "_")))
        if path.parent == ROOT / "plugins/multiagent/gymcore_multiagent/bridge":
            used -= {"pettingzoo", "gymcore_gymnasium"}  # both are in its extra
        assert "pettingzoo" not in used, path
        assert not any(name.startswith("gymcore_") for name in used), path
        assert package == "gymcore_gymnasium" or used.isdisjoint({"gymnasium", "gym"}), path


@pytest.fixture(scope="module")
def compiler_imports():
    """For each module of the compiler, the others that it imports."""
    folder = ROOT / "gymcore_compiler"
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in folder.rglob("*.py")
    }
    assert len(paths) > 50
    return {
        module: {
            name if name in paths else name.rpartition(".")[0]
            for name in imports(path)
            if name.startswith("gymcore_compiler")
        }
        for module, path in paths.items()
    }


def crossings(compiler_imports):
    """Yield each import from one part of the compiler of another, and the two parts."""

    def part_of(module):
        [part] = (x for x in COMPILER_PARTS if f"{module}.".startswith(f"gymcore_compiler.{x}."))
        return part

    for module, others in compiler_imports.items():
        for other in others:
            if part_of(module) != part_of(other):
                yield (module, other), part_of(module), part_of(other)


def test_the_compiler_imports_only_from_earlier_rows(compiler_imports):
    found, rows = list(crossings(compiler_imports)), COMPILER_PARTS
    assert {part for _, *parts in found for part in parts} == set(rows)
    assert [pair for pair, user, used in found if rows[used] >= rows[user]] == []


def test_the_back_end_knows_nothing_of_the_front_end(compiler_imports):
    used = {used for _, user, used in crossings(compiler_imports) if user == "backend"}
    assert {"ir"} <= used <= {"errors", "ir", "runtime"}


def test_no_modules_of_the_compiler_import_each_other(compiler_imports):
    graphlib.TopologicalSorter(compiler_imports).prepare()  # whose error lists a cycle


def files_that_import(package):
    files = (*ROOT.glob("gymcore*/**/*.py"), *ROOT.glob("plugins/*/gymcore_*/**/*.py"))
    return {
        path
        for path in files
        if package in {name.partition(".")[0] for name in imports(path)}
        or re.search(rf"""(require|import_module)\(["']{package}""", path.read_text("utf-8"))
    }


def test_only_the_back_end_imports_llvmlite_and_nothing_imports_numba():
    assert {path.parent for path in files_that_import("llvmlite")} == {
        ROOT / "gymcore_compiler/backend"
    }
    assert files_that_import("numba") == set()


def test_plugins_import_no_private_name():
    files = list(ROOT.glob("plugins/*/gymcore_*/**/*.py"))
    names = {name for path in files for name in imports(path) if name.startswith("gymcore.")}
    assert len(names) > 50
    assert [name for name in names if re.search(r"\._(?!_)", name)] == []


def core_names_in(path):
    """Yield the core's names that a file imports, or reaches through a module that it imports."""
    nodes, bound = list(ast.walk(ast.parse(path.read_text("utf-8")))), {"gymcore": "gymcore"}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            bound |= {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
        elif isinstance(node, ast.Import):
            bound |= {each.asname or each.name: each.name for each in node.names}
    used = set(bound.values())
    for node in nodes:
        if isinstance(node, ast.Attribute):
            head, _, rest = ast.unparse(node).partition(".")
            used.add(f"{bound.get(head)}.{rest}")
    for name in filter(re.compile(r"gymcore(\.\w+)+").fullmatch, used):
        holder = surface.find(name.rpartition(".")[0])
        if inspect.ismodule(holder) and not inspect.ismodule(surface.find(name)):
            yield name


def test_plugins_use_only_public_names():
    files = list(ROOT.glob("plugins/*/gymcore_*/**/*.py"))
    names = {name for path in files for name in core_names_in(path)}
    assert {"gymcore.hookimpl", "gymcore.vector.arguments.read_workers"} < names
    added = {name for name in names if surface.is_added(name) or "._" in name}
    assert sorted(added - {*surface.documented()}) == []


def test_the_docs_list_each_name_that_is_exported_beyond_gymnasiums():
    promised = [surface.find(name) for name in surface.documented()]
    assert surface.ABSENT not in promised
    added = {name: surface.find(name) for name in surface.exported() if surface.is_added(name)}
    assert "gymcore.error.WorkerError" in added
    unlisted = [name for name, thing in added.items() if thing not in promised]
    assert [name for name in unlisted if not inspect.ismodule(added[name])] == []


def test_promised_names_have_docstrings():
    things = {name: surface.find(name) for name in surface.documented()}
    defined = [n for n, x in things.items() if inspect.isclass(x) or inspect.isfunction(x)]
    assert len(defined) > 40
    assert [name for name in defined if not things[name].__doc__] == []


def test_no_documented_name_is_lost_or_changes_its_arguments():
    pinned = surface.pinned("public_names.txt")
    assert sorted({*pinned} - {*surface.additions()}) == []
    assert sorted({*surface.documented()} - {line.partition("(")[0] for line in pinned}) == []
