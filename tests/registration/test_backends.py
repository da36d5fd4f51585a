"""`make_vec` asks backends, which plugins provide."""

import pickle

import pytest

import gymcore as gym
from tests.support.examples import fences, running_examples

BACKEND = """
    import gymcore as gym
    asked = []

    def make_batch(request):
        asked.append((request.spec.name, request.mode))
        options = request.options
        request.spec.kwargs["spoilt"] = options.pop("autoreset_mode", None)
        if request.spec.name not in {serves!r}:
            raise gym.error.NeedsSingleEnvs("not mine")
        del request.spec.kwargs["spoilt"]
        return gym.vector.SyncVectorEnv([request.build_env] * request.num_envs)
"""


def install(site, name, serves=(), group="default_backends"):
    site.install(name, BACKEND.format(serves=serves), **{group: [name]})


def test_the_default_is_the_first_backend_that_serves(site):
    install(site, "zeta", ["Pendulum", "Acrobot"])
    install(site, "alpha", ["Acrobot"])
    install(site, "named", ["Pendulum", "Tiny"], "backends")
    site.install("good")
    site.run("""
        def mode(envs):
            return envs.spec.kwargs["vectorization_mode"]

        import zeta  # what has been loaded makes no difference
        assert mode(gym.make_vec("Acrobot-v1", 2)) == "alpha" and not zeta.asked
        envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("Pendulum-v1", 2, g=3))
        assert (mode(envs), envs.declined_backends) == ("zeta", {"alpha": "not mine"})
        assert gym.make_vec(envs.spec).get_attr("g") == (3, 3)
        assert zeta.asked == [("Pendulum", None), ("Pendulum", "zeta")]

        envs = gym.make_vec("good/Tiny-v0", 2, vector_kwargs={"autoreset_mode": "SameStep"})
        assert (mode(envs), envs.autoreset_mode.value) == ("sync", "SameStep")
        assert list(envs.declined_backends) == ["alpha", "zeta", "vector_entry_point"]
        assert "compilable" in envs.declined_backends["vector_entry_point"]
        loaded = [name for name in sys.modules if name.startswith(("named", "gymcore_compiler"))]
        assert sorted(loaded) == ["gymcore_compiler", "gymcore_compiler.plugin"]

        assert mode(gym.make_vec("good/Tiny-v0", 2, "named")) == "named"
        with raises(gym.error.NeedsSingleEnvs, "not mine"):
            gym.make_vec("CartPole-v1", 2, "alpha")
        zeta.asked.clear()
        with raises(gym.error.NeedsSingleEnvs, "compilable"):
            gym.make_vec("good/Tiny-v0", 2, "vector_entry_point")
        envs = gym.make_vec("Pendulum-v1", 2, wrappers=["ClipAction"])
        assert mode(envs) == "sync" and "wrappers run on the sync" in envs.declined_backends["zeta"]
        assert not zeta.asked
    """)
    shown = site.python("-m", "gymcore", "info", "Pendulum-v1").stdout
    assert "zeta" in shown
    assert "not mine" in shown


def test_a_default_that_is_out_of_order_is_skipped_with_a_warning(site):
    site.install("good")
    site.install("broken", "raise RuntimeError('no licence')", default_backends=["broken"])
    lacking = "import gymcore\ndef make_batch(r): raise gymcore.error.DependencyNotInstalled('GPU')"
    site.install("lacking", lacking, default_backends=["lacking"])
    site.install("short", "def build(*_): pass", default_backends={"short": "short:build"})
    site.install("buggy", "def make_batch(request): 1 / 0", default_backends=["buggy"])
    for name in ("one", "two"):
        site.install(name, BACKEND.format(serves=["Tiny"]), default_backends=["same"])
    site.run("""
        import os
        names = {"broken", "lacking", "short", "buggy", "one", "two"}

        def only(*kept):
            os.environ["GYMCORE_DISABLE_PLUGINS"] = ",".join(f"{x}-dist" for x in names - {*kept})

        for kept, name, cause in [
            (["broken"], "broken", "no licence"),
            (["lacking"], "lacking", "GPU"),
            (["short"], "short", "must be a module"),
            (["one", "two"], "same", "each claim"),
        ]:
            only(*kept)
            with warns("sync", cause):
                batches = [gym.make_vec("good/Tiny-v0", 2) for _ in range(2)]
            assert cause in batches[1].declined_backends[name]
            with raises(gym.error.Error, cause):
                gym.make_vec("good/Tiny-v0", 2, name)
        only("buggy")
        with raises(ZeroDivisionError):
            gym.make_vec("good/Tiny-v0", 2)
    """)


