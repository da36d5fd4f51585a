"""The registry's work grows with what is installed, and no faster. Calls are counted, not timed."""

import pytest

import gymcore as gym
from gymcore.error import UnsupportedOverride
from tests.support.site import Site

# Other plugins are turned off, as their cost would hide that of the ones under test.
COUNT = """
import os, cProfile, pstats
from unittest import mock
others = [each.name for each in gym.installed_plugins() if each.location != {folder!r}]
os.environ["GYMCORE_DISABLE_PLUGINS"] = ",".join(set(others) - {kept!r})
warnings.simplefilter("ignore")
{prepare}
with cProfile.Profile() as profile:
{work}
print(pstats.Stats(profile).total_calls)
"""
REGISTER = "import gymcore\nfor k in range(3): gymcore.register(f'{p}/E{{k}}-v0', 'a:b')\n"
MODULES = {
    "registers": REGISTER,
    "asks first": "import gymcore\n'Absent-v0' in gymcore.registry\n" + REGISTER,
    "extends the path": "import sys\nsys.path.append('{p}-data')\n" + REGISTER,
    "is broken": REGISTER + "import an_engine_that_is_missing\n",
}


def calls(site, work, prepare="", kept=frozenset()):
    work = "".join(f"    {line}\n" for line in work.splitlines())
    folder = str(site.folder)
    return int(site.run(COUNT.format(folder=folder, work=work, prepare=prepare, kept=set(kept))))


def assert_linear(cost, unit):
    """Each further `unit` must cost about as much as the one before."""
    one, two, three = (cost(unit * number) for number in (1, 2, 3))
    assert 0 < three - two < 1.05 * (two - one)


def test_listing_is_linear_whatever_the_plugins_do(tmp_path):
    def cost(count):
        site = Site(tmp_path / str(count))
        for number in range(count):
            module = list(MODULES.values())[number % len(MODULES)]
            # A search of the path is Python's own scan, so those that extend it come last.
            name = f"{'z' if 'sys.path' in module else 'p'}{number}"
            site.install(name, module.format(p=name))
        return calls(site, f"assert len(gym.registry) == {count // 4 * 9}")

    assert_linear(cost, 24)


def test_one_plugin_may_have_many_names(tmp_path):
    def cost(count):
        site, names = Site(tmp_path / str(count)), [f"E{n}" for n in range(count)]
        source = f"import gymcore\nfor name in {names}: gymcore.register(name + '-v0', 'a:b')"
        site.install("many", source, envs=names)
        work = "for name in [key[:-3] for key in gym.registry]:\n"
        return calls(
            site, work + " assert gym.envs.registration.find_highest_version(None, name) == 0"
        )

    assert_linear(cost, 100)


def test_the_mapping_methods_are_linear(site):
    work = """\
for number in range({count}): gym.register(f'Mine{{number}}-v0', 'a:b')
with mock.patch.dict(gym.registry): pass
saved = dict(gym.registry.items())
gym.registry.clear()
gym.registry.update(saved)
assert len(saved) == 2 * {count} + 2
while gym.registry: gym.registry.popitem()
"""
    prepare = """
os.environ["GYMCORE_DISABLE_PLUGINS"] += ",minigrid,gymnasium-robotics,mo-gymnasium,highway-env"
os.environ["GYMCORE_DISABLE_PLUGINS"] += ",shimmy"
import gymnasium
for number in range({count}): gymnasium.register(f'Theirs{{number}}-v0', 'a:b')
"""

    def cost(count):
        scripts = (each.format(count=count) for each in (work, prepare))
        return calls(site, *scripts, kept={"gymcore-gymnasium"})

    assert_linear(cost, 20)


def test_clearing_and_refilling_leaves_each_spec_with_its_plugin(site):
    site.install("mine")
    site.run("""
        import os
        from unittest import mock
        others = [each.name for each in gym.installed_plugins() if each.name != "mine-dist"]
        os.environ["GYMCORE_DISABLE_PLUGINS"] = ",".join(others)
        gym.register("Own-v0", "mine.envs:Tiny")
        before, listed = gym.registry.copy(), gym.pprint_registry(disable_print=True)
        with mock.patch.dict(gym.registry, clear=True):
            assert not gym.registry and "mine/Tiny-v0" not in gym.registry
            with raises(KeyError, "empty"):
                gym.registry.popitem()
            gym.register("Passing-v0", "a:b")
        assert gym.registry.copy() == before
        assert gym.pprint_registry(disable_print=True) == listed

        import copy
        shallow, deep = copy.copy(gym.registry), copy.deepcopy(gym.registry)
        gym.spec("mine/Tiny-v0").max_episode_steps = 5
        assert [gym.registry.popitem()[0] for _ in before] == ["Own-v0", "mine/Tiny-v0"]
        assert list(shallow) == list(deep) == list(before)
        assert deep["mine/Tiny-v0"].max_episode_steps is None
    """)


@pytest.mark.parametrize("name", ["registry", "current_namespace"])
def test_replacing_what_make_reads_is_refused(name):
    with pytest.raises(UnsupportedOverride, match=name):
        setattr(gym.envs.registration, name, {})
    assert gym.envs.registration.registry is gym.registry
    assert gym.envs.registration.current_namespace is None
