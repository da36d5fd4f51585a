"""Installed packages of Gymnasium envs, and one package for both libraries."""

import pytest

from tests.support.site import listing

WORLDS = pytest.mark.parametrize("world", ["", "import gymcore.as_gymnasium"], ids=["bridge", "as"])


def install(site, name, module, source, entry_points="", version="1.0"):
    site.write(f"{module}.py", f"import gymnasium\n{source}")
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    headers = f"Name: {name}\nVersion: {version}\nRequires-Dist: gymnasium\n"
    site.write(f"{info}/METADATA", headers)
    site.write(f"{info}/RECORD", f"{module}.py,,\n")
    site.write(f"{info}/entry_points.txt", entry_points)


def registering(*ids, function=None):
    lines = [f"gymnasium.register({each!r}, __name__ + ':Hop')" for each in ids]
    if function:
        lines = [f"def {function}():", *(f"    {line}" for line in lines)]
    base = "from gymnasium.envs.toy_text import TaxiEnv\nclass Hop(TaxiEnv): pass"
    return "\n".join([base, *lines])


@pytest.fixture
def packages(site):
    install(site, "popgym", "popgym", registering("popgym-Hop-v0"))
    install(site, "gym-pusht", "gym_pusht", registering("gym_pusht/Hop-v1"))
    roots = "[gymnasium.envs]\n__root__ = roads:add"
    install(site, "road-envs", "roads", registering("road-v3", function="add"), roots)
    named = "[gymnasium.envs]\nTown = towns:add"
    install(site, "town-envs", "towns", registering("Hop-v0", function="add"), named)
    install(site, "a-trainer", "a_trainer", "raise SystemExit('only depends on Gymnasium')")
    return site


@pytest.mark.exhaustive
@WORLDS
@pytest.mark.parametrize(
    ("env_id", "module"),
    [("popgym-Hop-v0", "popgym"), ("gym_pusht/Hop-v1", "gym_pusht"), ("Town/Hop-v0", "towns")],
)
def test_an_id_imports_its_own_package_alone(packages, world, env_id, module):
    packages.run(f"""
        {world}
        assert gym.make({env_id!r}).action_space == gym.spaces.Discrete(6)
        assert {{"popgym", "gym_pusht", "towns", "roads"}} & set(sys.modules) == {{{module!r}}}
    """)


@WORLDS
def test_the_highest_version_of_a_packages_env_is_known_before_its_import(packages, world):
    packages.run(f"""
        {world}
        from gymcore.envs.registration import find_highest_version
        assert find_highest_version("gym_pusht", "Hop") == 1
        assert find_highest_version("gym_pusht", "Skip") is None
        assert "popgym" not in sys.modules
        assert find_highest_version(None, "popgym-Hop") == 0
    """)


@pytest.mark.exhaustive
@WORLDS
def test_an_old_entry_point_is_called_once(packages, world):
    packages.run(f"""
        {world}
        with warns("road-v3"):
            assert gym.make("road").spec.id == "road-v3"
        assert "road-v3" in list(gym.registry) and "popgym" in sys.modules
    """)


@pytest.mark.exhaustive
@WORLDS
def test_a_package_that_registered_already_is_not_made_to_again(packages, world):
    packages.run(f"""
        {world}
        import gymnasium, roads
        roads.add()
        gymnasium.spec("road-v3").max_episode_steps = 4
        assert dict(gym.registry)["road-v3"].max_episode_steps == 4
    """)


@WORLDS
def test_taking_one_id_of_an_old_package_leaves_it_the_others(site, world):
    source = registering("road-v3", "lane-v0", function="add")
    install(site, "road-envs", "roads", source, "[gymnasium.envs]\n__root__ = roads:add")
    site.run(f"""
        {world}
        import gymnasium
        gymnasium.register("road-v3", "gymnasium.envs.toy_text:TaxiEnv", max_episode_steps=4)
        assert gym.spec("lane-v0").id == "lane-v0"
        assert gym.spec("road-v3").max_episode_steps == 4
    """)


@WORLDS
def test_a_known_prefix_does_not_hide_an_old_packages_id(packages, world):
    source = registering("popgym-Extra-v0", function="add")
    install(packages, "extras", "extras", source, "[gymnasium.envs]\n__root__ = extras:add")
    packages.run(f"""
        {world}
        with warns("popgym-Hop-v0"):
            gym.make("popgym-Hop")
        assert not {{"extras", "roads", "towns"}} & set(sys.modules)
        assert gym.make("popgym-Extra-v0").spec.id == "popgym-Extra-v0"
    """)


