"""The bridge, with PettingZoo's own games and its own tests."""

import collections
import copy

import numpy as np
import pytest

import gymcore as gym
import gymcore_multiagent as multiagent
from gymcore.error import InvalidAction, InvalidType, InvalidValue, SnapshotNotSupported
from gymcore_multiagent.testing import check_agents
from plugins.multiagent.tests.games import NIM, RELAY
from tests.support.compare import assert_same
from tests.support.examples import running_examples
from tests.support.site import Site

# PettingZoo's tests give advice on style as warnings.
pytestmark = [
    pytest.mark.heavy,
    pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo", "ignore:The old environment"),
]

# An agent that touches the edge dies, and knights begin beside it.
ZOMBIES = "butterfly/knights_archers_zombies-v11", {"line_death": True, "max_cycles": 20}
GAMES = [
    ("aec", "classic/tictactoe-v3", {}),
    ("aec", "classic/connect_four-v3", {}),
    ("aec", *ZOMBIES),
    ("parallel", *ZOMBIES),
]


@pytest.fixture(autouse=True)
def pettingzoo(monkeypatch):
    monkeypatch.delenv("GYMCORE_DISABLE_PLUGINS")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")  # which importing PettingZoo changes
    import pettingzoo.test

    return pettingzoo


def choose(generator, observation, choices):
    mask = observation["action_mask"] if isinstance(observation, dict) else np.ones(choices)
    return int(generator.choice(np.flatnonzero(mask)))


def play(env, api, seed):
    """Return what each agent is told in an episode, and the joint actions of each step."""
    generator, told, moves = np.random.default_rng(seed), collections.defaultdict(list), []
    result = env.reset(seed=seed)
    while env.agents and api == "aec":
        agent, last = env.agent_selection, env.last()
        told[agent].append(copy.deepcopy((last[0], float(last[1]), *last[2:])))
        if last[2] or last[3]:
            env.step(None)
        else:
            moves.append({agent: choose(generator, last[0], env.action_space(agent).n)})
            env.step(moves[-1][agent])
    while api == "parallel":
        for agent, seen in result[0].items():
            *outcome, info = (each[agent] for each in result[1:])
            reward, *flags = outcome or (0, False, False)  # a reset has none
            told[agent].append(copy.deepcopy((seen, float(reward), *flags, info)))
        if not env.agents:
            break
        moves.append({a: choose(generator, None, env.action_space(a).n) for a in env.agents})
        result = env.step(moves[-1])
    return dict(sorted(told.items())), moves


@pytest.mark.parametrize(("api", "name", "kwargs"), GAMES)
def test_there_and_back_equals_playing_directly(pettingzoo, api, name, kwargs):
    direct, other = (pettingzoo.make(api, name, **kwargs) for _ in range(2))
    back = multiagent.to_pettingzoo(multiagent.from_pettingzoo(other))
    lengths = set()
    for seed in range(3):
        expected = play(direct, api, seed)
        assert_same(play(back, api, seed), expected)
        lengths.add(np.ptp([len(each) for each in expected[0].values()]))
    if name == ZOMBIES[0]:
        assert max(lengths) > 5  # some agents died long before others
        assert_same(back.state(), direct.state())
        assert back.state_space == direct.state_space
    check_agents(multiagent.from_pettingzoo(other), 50)


@pytest.mark.parametrize(("api", "name", "kwargs"), GAMES)
def test_a_batch_in_workers_equals_playing_directly(pettingzoo, api, name, kwargs):
    direct = pettingzoo.make(api, name, **kwargs)
    agents, games = direct.possible_agents, [play(direct, api, seed) for seed in range(2)]
    env_id = f"pettingzoo/{name.replace('/', '.')}"
    with gym.make_vec(env_id, 2, "async", api=api, **kwargs) as envs:
        observations, infos = envs.reset(seed=0)
        results = [(observations, np.zeros((2, len(agents))), None, None, infos)]
        for step in range(max(len(moves) for _, moves in games)):
            joint = [moves[step] if step < len(moves) else {} for _, moves in games]
            results.append(envs.step({a: np.array([m.get(a, 0) for m in joint]) for a in agents}))
    for row, (told, moves) in enumerate(games):
        episode = results[: len(moves) + 1]
        ends = [step for step, r in enumerate(episode) if step and (r[2][row] or r[3][row])]
        assert ends == [len(moves)]
        for index, agent in enumerate(agents):
            found, earned = [], 0.0
            for observations, rewards, _, _, infos in episode:
                earned += rewards[row, index]
                keys = ("agent_terminated", "agent_truncated", "acting")
                flags = [bool(infos[key][row, index]) for key in keys]
                if any(flags):
                    seen = observations[agent]
                    is_dict = isinstance(seen, dict)
                    seen = {k: seen[k][row] for k in told[agent][0][0]} if is_dict else seen[row]
                    found.append((seen, float(earned), *flags[:2], {}))
                    earned = 0.0
            assert_same(found, told[agent])


