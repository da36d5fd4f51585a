"""Each test lays out real distributions and looks at them from a new process."""

import textwrap

import pytest

from tests.support.site import ENV_MODULE, listing

HEALTHY = """
    assert gym.make("CartPole-v1").reset(seed=0)[0].shape == (4,)
    assert gym.make("good/Tiny-v0").reset()[0] == 0
"""
REGISTERS = "import gymcore\ngymcore.register('{0}/Tiny-v0', '{0}.envs:Tiny')\n"


def test_only_the_owner_is_imported_and_only_when_used(site):
    site.install("alpha")
    site.install("beta", listing("beta", "Beta-v0"), envs=["Beta"])
    site.install("resolver", "", resolvers=["any"], backends=["far"])
    site.run("""
        def imported(*names):
            return [name for name in names if name in sys.modules]

        heavy = "llvmlite", "pygame", "gymnasium", "tqdm", "resolver", "gymcore_toy_text"
        assert not imported("importlib_metadata", "packaging", "gymcore_classic_control", *heavy)
        names = {plugin.name: plugin for plugin in gym.installed_plugins()}
        assert names["beta-dist"].claims == (("gymcore.envs", "Beta", "beta"),)
        gym.make("CartPole-v1").reset()
        with raises(gym.error.NameNotFound):
            gym.wrap(gym.make("CartPole-v1"), "Nothing")
        assert not imported("alpha", "beta", "gymcore_classic_control.acrobot", *heavy)
        gym.make("alpha/Tiny-v0")
        assert imported("alpha", "beta") == ["alpha"]
        assert {"Beta-v0", "Acrobot-v1"} <= set(gym.registry)
        assert imported("beta", "beta.envs", "gymcore_classic_control.acrobot") == ["beta"]
    """)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "first", ["", "import plain.entry", "import plain.ids", "list(gym.registry)"]
)
@pytest.mark.parametrize("registering", ["plain.ids", "elsewhere"])
def test_a_module_that_calls_register_works_whoever_imports_it(site, first, registering):
    site.install("plain", "", namespaces={"plain": "plain.entry"})
    site.write("plain/entry.py", f"import {registering}")
    site.write("plain/ids.py", "")
    site.write(f"{registering.replace('.', '/')}.py", REGISTERS.format("plain"))
    site.run(f"""
        {first}
        with gym.namespace("unrelated"):
            assert gym.make("plain/Tiny-v0").spec.id == "plain/Tiny-v0"
        assert "plain-dist 1.2 =====\\nplain/Tiny-v0" in gym.pprint_registry(disable_print=True)
    """)


def test_an_entry_point_may_name_a_function_or_serve_two_claims(site):
    source = """
        import gymcore
        calls = []
        def add():
            calls.append(1)
            for each in ("One-v0", "Two-v0"):
                gymcore.register(each, "both.envs:Tiny")
    """
    site.install("both", source, envs={"One": "both:add", "Two": "both:add"})
    site.run("""
        gym.make("One-v0"), gym.make("Two-v0")
        assert sys.modules["both"].calls == [1]
    """)