def test_a_backend_that_ignores_the_render_mode_does_not_serve(site):
    source = """
        import gymcore as gym
        built = []

        def make_batch(request):
            request.kwargs.pop("render_mode", None)
            request.spec.kwargs.pop("render_mode", None)
            built.append(gym.vector.SyncVectorEnv([request.build_env]))
            return built[-1]
    """
    site.install("blind", source, default_backends=["blind"])
    site.run("""
        import blind
        envs = gym.make_vec("FrozenLake-v1", render_mode="ansi")
        assert envs.render_mode == "ansi" and blind.built[0].closed
        assert "ignores render_mode='ansi'" in envs.declined_backends["blind"]
        with raises(gym.error.NeedsSingleEnvs, "ignores render_mode"):
            gym.make_vec("FrozenLake-v1", 1, "blind", render_mode="ansi")

        def forgetful(render_mode=None):  # on the sync backend, too, it has no mode
            return gym.make("FrozenLake-v1").unwrapped

        envs = gym.make_vec(gym.EnvSpec("Forgetful-v0", forgetful), 1, "blind", render_mode="ansi")
        assert envs.render_mode is None and not envs.closed
    """)
    assert "default_backends  blind" in site.python("-m", "gymcore", "plugins").stdout


def test_a_patch_from_before_the_compiler_was_loaded_is_noticed(site):
    site.run("""
        import functools
        from gymcore.dynamics import DynamicsEnv
        step = DynamicsEnv.step
        DynamicsEnv.step = functools.wraps(step)(lambda env, action: step(env, 0))
        envs = gym.make_vec("CartPole-v1", 2)
        assert "overrides step()" in envs.declined_backends["vector_entry_point"]
        DynamicsEnv.step = step
        assert gym.make_vec("CartPole-v1", 2).declined_backends == {}
    """)


def test_the_contract_refuses_a_default_that_starts_processes(site):
    source = """
        import gymcore
        def make_batch(request):
            return gymcore.vector.AsyncVectorEnv([request.build_env], **request.options)
    """
    site.install("forks", source, default_backends=["forks"])
    site.run("""
        from gymcore.testing import BackendContract
        contract = BackendContract()
        contract.env_id, contract.backend = "CartPole-v1", gym.vector.AsyncVectorEnv
        contract.setup_method()
        with raises(AssertionError, "default", "process"):
            contract.test_closes_twice()
        contract.teardown_method()
    """)


def test_arguments_of_make_vec_are_shared_and_those_of_the_spec_are_copied():
    class Keeps(gym.Wrapper):
        def __init__(self, given, stored):
            super().__init__(gym.make("CartPole-v1").unwrapped)
            self.given, self.stored = given, stored

    given, spec = [1], gym.EnvSpec("Keeps-v0", Keeps, kwargs={"given": None, "stored": [2]})
    envs = gym.make_vec(spec, 2, given=given)
    assert [each is given for each in envs.get_attr("given")] == [True, True]
    first, second = envs.get_attr("stored")
    assert first == second == [2]
    assert first is not second


def test_the_reasons_survive_pickling_and_are_no_part_of_a_snapshot():
    envs, named = (
        gym.make_vec("Taxi-v4", 2, x, wrappers=["FlattenObservation"]) for x in (None, "sync")
    )
    envs.reset(seed=0)
    gym.restore(named, gym.snapshot(envs))
    assert named.declined_backends == {}
    assert pickle.loads(pickle.dumps(envs)).declined_backends == envs.declined_backends != {}


@pytest.mark.exhaustive
def test_the_example_installs_and_passes_the_contract(site, tmp_path):
    project = tmp_path / "project"
    (project / "cliffs").mkdir(parents=True)
    [toml] = [body for opening, body in fences("docs/backends.md") if opening == "```toml"]
    (project / "pyproject.toml").write_text(toml)
    with running_examples("docs/backends.md", __file__) as files:
        for code in files:
            (project / code.splitlines()[0].removeprefix("# ")).write_text(code)
        options = "--quiet", "--no-deps", "--no-build-isolation", "--target", str(site.folder)
        done = site.python("-m", "pip", "install", *options, str(project))
        assert done.returncode == 0, done.stderr
        test = site.write("test_tables.py", (project / "test_tables.py").read_text())
        done = site.python("-m", "pytest", "-Werror", "-q", str(test))
        assert done.returncode == 0, done.stdout
        site.run("""
            gym.make_vec("CliffWalking-v1", 2, "sync")
            assert "cliffs" not in sys.modules
            gym.make_vec("LunarLander-v3", 1)
            assert "cliffs" in sys.modules and "cliffs.batch" not in sys.modules
            assert type(gym.make_vec("CliffWalking-v1", 2, "tables")).__name__ == "TableBatch"
        """)