@pytest.mark.parametrize(
    "spec",
    [
        *["MPE/simple_spread-v4", "MPE/simple_tag-v4", "MPE/simple_adversary-v3", NIM, RELAY],
        *["pettingzoo/classic.tictactoe-v3", "pettingzoo/classic.rps-v2"],
    ],
    ids=lambda spec: getattr(spec, "id", spec),
)
@pytest.mark.parametrize("limit", [None, 3])
def test_pettingzoos_own_tests_pass(pettingzoo, spec, limit):
    def build(api):
        return multiagent.to_pettingzoo(gym.make(spec, max_episode_steps=limit), api)

    pettingzoo.test.api_test(build("aec"), 30)
    pettingzoo.test.seed_test(lambda: build("aec"), 30)
    pettingzoo.test.parallel_api_test(build("parallel"), 30)
    pettingzoo.test.parallel_seed_test(lambda: build("parallel"), 30)


@pytest.mark.parametrize("api", ["aec", "parallel"])
def test_masks_infos_and_late_agents_survive_the_other_way_round(api):
    for spec in (NIM, RELAY) if api == "parallel" else (NIM,):
        direct = gym.make(spec)
        back = multiagent.from_pettingzoo(multiagent.to_pettingzoo(gym.make(spec), api))
        direct.reset(seed=0), back.reset(seed=0)
        for _ in range(4):
            actions = dict.fromkeys(back.possible_agents, 0)
            (*_, expected), (*_, found) = direct.step(actions), back.step(actions)
            for key in ("alive", "agent_terminated", "agent_truncated", "action_mask"):
                assert_same(found.get(key), expected.get(key))
        assert found.get("agent_info", {}).keys() == set(back.possible_agents[1:] * (spec is RELAY))


def test_bad_input_is_named_and_moves_nothing():
    parallel, aec = (multiagent.to_pettingzoo(gym.make(RELAY), api) for api in ("parallel", "aec"))
    parallel.reset(), aec.reset()
    with pytest.raises(InvalidAction, match=r"none for \['runner_1'\]"):
        parallel.step({"runner_0": 0})
    with pytest.raises(InvalidAction, match=r"found \['nobody'\]"):
        parallel.step({"runner_0": 0, "runner_1": 0, "nobody": 0})
    assert parallel.step({"runner_0": 0, "runner_1": 0})[0]["runner_1"][0] == 1
    with pytest.raises(InvalidAction, match="runner_0"):
        aec.step(9)
    assert aec.agent_selection == "runner_0"
    with pytest.raises(InvalidType, match="ParallelEnv or AECEnv"):
        multiagent.from_pettingzoo(gym.make(RELAY))
    with pytest.raises(InvalidType, match="possible_agents"):
        multiagent.to_pettingzoo(gym.make_vec(RELAY, 1))
    with pytest.raises(InvalidValue, match="api: expected"):
        gym.make("pettingzoo/classic.tictactoe-v3", api="parallel")
    with pytest.raises(SnapshotNotSupported, match="PettingZoo"):
        gym.snapshot(multiagent.from_pettingzoo(parallel))
    env, step = multiagent.from_pettingzoo(parallel), parallel.step
    env.reset()
    parallel.step = lambda actions: ((r := step(actions))[0], {"runner_1": [1, 2]}, *r[2:])
    with pytest.raises(InvalidValue, match=r"one reward for 'runner_1', found the shape \(2,\)"):
        env.step(env.action_space.sample())
    del parallel.possible_agents
    with pytest.raises(InvalidValue, match="has no possible_agents"):
        multiagent.from_pettingzoo(parallel)


def test_the_page_runs_and_ids_are_listed_and_loaded_on_demand(tmp_path, monkeypatch):
    site = Site(tmp_path / "site")
    before = """
import sys, gymcore
gymcore.make("MPE/simple_tag-v4"), gymcore.registry.get("unknown/Env-v0")
assert "pettingzoo" not in sys.modules
"""
    after = """
assert gymcore.make("pettingzoo/classic.connect_four").spec.id.endswith("-v3")
assert gymcore.make("mpe2:pettingzoo/mpe.simple-v3").reset(seed=0)[0]["agent_0"].shape == (4,)
spec = gymcore.spec("pettingzoo/classic.rps-v2")
assert gymcore.EnvSpec.from_json(spec.to_json()) == spec
gymcore.pprint_registry()
"""
    others = "gymnasium-robotics,highway-env,minigrid,mo-gymnasium,shimmy"
    monkeypatch.setenv("GYMCORE_DISABLE_PLUGINS", others)
    with running_examples("docs/pettingzoo.md", __file__) as blocks:
        done = site.python(str(site.write("page.py", "\n".join([before, *blocks, after]))))
        assert done.returncode == 0, done.stderr
    assert "pettingzoo/classic.tictactoe-v3" in done.stdout.partition("===== pettingzoo")[2]