def test_an_id_in_their_namespace_imports_its_own_package_alone(packages):
    install(packages, "broken", "broken", "1 / 0", "[gymnasium.envs]\n__root__ = broken:add")
    packages.run("""
        gym.spec("gymnasium/gym_pusht.Hop-v1")
        assert not {"roads", "towns", "ale_py"} & set(sys.modules)
    """)


@pytest.mark.parametrize("name", ["ALE.Pong-v5", "PongNoFrameskip-v4"])
def test_ale_pys_ids_in_their_namespace_need_no_import(site, name):
    site.run(f"assert gym.spec('gymnasium/{name}').id == 'gymnasium/{name}'")


@pytest.mark.exhaustive
def test_our_own_ids_import_none_of_them(packages):
    packages.run("""
        gym.make("CartPole-v1"), gym.make_vec("Taxi-v4", 2), gym.make("PongNoFrameskip-v4")
        assert not {"popgym", "gym_pusht", "towns", "roads"} & set(sys.modules)
    """)


@pytest.mark.exhaustive
@WORLDS
def test_lists_show_each_id_under_its_distribution(packages, world):
    printed = packages.run(f"""
        {world}
        import gymnasium
        gymnasium.register("Mine-v0", "gymnasium.envs.toy_text:TaxiEnv")
        gym.pprint_registry()
        assert {{"popgym-Hop-v0", "road-v3", "Town/Hop-v0", "Mine-v0"}} < set(gym.registry)
    """)
    groups = {part.split()[1]: part for part in printed.strip().split("\n\n")}
    assert "popgym-Hop-v0" in groups["popgym"]
    assert "road-v3" in groups["road-envs"]
    assert "Town/Hop-v0" in groups["town-envs"]
    assert "Mine-v0" in groups["registered"]
    assert "phys2d" not in printed
    assert printed.count("CartPole-v1") == 1


def test_the_command_lists_them(packages):
    done = packages.python("-m", "gymcore", "list", "Hop-")
    assert "popgym-Hop-v0" in done.stdout
    assert "gym-pusht" in done.stdout


@pytest.mark.exhaustive
@WORLDS
@pytest.mark.parametrize("fault", ["import no_such_engine", "raise SystemExit('no_such_engine')"])
def test_a_broken_package_harms_no_other(packages, world, fault):
    install(packages, "popgym", "popgym", fault)
    packages.run(f"""
        {world}
        with raises(gym.error.PluginLoadError, "popgym 1.0", "no_such_engine"):
            gym.make("popgym-Hop-v0")
        gym.make("road-v3"), gym.make("CartPole-v1")
        with warns("popgym 1.0", "no_such_engine"):
            assert "gym_pusht/Hop-v1" in [*iter(gym.registry)]
    """)


@pytest.mark.exhaustive
def test_a_package_can_be_turned_off(packages):
    packages.run(
        """
        assert "popgym-Hop-v0" not in list(gym.registry) and "popgym" not in sys.modules
        """,
        GYMCORE_DISABLE_PLUGINS="popgym",
    )


@WORLDS
def test_a_spawned_worker_finds_the_package_by_itself(packages, world):
    packages.run(f"""
        {world}
        with gym.vector.AsyncVectorEnv([lambda: gym.make("road-v3")], context="spawn") as envs:
            assert envs.reset(seed=0)[0][0] == gym.make("Taxi-v4").reset(seed=0)[0]
    """)


@pytest.mark.exhaustive
@WORLDS
@pytest.mark.parametrize(
    "first",
    ["gym.make('pkg/Hop-v0')", "gym.make('pkg:pkg/Hop-v0')", "import pkg", "[*gym.registry]"],
)
def test_their_package_needs_only_our_entry_point(site, world, first):
    source = registering("pkg/Hop-v0", "Unclaimed-v0")
    install(site, "pkg-dist", "pkg", source, "[gymcore.namespaces]\npkg = pkg")
    site.install("other")
    site.run(f"""
        {world}
        {first}
        assert gym.make("pkg/Hop-v0").reset(seed=0)[0] == gym.make("Taxi-v4").reset(seed=0)[0]
        assert ("other" in sys.modules) == {"registry" in first}
        gym.make("Unclaimed-v0")
        with raises(gym.error.NameNotFound, "Did you mean 'pkg/Hop-v0'"):
            gym.make("pkg/Hopp-v0")
    """)


def test_the_check_command_passes_such_a_package(site):
    source = "import walks\ngymnasium.register('pkg/Walk-v0', 'walks:Walk', max_episode_steps=9)"
    install(site, "pkg-dist", "pkg", source, "[gymcore.namespaces]\npkg = pkg")
    done = site.python("-m", "gymcore", "check", "pkg/Walk-v0")
    assert done.returncode == 0, done.stdout + done.stderr
    lines = [line for line in done.stdout.splitlines() if "snapshot" in line]
    assert lines
    assert all(line.split()[0] == "-" for line in lines)  # not applicable


