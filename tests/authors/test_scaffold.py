"""`gymcore new`, the page that walks through it, and the wrapper-only example."""

import json
import re
import shutil
import subprocess
import sys
import venv

import pytest

from gymcore.cli import main
from tests.support.examples import fences, running_examples
from tests.support.site import ROOT


def pip_install(site, project):
    options = "--quiet", "--no-deps", "--no-build-isolation", "--target", str(site.folder)
    done = site.python("-m", "pip", "install", *options, str(project))
    assert done.returncode == 0, done.stderr


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.exhaustive
def test_the_scaffolds_are_clean_pass_their_tests_and_agree(site, here):
    for name, flags in (("quick", []), ("scalar", ["--dynamics"]), ("Plain_2", ["--plain"])):
        assert main(["new", name, *flags]) == 0
        pip_install(site, here / name)
        for command in (
            ("pytest", "-Werror", name),
            ("ruff", "check", "--isolated", "--line-length=100", "--select=E,F,B,UP", name),
            ("ruff", "format", "--isolated", "--line-length=100", "--check", f"{name}/src"),
        ):
            done = site.python("-m", *command)
            assert done.returncode == 0, done.stdout
    site.run(
        """
        from tests.support.compare import assert_same_run
        names = "quick", "scalar", "Plain_2"
        quick, scalar, plain = (gym.make_vec(f"{name}/SimpleEnv-v1", 3) for name in names)
        assert type(quick) is type(scalar) is gym.vector.CompiledVectorEnv
        assert not hasattr(gym.make("quick/SimpleEnv-v1").unwrapped, "dynamics")
        assert isinstance(plain, gym.vector.SyncVectorEnv)
        assert_same_run(quick, plain, 120)
        assert_same_run(scalar, plain, 120)
        """
    )
    readme = (here / "quick/README.md").read_text("utf-8")
    [example] = re.findall(r"```python\n(.*?)```", readme, re.S)
    site.run(example)


@pytest.mark.parametrize(
    "name",
    [
        "",
        "my-project",
        "2d",
        "a/b",
        "..",
        "../up",
        "x_",
        "é",
        "a\n",
        'a"b',
        "class",
        "json",
        "NumPy",
        "a" * 41,
    ],
)
def test_a_bad_name_is_refused(here, capsys, name):
    assert main(["new", name]) == 1
    assert "NAME" in capsys.readouterr().err
    assert list(here.iterdir()) == []


@pytest.mark.smoke
def test_nothing_is_overwritten(here, capsys):
    assert main(["new", "mine", "--json"]) == 0
    files = json.loads(capsys.readouterr().out)["files"]
    assert all((here / "mine" / each).is_file() for each in files)
    (here / "mine/README.md").write_text("edited")
    assert main(["new", "mine"]) == 1
    assert (here / "mine/README.md").read_text("utf-8") == "edited"


@pytest.mark.posix
def test_a_dangling_link_is_not_followed(here):
    (here / "link").symlink_to("nowhere")
    assert main(["new", "link"]) == 1
    assert not (here / "nowhere").exists()


@pytest.mark.exhaustive
def test_the_wrapper_only_example(site):
    example = ROOT / "examples/wrapper_plugin"
    pip_install(site, example)
    with running_examples("examples/wrapper_plugin/README.md", __file__) as [code]:
        assert site.python("-Werror", str(site.write("use.py", code))).returncode == 0
    assert site.python("-m", "gymcore", "check", "noisy").returncode == 0
    site.run(
        """
        assert "wrappers: noisy/Sensors" in gym.pprint_registry(disable_print=True)
        assert "noisy.sensors" not in sys.modules
        env = gym.wrap(gym.make("CartPole-v1"), "noisy/Sensors")
        expected = env.reset(seed=1)[0].tolist()
        assert expected != gym.make("CartPole-v1").reset(seed=1)[0].tolist()
        assert expected == gym.make(env.spec).reset(seed=1)[0].tolist()
        options = {"context": "spawn", "num_workers": 1}
        with gym.make_vec("CartPole-v1", 2, "async", options, ["noisy/Sensors"]) as envs:
            assert expected == envs.reset(seed=0)[0][1].tolist()
        """
    )


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_from_wheels_to_a_plugin_and_back_in_a_new_environment(tmp_path, monkeypatch):
    def run(command, fails=False):
        words = command.split() if isinstance(command, str) else command
        program = tmp_path / "venv/bin" / words[0]
        done = subprocess.run(
            [program if program.exists() else words[0], *words[1:]], capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def ids():
        return [row["id"] for row in json.loads(run("gymcore list --json"))["envs"]]

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each run would compile NumPy
    shutil.copytree(ROOT, "repo", ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    run([sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "./repo"])
    venv.create("venv", with_pip=True)
    run(["pip", "install", "--no-compile", *map(str, tmp_path.glob("*.whl"))])
    assert ids() == []
    assert "gymcore-classic-control" in run("gymcore run CartPole-v1", fails=True)

    with running_examples("docs/write-a-plugin.md", __file__) as files:
        for opening, block in fences("docs/write-a-plugin.md"):
            if opening == "```python":
                code = files.pop(0)
                (tmp_path / code.splitlines()[0].removeprefix("# ")).write_text(code)
            for command in block.splitlines() if opening == "```sh" else ():
                run(command)
        wheels = map(str, tmp_path.glob("dist/*"))
        run(["pip", "install", "--force-reinstall", "--no-deps", *wheels])
        run("pip install pytest")
        run("pytest gridworld")
        shutil.rmtree("gridworld")
        assert ids() == ["gridworld/Grid-v0", "gridworld/SimpleEnv-v1"]
        assert "CompiledVectorEnv" in run("gymcore run gridworld/Grid-v0 --num-envs 8")
        run(["python", "-c", "import gymcore; gymcore.make('gridworld/SimpleEnv-v1').reset()"])
    run("pip uninstall -y gridworld gymcore")

    run("git init -q repo")
    run("git -C repo add .")
    run("git -C repo -c user.name=test -c user.email=test@localhost commit -qm all")
    url = f"git+{(tmp_path / 'repo').as_uri()}"
    run(["pip", "install", url, f"{url}#subdirectory=plugins/classic_control"])
    assert "CartPole-v1" in ids()
    assert not any(each.startswith("gridworld") for each in ids())
    assert "gridworld" in run("gymcore info gridworld/Grid-v0", fails=True)
