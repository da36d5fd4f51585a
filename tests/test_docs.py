import ast
import inspect
import pkgutil
import re
import shlex
import tomllib

import pytest

import gymcore as gym
from gymcore.cli import main
from gymcore.testing import Conformance
from tests.support.examples import DEFAULT_TEST, PAGES, examples, fences, running_examples
from tests.support.site import ROOT

README = (ROOT / "README.md").read_text("utf-8")


@pytest.mark.exhaustive
@pytest.mark.parametrize("page", [page for page in PAGES if DEFAULT_TEST in examples(page)])
def test_the_examples_run(site, page):
    with running_examples(page, __file__) as blocks:
        script = "\n".join(blocks)
        # Ray may start only inside a network namespace, which this test does not make.
        assert not re.search(r"""["']ray["']|(from|import) ray\b""", script)
        done = site.python("-Werror", str(site.write("page.py", script)))
        assert done.returncode == 0, done.stderr


def test_no_example_hides_in_another_kind_of_fence():
    for page in PAGES:
        for opening, body in fences(page):
            assert re.fullmatch(r"```(python|sh|toml|text|json|yaml)", opening), (page, opening)
            if opening != "```python":
                assert not re.search(r"^(import \w|from \S+ import |>>> )", body, re.M), page


def test_the_test_that_an_example_names_runs_it():
    claims = {(page, test) for page in PAGES for test in examples(page) if test != DEFAULT_TEST}
    assert ("docs/gymnasium.md", "plugins/gymnasium/tests/test_other_versions.py") in claims
    for page, test in claims:
        assert re.fullmatch(r"(plugins/\w+/)?tests/(\w+/)*test_\w+\.py", test), (page, test)
        functions = [
            ast.unparse(node)
            for node in ast.parse((ROOT / test).read_text("utf-8")).body
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
        ]
        runners = [each for each in functions if "with running_examples(" in each]
        assert any(repr(page) in each for each in runners), f"{test} does not run {page}"


def test_an_example_that_stops_early_is_noticed(site):
    with (
        pytest.raises(AssertionError, match="did not run to its end"),
        running_examples("docs/registry.md", __file__) as blocks,
    ):
        site.python("-c", "raise SystemExit\n".join(blocks))


def test_links_lead_somewhere():
    for page in map(ROOT.joinpath, PAGES):
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page} links to {target}"


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in README] == []


def read(page):
    return (ROOT / "docs" / f"{page}.md").read_text("utf-8")


def unmentioned(names, text):
    assert names
    return [each for each in names if not re.search(rf"(?<![\w-]){re.escape(each)}(?!\w)", text)]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "family", ["classic-control", "toy-text", "box2d", "mujoco", "atari", "safety", "minigrid"]
)
def test_a_familys_page_has_each_env_and_argument(family):
    package = f"gymcore_{family.replace('-', '_')}."
    specs = [spec for spec in gym.registry.values() if str(spec.entry_point).startswith(package)]
    names = {"ALE/Pong-v5"} if family == "atari" else {spec.name for spec in specs}
    for entry_point in {spec.entry_point for spec in specs}:
        parameters = inspect.signature(pkgutil.resolve_name(entry_point)).parameters.values()
        names |= {each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD}
    assert unmentioned(sorted(names - {"render_mode"}), read(family)) == []


def test_the_reference_tables_are_complete():
    wrappers = {*gym.wrappers.__all__, *gym.wrappers.vector.__all__} - {"vector"}
    assert unmentioned(sorted(wrappers), read("wrappers")) == []
    options = list(inspect.signature(gym.vector.AsyncVectorEnv.__init__).parameters)[2:]
    assert unmentioned(options, read("workers")) == []
    checks = [each.removeprefix("test_") for each in vars(Conformance) if each.startswith("test_")]
    assert re.findall(r"^\| `(\w+)` \|", read("write-a-plugin"), re.M) == checks
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    folders = [each.name for each in ROOT.glob("plugins/*")]
    listed = re.findall(r"^\| `(\w+)` \|", README, re.M)
    assert sorted(listed) == sorted([*project["optional-dependencies"], *folders])
    examples = [each.name for each in ROOT.glob("examples/[!_.]*")]
    assert unmentioned(examples, read("getting-started")) == []
    for name in re.findall(r"^\| `(gymcore\.\w+\.[\w.]+)` \|", read("plugins"), re.M):
        assert callable(pkgutil.resolve_name(name))


def test_the_command_line_page_has_each_command_and_option(capsys):
    assert main([]) == 0
    commands = re.findall(r"^    (\w+) ", capsys.readouterr().out, re.M)
    for command in commands:
        with pytest.raises(SystemExit):
            main([command, "--help"])
    options = set(re.findall(r"--[\w-]+", capsys.readouterr().out)) - {"--help"}
    assert unmentioned([*(f"gymcore {each}" for each in commands), *options], read("cli")) == []


@pytest.mark.parametrize(
    ("row", "build"),
    [
        ("Envs in a compiled batch", lambda count: gym.make_vec("CartPole-v1", count)),
        ("Envs in any other batch", lambda count: gym.make_vec("CartPole-v1", count, "sync")),
        ("Characters in an id", lambda count: gym.make("a" * count)),
    ],
)
def test_the_limits_are_as_stated(row, build):
    limit = re.search(rf"^\| {row} \| ([\d,]+) \|", read("limits"), re.M)[1]
    with pytest.raises(ValueError, match=f"at most {limit}"):
        build(int(limit.replace(",", "")) + 1)


def shell_commands():
    """Return the pages' `gymcore` commands that open no window and write no gallery."""
    pages = set(PAGES) - {"docs/write-a-plugin.md"}  # tests/authors/test_scaffold.py runs its own
    blocks = [body for page in pages for opening, body in fences(page) if opening == "```sh"]
    found = re.findall(r"^(?:python -m )?gymcore (.*)", "".join(blocks), re.M)
    return sorted({each for each in found if not re.search("^play|--render|--html", each)})


@pytest.mark.heavy
@pytest.mark.parametrize("command", shell_commands())
def test_the_commands_run(site, command):
    done = site.python("-m", "gymcore", *shlex.split(command, comments=True))
    assert done.returncode == 0, done.stderr
    assert done.stdout