def test_without_the_bridge_such_a_package_says_to_install_it(site):
    install(site, "pkg-dist", "pkg", registering("pkg/Hop-v0"), "[gymcore.namespaces]\npkg = pkg")
    site.write("gymcore_gymnasium-0.dist-info/METADATA", "Name: gymcore-gymnasium\nVersion: 0\n")
    site.run("""
        with raises(gym.error.PluginLoadError, "pkg-dist", "./plugins/gymnasium"):
            gym.make("pkg/Hop-v0")
    """)


@WORLDS
@pytest.mark.parametrize(
    "first", ["gymnasium.make('mine:mine/Tiny-v0')", "gym.make('mine/Tiny-v0')"]
)
def test_one_line_publishes_a_plugin(site, world, first):
    line = "import gymcore_gymnasium; gymcore_gymnasium.publish('mine')"
    site.install("mine", listing("mine", "mine/Tiny-v0") + line)
    site.install("other")
    site.run(f"""
        {world}
        import gymnasium
        {first}
        assert isinstance(gymnasium.make("mine/Tiny-v0"), gymnasium.Env)
        assert isinstance(gymnasium.make_vec("mine/Tiny-v0", 2), gymnasium.vector.VectorEnv)
        assert type(gym.make("mine/Tiny-v0").unwrapped).__name__ == "Tiny"
        assert not {{"other", "gymcore_toy_text", "gymcore_atari"}} & set(sys.modules)
    """)


def test_publishing_an_unknown_plugin_suggests_the_right_one(site):
    site.install("mine")
    site.run("""
        from gymcore_gymnasium import publish
        with raises(gym.error.NameNotFound, "Did you mean 'mine'"):
            publish("mien")
        publish("Mine_Dist")
        assert "mine/Tiny-v0" in sys.modules["gymnasium"].registry
    """)


def test_our_ids_in_gymnasium_load_one_plugin_each(site):
    site.run("""
        import gymnasium, gymcore_gymnasium
        assert "gymcore_toy_text" not in sys.modules
        gymnasium.make("gymcore/Taxi-v4"), gymnasium.make("CartPole-v1")
        gymnasium.register("Mine-v0", "gymnasium.envs.toy_text:TaxiEnv")
        assert "gymcore_toy_text" in sys.modules and "gymcore_classic_control" not in sys.modules
        assert {"gymcore/CartPole-v1", "gymcore/PongNoFrameskip-v4"} < set(gymnasium.registry)
        assert "gymcore/CartPole-v1" in gymnasium.pprint_registry(disable_print=True)
    """)


IN_NAMESPACE = "import gymnasium\nwith gymnasium.envs.registration.namespace('x'): import absent"


@pytest.mark.parametrize(
    ("entry_points", "module"),
    [
        ("[gymnasium.envs]\nbroken = broken:register", "def register(): import absent"),
        ("[gymnasium.envs]\n__root__ = broken", IN_NAMESPACE),
        ("[gymcore.namespaces]\nbroken = broken", IN_NAMESPACE),
    ],
)
def test_a_broken_package_leaves_no_namespace_behind(site, entry_points, module):
    site.install("broken", module).write_text(entry_points)
    site.run("""
        with raises(gym.error.PluginLoadError, "absent"):
            gym.make("broken/Walk-v0")
        import gymnasium
        gymnasium.register("Mine-v0", "a:b")
        assert "Mine-v0" in gymnasium.registry
    """)


def test_the_users_namespace_does_not_reach_a_package(site):
    module = "import gymnasium\ngymnasium.register('Late-v0', 'a:b')"
    site.install("late", module).write_text("[gymnasium.envs]\n__root__ = late")
    site.run("""
        import gymnasium
        with gymnasium.envs.registration.namespace("mine"):
            assert gym.spec("Late-v0").id == "Late-v0"
            gymnasium.register("Own-v0", "a:b")
        assert "mine/Own-v0" in gymnasium.registry
    """)


def test_an_edit_to_their_spec_lasts_until_they_register_another(site):
    site.run("""
        import gymnasium, walks
        gym.spec("Walk-v2").max_episode_steps = 2
        gym.registry["Walk-v2"].kwargs["stride"] = 0.25
        env = gym.make("Walk-v2")
        assert (env.spec.max_episode_steps, env.unwrapped.stride) == (2, 0.25)
        gymnasium.spec("Walk-v2").max_episode_steps = 9
        assert gym.spec("Walk-v2").max_episode_steps == 9
    """)
