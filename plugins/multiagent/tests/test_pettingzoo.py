"""The bridge, with PettingZoo's own games and its own tests."""

import collections
import copy
import pickle

import numpy as np
import pytest

import gymcore as gym
import gymcore_multiagent as multiagent
from gymcore.error import (
    InvalidAction,
    InvalidType,
    InvalidValue,
    ResetNeeded,
    SnapshotNotSupported,
)
from gymcore_multiagent.testing import check_agents
from plugins.multiagent.tests.games import FUSES, NIM, RACE, RELAY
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


@pytest.mark.parametrize("api", ["aec", "parallel"])
def test_np_random_is_the_envs(api):
    env, direct = multiagent.to_pettingzoo(gym.make(RACE), api), gym.make(RACE)
    env.reset(seed=0), direct.reset(seed=0)
    assert env.unwrapped.np_random.random() == direct.np_random.random()
    env = copy.deepcopy(env)
    env.unwrapped.np_random = np.random.default_rng(5)
    env.reset(), direct.reset(seed=5)
    assert env.np_random.random() == direct.np_random.random()


@pytest.mark.parametrize("api", ["aec", "parallel"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_finish_the_episode_alike_and_then_differ(api, clone):
    def start(env, seed=None):
        env.reset(seed=seed)
        return env.state().tobytes()

    env = multiagent.to_pettingzoo(gym.make("MPE/simple_spread-v4", continuous_actions=True), api)
    first = start(env, 0)
    env.action_space("agent_0").seed(0)
    copies, inner = [clone(env) for _ in range(3)], clone(env.bridged)
    assert {(each.state().tobytes(), each.np_random.random()) for each in copies} == {
        (first, clone(inner).np_random.random())
    }
    assert len({each.action_space("agent_0").sample().tobytes() for each in copies}) == 3
    copies = [clone(env) for _ in range(3)]
    assert len({start(each) for each in copies}) == 3
    inner.reset()
    second = start(env)
    assert second == inner.unwrapped.state().tobytes()
    seeded = clone(env)
    assert (start(seeded, 0), start(seeded)) == (first, second)


@pytest.mark.parametrize(
    ("habit", "returns"),
    [
        ("both", [3, -3]),
        ("only in last", [3, -3]),
        ("only in rewards", [3, -3]),
        ("last is never cleared", [3, -3]),
        ("a bonus in last", [13, -3]),
        ("a wrapper scales last", [6, -6]),
        ("a stake at the start", [2, -4]),
    ],
)
def test_an_aec_games_rewards_arrive_once_wherever_it_reports_them(pettingzoo, habit, returns):
    from pettingzoo.classic.rps import rps

    class Game(rps.raw_env):
        def reset(self, seed=None, options=None):
            super().reset(seed, options)
            if habit == "a stake at the start":
                self._cumulative_rewards = dict.fromkeys(self.agents, -1)

        def step(self, action):
            agent = self.agent_selection
            before = self._cumulative_rewards[agent]
            super().step(action)
            if habit == "only in last":
                self._clear_rewards()
            elif habit == "only in rewards":
                self._cumulative_rewards = dict.fromkeys(self.agents, 0)
            elif habit == "last is never cleared" and action is not None:
                self._cumulative_rewards[agent] += before
            elif habit == "a bonus in last" and self.truncations.get("player_0"):
                self._cumulative_rewards["player_0"] += 10

    class Scaled(pettingzoo.utils.BaseWrapper):
        def last(self, observe=True):
            seen, reward, *rest = super().last(observe)
            return seen, 2 * reward, *rest

    game = Game(max_cycles=3)
    env = multiagent.from_pettingzoo(Scaled(game) if "wrapper" in habit else game)
    for _ in range(2):
        env.reset(seed=0)
        assert (
            sum(env.step({"player_0": 1, "player_1": 0})[1] for _ in range(6)).tolist() == returns
        )


@pytest.mark.parametrize("api", ["aec", "parallel"])
def test_an_agent_that_ends_within_repeated_steps_is_reported(api):
    # Through PettingZoo and back, an agent has an info only for as long as it lives.
    inner = multiagent.from_pettingzoo(multiagent.to_pettingzoo(gym.make(FUSES)))
    told, _ = play(multiagent.to_pettingzoo(gym.wrappers.RepeatAction(inner, 4), api), api, 0)
    assert {agent: steps[-1][1:] for agent, steps in told.items()} == {
        "fuse_0": (1.0, False, True, {"time": 1}),
        "fuse_1": (2.0, True, False, {"time": 2}),
        "fuse_2": (3.0, True, False, {"time": 7}),
    }


def test_a_step_of_nobody_is_empty_after_the_end_as_in_pettingzoo(pettingzoo):
    ours = multiagent.to_pettingzoo(gym.make(RELAY))
    with pytest.raises(ResetNeeded):
        ours.step({})
    for env in (ours, pettingzoo.make("parallel", "classic/rps-v2")):
        play(env, "parallel", 0)
        assert env.step({}) == ({},) * 5
    with pytest.raises(ResetNeeded):
        ours.step({"runner_1": 0})


def test_a_wrapper_that_loses_an_agent_is_named():
    class Twice(gym.Wrapper):
        def step(self, action):
            self.env.step(action)
            return self.env.step(action)

    env = multiagent.to_pettingzoo(Twice(gym.make(FUSES)))
    env.reset()
    with pytest.raises(InvalidValue, match=r"'fuse_0' is gone.*accumulate_info"):
        env.step(dict.fromkeys(env.agents, 0))


def test_a_turn_based_game_is_known_through_the_parallel_api_too(pettingzoo):
    def build():
        game = pettingzoo.make("aec", "classic/tictactoe-v3")
        return multiagent.from_pettingzoo(pettingzoo.utils.turn_based_aec_to_parallel(game))

    env = build()
    assert env.reset(seed=0)[1]["acting"].tolist() == [True, False]
    assert env.step(dict.fromkeys(env.possible_agents, 4))[4]["acting"].tolist() == [False, True]
    with pytest.raises(InvalidValue, match="turn-based"):
        multiagent.FlattenAgents(gym.vector.SyncVectorEnv([build]))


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


def test_a_simultaneous_game_that_is_played_in_turns_is_turn_based(pettingzoo):
    def build():
        game = pettingzoo.utils.turn_based_aec_to_parallel(pettingzoo.make("aec", "classic/rps-v2"))
        return multiagent.from_pettingzoo(pettingzoo.utils.BaseParallelWrapper(game))

    assert build().reset(seed=0)[1]["acting"].tolist() == [True, False]
    with pytest.raises(InvalidValue, match="turn-based"):
        multiagent.FlattenAgents(gym.vector.SyncVectorEnv([build]))
    assert not multiagent.from_pettingzoo(pettingzoo.make("parallel", "classic/rps-v2")).turn_based


@pytest.mark.parametrize(
    ("habit", "factor"),
    [("only in last", 1), ("converted", 1), ("only in last", 2), ("plain", 2), ("plain", 0)],
)
def test_each_step_pays_what_last_holds_so_a_time_limit_loses_nothing(pettingzoo, habit, factor):
    from pettingzoo.classic.rps import rps

    class Game(rps.raw_env):
        def step(self, action):
            super().step(action)
            if habit == "only in last":
                self._clear_rewards()

    class Scaled(pettingzoo.utils.BaseWrapper):
        def last(self, observe=True):
            seen, reward, *rest = self.env.last(observe)
            return seen, factor * reward, *rest

    game = Game(max_cycles=50)
    if habit == "converted":  # which leaves an agent's total in place after its turn
        game = pettingzoo.utils.parallel_to_aec(rps.parallel_env(max_cycles=50))
    env = gym.wrappers.TimeLimit(
        multiagent.from_pettingzoo(game if factor == 1 else Scaled(game)), 6
    )
    env.reset(seed=0)
    rewards = [env.step({"player_0": 1, "player_1": 0})[1].tolist() for _ in range(6)]
    assert rewards == [[0, 0], [factor, -factor]] * 3