HOOK = "import gymcore\n@gymcore.hookimpl\n"


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent_module", "absent_module"),
        ("raise SystemExit(3)", "SystemExit"),
        ("def (", "SyntaxError"),
        (REGISTERS.format("bad") + "1 / 0", "ZeroDivisionError"),
        (REGISTERS.format("bad") + "gymcore.register('good/Stolen-v0', 'a:b')", "without claiming"),
        (listing("bad", "bad/Tiny-v0", "CartPole-v9"), "without claiming"),
        ("import gymcore as g\ng.registry['A-v0'] = g.EnvSpec('A-v0', 'a:b')", "without claiming"),
        (listing("bad", "bad/Tiny-v0", "bad/Tiny-v0"), "twice"),
        (HOOK + "def gymcore_envs(): return ['bad/Tiny-v0']", "EnvSpec"),
        (HOOK + "def gymcore_env(): return []", "gymcore_env"),
        (HOOK + "def gymcore_envs(surplus): return []", "surplus"),
        (HOOK + "def gymcore_wrappers(): return {'Bare': 'a:b'}", "needs a namespace"),
        ("def gymcore_envs(): return []", "hookimpl"),
        ("", "registers no env"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_no_other(site, source, cause):
    site.install("bad", source)
    site.install("good")
    script = f"""
        for _ in range(2):
            with raises(gym.error.PluginLoadError, "bad-dist", {cause!r}):
                gym.make("bad/Tiny-v0")
            assert raises.error.__cause__ is not None
        with warns("bad-dist"):
            ids = list(gym.registry)
        assert not {{"bad/Tiny-v0", "good/Stolen-v0", "CartPole-v9"}} & set(ids)
        assert "bad-dist 1.2" in gym.pprint_registry(disable_print=True).split("unavailable")[1]
    """
    site.run(textwrap.dedent(script) + textwrap.dedent(HEALTHY))


def test_a_broken_env_module_is_its_plugins_fault_and_can_be_mended(site):
    site.install("late")
    site.write("late/envs.py", "import needed\n" + ENV_MODULE)
    site.run(f"""
        with raises(gym.error.PluginLoadError, "late-dist", "needed"):
            gym.make("late/Tiny-v0")
        open({str(site.folder / "needed.py")!r}, "w").close()
        gym.make("late/Tiny-v0")
    """)


@pytest.mark.parametrize(
    "requires", ["gymcore>=99", "GymCore[compiled] (<0.1)", "gymcore==2.*", "gymcore<0.1,>=0.1"]
)
def test_an_incompatible_plugin_is_not_imported(site, requires):
    site.install("future", requires=requires)
    site.run(f"""
        with raises(gym.error.PluginLoadError, "future-dist", {requires!r}, gym.__version__):
            gym.make("future/Tiny-v0")
        assert "future" not in sys.modules
    """)


@pytest.mark.parametrize(
    "requires",
    ["gymcore>=0.1,<99", "gymcore>=99; extra == 'next'", "gymcore-other>=99", "numpy>=1.*"],
)
def test_requirements_that_are_met_or_do_not_apply(site, requires):
    site.install("good", requires=requires)
    site.run(HEALTHY)


def test_rivals_conflict_only_when_the_name_is_used(site):
    site.install("rival", listing("rival", "CartPole-v1", "Other-v0"), envs=["CartPole", "Other"])
    site.run("""
        gym.make("Other-v0"), gym.make("Pendulum-v1")
        with raises(gym.error.PluginConflictError, "rival-dist", "gymcore-classic-control"):
            gym.make("CartPole-v1")
        listed, failures = gym.pprint_registry(disable_print=True).split("unavailable")
        assert "CartPole" not in listed and "GYMCORE_DISABLE_PLUGINS" in failures
    """)
    winner = "print(type(gym.make('CartPole-v1').unwrapped).__name__)"
    assert site.run(winner, GYMCORE_DISABLE_PLUGINS="x, Rival_Dist") == "CartPoleEnv\n"
    assert site.run(winner, GYMCORE_DISABLE_PLUGINS="gymcore-classic-control") == "Tiny\n"


def test_a_disabled_plugin_is_named(site):
    script = """
        with raises(gym.error.NameNotFound, "gymcore-classic-control", "GYMCORE_DISABLE_PLUGINS"):
            gym.make("CartPole-v1")
    """
    site.run(script, GYMCORE_DISABLE_PLUGINS="gymcore-classic-control")


@pytest.mark.parametrize("first", ["", "gym.make('good/Tiny-v0')"])
def test_the_users_registration_wins_with_a_warning(site, first):
    site.install("good")
    site.run(f"""
        {first}
        with warns("good/Tiny-v0", "good-dist"):
            gym.register("good/Tiny-v0", "tests.support.envs:Scripted")
        gym.register("good/Mine-v0", "tests.support.envs:Scripted")
        assert type(gym.make("good/Tiny-v0").unwrapped).__name__ == "Scripted"
    """)


def test_making_a_known_env_does_not_read_the_table_of_families(site):
    site.run("""
        gym.make("CartPole-v1")
        gym.register("Mine-v0", "gymcore_classic_control.cartpole:CartPoleEnv")
        assert "tomllib" not in sys.modules
    """)


def test_an_egg_info_folder_has_its_requirements_in_a_file_of_their_own(site):
    info = site.install("egg").parent
    (info / "METADATA").unlink()
    (info / "PKG-INFO").write_bytes(b"Metadata-Version: 2.1\r\nName: Egg.Dist\r\nVersion: 3\r\n")
    (info / "requires.txt").write_text("gymcore>=99\n")
    info.rename(info.with_name("Egg.Dist.egg-info"))
    site.run("""
        with raises(gym.error.PluginLoadError, "Egg.Dist 3", "gymcore>=99"):
            gym.make("egg/Tiny-v0")
    """)


def test_a_failure_that_ends_a_sentence_gets_no_second_full_stop(site):
    site.install("broken", "raise ImportError('No engine.')", resolvers=["any"])
    site.run("""
        with raises(gym.error.PluginLoadError, "No engine. Without it"):
            gym.make("Nothing-v0")
    """)


def test_damaged_metadata(site):
    site.install("good")
    site.write("other-1.dist-info/entry_points.txt", "[console_scripts]\nno equals sign")
    site.write("binary-1.dist-info/entry_points.txt", "").write_bytes(b"\xff\xfe\x00")
    site.run(HEALTHY)
    site.install("torn").write_text("[gymcore.namespaces]\ntorn")
    site.run("""
        gym.make("good/Tiny-v0")
        with raises(gym.error.PluginLoadError, "torn-dist", "damaged"):
            gym.make("torn/Tiny-v0")
    """)


def test_one_distribution_in_two_folders_is_no_conflict(site, tmp_path):
    site.install("good")
    other = type(site)(tmp_path / "other")
    other.install("good", name="Good.Dist")
    site.run(f"sys.path.append({str(other.folder)!r}); gym.make('good/Tiny-v0')")


def test_a_plugin_installed_by_pip_after_import_is_found(site, tmp_path):
    project = type(site)(tmp_path / "project")
    project.write("fresh/__init__.py", listing("fresh", "fresh/Tiny-v0"))
    project.write("fresh/envs.py", ENV_MODULE)
    project.write(
        "pyproject.toml",
        """
        build-system = { requires = ["hatchling"], build-backend = "hatchling.build" }
        [project]
        name = "fresh"
        version = "1.0"
        dependencies = ["gymcore"]
        entry-points."gymcore.namespaces".fresh = "fresh"
        """,
    )
    site.run(f"""
        import subprocess
        with raises(gym.error.NamespaceNotFound):
            gym.make("fresh/Tiny-v0")
        pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
        where = ["--no-build-isolation", "--target", {str(site.folder)!r}, {str(project.folder)!r}]
        subprocess.run(pip + where, check=True)
        assert gym.make("fresh/Tiny-v0").reset()[0] == 0
    """)


def test_threads_load_plugins_that_make_each_others_envs(site):
    site.write("meeting.py", "import threading\nboth = threading.Barrier(2, timeout=60)")
    for own, other in ("ab", "ba"):
        crossing = f"import meeting\nmeeting.both.wait()\ngymcore.spec('{other}/Tiny-v0')"
        site.install(own, REGISTERS.format(own) + crossing)
    site.install("slow", "import time\ntime.sleep(0.2)\n" + listing("slow", "slow/Tiny-v0"))
    site.run("""
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(6) as pool:
            ids = ["a/Tiny-v0", "b/Tiny-v0", *["slow/Tiny-v0"] * 4]
            specs = list(pool.map(gym.spec, ids))
        assert [spec.id for spec in specs] == ids
        assert len(set(map(id, specs[2:]))) == 1
    """)


def test_a_plugin_may_call_make_while_it_loads(site):
    source = """
        import gymcore
        gymcore.make("CartPole-v1").reset()
        gymcore.register("eager/First-v0", "eager.envs:Tiny")
        gymcore.make("eager/First-v0").reset()

        @gymcore.hookimpl
        def gymcore_envs():
            first = gymcore.spec("eager/First-v0")
            return [gymcore.EnvSpec("eager/Second-v0", first.entry_point)]
    """
    site.install("eager", source)
    site.run('gym.make("eager/Second-v0"), gym.make("eager/First-v0")')


def test_wrappers_by_name(site):
    site.install(
        "tools", HOOK + "def gymcore_wrappers(): return {'tools/Scale': 'tools.envs:Scale'}"
    )
    site.run("""
        env = gym.wrap(gym.make("CartPole-v1"), "tools/Scale", factor=5)
        again = gym.make(gym.EnvSpec.from_json(env.spec.to_json()))
        assert again.spec == env.spec and env.spec.additional_wrappers[0].name == "tools/Scale"
        again.reset()
        assert again.step(0)[1] == 5
        envs = gym.make_vec("CartPole-v1", 2, wrappers=["tools/Scale"])
        envs.reset()
        assert envs.step([0, 0])[1].tolist() == [2, 2]
        with raises(gym.error.NameNotFound, "Did you mean 'tools/Scale'"):
            gym.wrap(env, "tools/scale")
        assert "wrappers: tools/Scale" in gym.pprint_registry(disable_print=True)
    """)


@pytest.mark.parametrize("wrapper", ["partial(Scale, factor=3)", "lambda env: Scale(env, 3)"])
def test_a_wrapper_that_no_import_reaches_is_rebuilt_by_its_name(site, wrapper):
    imports = "from functools import partial\nfrom tools.envs import Scale\n"
    hook = f"def gymcore_wrappers(): return {{'tools/Triple': {wrapper}}}"
    site.install("tools", imports + HOOK + hook)
    site.run("""
        env = gym.wrap(gym.make("CartPole-v1"), "tools/Triple")
        again = gym.make(gym.EnvSpec.from_json(env.spec.to_json()))
        again.reset()
        assert again.spec == env.spec and again.step(0)[1] == 3
    """)


RESOLVER = (
    HOOK
    + """def gymcore_resolve(env_id):
    return gymcore.EnvSpec(env_id, "old.envs:Tiny") if env_id.startswith("Old") else None
"""
)


def test_resolvers_answer_for_unclaimed_ids(site):
    site.install("old", RESOLVER, resolvers=["any"])
    site.run("""
        assert gym.make("OldGame-v4").spec.id == "OldGame-v4"
        assert "OldGame-v4" in gym.registry and "OldGame-v4" not in list(gym.registry)
        with raises(gym.error.NameNotFound, "CartPole-v1"):
            gym.make("cartpole-v1")
    """)
    site.install("bad", "1 / 0", resolvers=["any"])
    site.run("""
        gym.make("OldGame-v4")
        assert "Unknown-v0" not in gym.registry
        with raises(gym.error.PluginLoadError, "bad-dist"):
            gym.make("Unknown-v0")
    """)


def test_a_backend_from_a_plugin(site):
    source = """
        import gymcore
        def build(spec, num_envs, wrappers, flavour):
            envs = gymcore.make_vec(spec, num_envs, "sync", wrappers=wrappers)
            envs.flavour = flavour
            return envs
    """
    site.install("far", source, backends={"far": "far:build"})
    site.run("""
        envs = gym.make_vec("Pendulum-v1", 2, "far", {"flavour": "mint"}, g=1, max_episode_steps=4)
        assert (envs.get_attr("g"), envs.get_attr("_max_episode_steps")) == ((1, 1), (4, 4))
        assert gym.make_vec(envs.spec).flavour == "mint"
    """)


def test_family_paths_are_the_plugins_own_modules(site):
    site.run("""
        import gymcore.envs.classic_control.cartpole as aliased
        from gymcore.envs.classic_control import PendulumEnv
        import gymcore_classic_control as real
        assert aliased is real.cartpole and PendulumEnv is real.PendulumEnv
        assert gym.envs.classic_control is real
        assert aliased.__spec__.name == "gymcore_classic_control.cartpole"
        with raises(ModuleNotFoundError):
            import gymcore.envs.classic_control.absent
    """)


@pytest.mark.posix
def test_a_family_that_is_not_installed_names_its_plugin(site, tmp_path):
    """The process sees the core and its dependencies, but no plugin's files or metadata."""
    site.run(f"""
        import importlib_metadata, pathlib, sysconfig
        real, bare = pathlib.Path(sysconfig.get_path("purelib")), pathlib.Path({str(tmp_path)!r})
        for entry in real.iterdir():
            if not entry.name.startswith("gymcore_"):
                (bare / entry.name).symlink_to(entry)
        sys.path[:] = [str(bare), *(p for p in sys.path if p != str(real) and "plugins" not in p)]
        assert not list(gym.registry)
        for env_id, words in {{
            "CartPole-v1": ("gymcore-classic-control", "pip install . ./plugins/classic_control"),
            "frozenlake-v1": ("gymcore-toy-text",),
            "LunarLander-v3": ("gymcore-box2d", "./plugins/box2d_stub"),
            "HalfCheetah-v5": ("gymcore-mujoco",),
            "Safety/AntVelocity-v1": ("gymcore-safety", ". ./plugins/mujoco ./plugins/safety"),
            "ALE/Pong-v5": ("gymcore-atari",),
            "MiniGrid/DoorKey-8x8-v0": ("gymcore-minigrid",),
            "BreakoutNoFrameskip-v4": ("gymcore-atari",),
        }}.items():
            with raises(gym.error.UnregisteredEnv, *words):
                gym.make(env_id)
        gym.register("Own-v0", "tests.support.envs:Scripted")
        with raises(ValueError, "gymcore-ray", "./plugins/ray"):
            gym.make_vec("Own-v0", 2, "ray")
        with raises(ModuleNotFoundError, "gymcore-toy-text"):
            from gymcore.envs.toy_text.frozen_lake import generate_random_map
    """)
