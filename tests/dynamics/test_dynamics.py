import copy
import dataclasses
import math
import re
from dataclasses import dataclass

import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv, power, power32, round32
from gymcore.error import CompileError, DynamicsError, InvalidAction, ResetNeeded, UnsupportedMode
from gymcore.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.envs import SHOP, Shop
from tests.support.site import ROOT


@dataclass(frozen=True)
class Table:
    table: tuple = (1.0, 2.0)


def define(transition, initial=lambda p, rng: 0.0, *, seen=None, actions=None, **more):
    """Return the spec of an env that shows its whole state."""
    rules = {"observation": lambda p, state: state, **more}

    class Defined(DynamicsEnv):
        dynamics = Dynamics(parameters=Table, initial=initial, transition=transition, **rules)

        def __init__(self):
            super().__init__()
            self.observation_space = Box(-np.inf, np.inf, (), float) if seen is None else seen
            self.action_space = Discrete(3) if actions is None else actions

    return gym.EnvSpec("Defined-v0", Defined, disable_env_checker=True)


def assert_compiled_equals_interpreted(spec, count=64, steps=50):
    batches = [gym.make_vec(spec, count, mode) for mode in ("vector_entry_point", "sync")]
    assert_same_run(*batches, steps)


@pytest.mark.exhaustive
def test_every_draw_equals_numpys():
    def draw_all(p, state, action, rng):
        small = rng.integers(13), rng.integers(-3, 4), rng.integers(1, 6, endpoint=True)
        edges = rng.integers(5, 6), rng.integers(2**32), rng.integers(2**32 - 1), rng.choice(7)
        wide = rng.integers(3 * 2**30), rng.integers(-(2**62), 2**62 + 2**61) % 1000
        floats = rng.random(), rng.uniform(), rng.uniform(-2, 5.5), rng.choice(p.table)
        a, b, c, d, e, f, g, h, i = small + edges + wide
        whole = float(a), float(b), float(c), float(d), float(e), float(f), float(g), float(h)
        return (*whole, float(i), *floats, rng.normal(), rng.normal(3, scale=0.5)), 0.0, False

    seen = Box(-np.inf, np.inf, (15,), float)
    first = (0.0,) * 15
    assert_compiled_equals_interpreted(define(draw_all, lambda p, rng: first, seen=seen), steps=200)


def test_arithmetic_is_the_same_to_the_bit():
    def compute(p, state, action, rng):
        x = rng.normal() * 10.0 ** rng.integers(-3, 4)
        squares = power(x, 2), power32(x, 2), math.pow(x, 2.0), power(abs(x), 1.5)
        narrow = round32(x) * 0.1, float(np.float32(x)) * 0.1, round32(1e300 * x)
        return (*squares, *narrow, math.sin(x), math.cos(x), x % math.tau), 0.0, False

    seen, first = Box(-np.inf, np.inf, (10,), float), (0.0,) * 10
    assert_compiled_equals_interpreted(define(compute, lambda p, rng: first, seen=seen), 256, 150)


@pytest.mark.exhaustive
def test_nested_actions_and_observations():
    def echo(p, state, action, rng):
        grid, (left, right), lamp = action.grid, action.pair, action.lamps[0]
        return ((grid[0][1], grid[1][0]), (float(left * 100), float(right + lamp))), 0.0, False

    actions = Dict(
        pair=MultiDiscrete([3, 4], np.int8, start=[100, -2]),
        grid=Box(-1, 1, (2, 2)),
        lamps=MultiBinary(2),
    )
    first, seen = ((0.0, 0.0), (0.0, 0.0)), Box(-np.inf, np.inf, (2, 2))
    assert_compiled_equals_interpreted(
        define(echo, lambda p, rng: first, seen=seen, actions=actions), 4
    )


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("transition", "error"),
    [
        (lambda p, state, action, rng: (state + 1, p.table[int(state)], False), IndexError),
        (lambda p, state, action, rng: (state + 1, 1 / (2 - state), False), ZeroDivisionError),
        (lambda p, state, action, rng: (state + 1, rng.uniform(state, 1.5), False), ValueError),
    ],
)
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_faults_in_the_rules_raise_on_both_backends(transition, error, mode):
    envs = gym.make_vec(define(transition), 2, mode)
    envs.reset()
    envs.step([0, 0])
    envs.step([0, 0])
    with pytest.raises(error):
        envs.step([0, 0])
    with pytest.raises(ResetNeeded, match=error.__name__):
        envs.step([0, 0])


def divide_by_the_action(p, state, action, rng, top=2.0):
    return top / action, 0.0, True


def look_before_the_table(p, state, action, rng):
    return state + 1, p.table[-3 * (action == 0)], True


def refuse_zero(p, state, action, rng):
    if action == 0:
        raise KeyError("no move from", state)
    return state + 1, 0.0, True


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("transition", "precision", "error", "words"),
    [
        (divide_by_the_action, "exact", ZeroDivisionError, "division by zero"),
        (look_before_the_table, "exact", IndexError, "out of range"),
        (look_before_the_table, "fast", IndexError, "out of range"),
        (refuse_zero, "exact", KeyError, "'no move from', 0.0"),
        (refuse_zero, "fast", KeyError, "'no move from', 0.0"),
    ],
)
def test_any_env_raises_unless_it_is_only_being_reset(transition, precision, error, words):
    envs = gym.make_vec(define(transition), 75, vector_kwargs={"precision": precision})
    for index in (0, 37, 74):
        envs.reset()
        assert envs.step(np.ones(75, int))[2].all()
        assert not envs.step(np.zeros(75, int))[0].any()
        with pytest.raises(error, match=words) as caught:
            envs.step((np.arange(75) != index).astype(int))
        assert caught.value.env_index == index
        line = transition.__code__.co_firstlineno + 1 + (transition is refuse_zero)
        assert f'test_dynamics.py", line {line}, in' in caught.value.__notes__[0]


@pytest.mark.exhaustive
def test_an_env_that_is_being_reset_runs_no_transition(capfd):
    def announce(p, state, action, rng):
        print(action)
        return state, 0.0, True

    envs = gym.make_vec(define(announce), 40)
    envs.reset()
    capfd.readouterr()
    envs.step([1] * 40)
    envs.step([2] * 40)
    assert capfd.readouterr().out.split() == ["1"] * 40


def test_an_env_that_raised_keeps_the_state_that_led_to_it():
    envs = gym.make_vec(define(refuse_zero, lambda p, rng: 7.0), 40)
    envs.reset()
    with pytest.raises(KeyError):
        envs.step([0] * 40)
    assert envs.get_attr("state") == (7.0,) * 40


@pytest.mark.exhaustive
@pytest.mark.parametrize("precision", ["exact", "fast"])
@pytest.mark.parametrize(
    "transition",
    [
        lambda p, state, action, rng: (state, action == 1, action),
        lambda p, state, action, rng: (state, np.float32(action), False),
        lambda p, state, action, rng: (state, action if action < 3 else None, False),
        lambda p, state, action, rng: (state, True, rng.integers(2)),
    ],
    ids=["bool", "float32", "optional", "drawing"],
)
def test_a_reward_and_a_flag_may_be_any_number(transition, precision):
    spec = define(transition)
    ours = gym.make_vec(spec, 40, None, {"precision": precision, "autoreset_mode": "SameStep"})
    assert_same_run(ours, gym.make_vec(spec, 40, "sync", {"autoreset_mode": "SameStep"}), 6)


def test_a_power_of_a_constant_is_the_same_to_the_bit():
    def grow(p, state, action, rng):
        x = rng.normal()
        return (power(2.0, x), power(0.5, x), math.pow(10.0, x), power32(2.0, x)), 0.0, False

    spec = define(grow, lambda p, rng: (0.0,) * 4, seen=Box(0, np.inf, (4,), float))
    assert_compiled_equals_interpreted(spec, count=200, steps=100)


def test_a_vectorised_loop_is_exact_too():
    def swing(p, state, action, rng):
        pull = math.sin(state) / (2 + math.cos(state)) + math.exp(-abs(state)) * math.tanh(state)
        return state * 1.7 + pull / 3 - action * 0.1, pull * pull + state, abs(state) > 1e4

    spec = define(swing, lambda p, rng: rng.normal())
    assert_compiled_equals_interpreted(spec, count=203)


def test_an_observation_too_large_for_its_dtype_is_not_wrapped():
    spec = define(
        lambda p, state, action, rng: ((state[0] + 200,), 0.0, False),
        lambda p, rng: (0,),
        seen=Box(0, 255, (1,), np.uint8),
    )
    for mode in ("vector_entry_point", "sync"):
        envs = gym.make_vec(spec, 1, mode)
        envs.reset()
        assert envs.step([0])[0].tolist() == [[200]]
        with pytest.raises(DynamicsError):
            envs.step([0])


def test_code_that_cannot_be_compiled_gets_a_short_error_with_its_line():
    def count_digits(state):
        return len(re.findall("1", str(state)))

    spec = define(lambda p, state, action, rng: (state, float(count_digits(state)), False))
    with pytest.raises(DynamicsError) as caught:
        gym.make_vec(spec, 2, "compiled")
    message = str(caught.value)
    assert f'test_dynamics.py", line {count_digits.__code__.co_firstlineno + 1}' in message
    assert 'vectorization_mode="sync"' in message
    assert len(message.splitlines()) <= 4


@pytest.mark.parametrize(
    ("transition", "message"),
    [
        (lambda p, state, action, rng: (state + 0.5, 0.0, False), "make it float in both"),
        (lambda p, state, action, rng: (0.5 if state else 1, 0.0, False), "expected an integer"),
        (lambda p, state, action, rng: ((state, 1), 0.0, False), "expected a number"),
        (lambda p, state, action, rng: state, r"expected \(state, reward, terminated\)"),
    ],
)
def test_a_state_that_changes_its_type_is_refused_not_truncated(transition, message):
    with pytest.raises(DynamicsError, match=message):
        gym.make_vec(define(transition, lambda p, rng: 0), 2, "compiled")


def test_a_transition_that_returns_what_step_does_is_refused_with_its_line():
    with pytest.raises(CompileError, match=r"(?s)state, reward, terminated.*test_dynamics\.py"):
        gym.make_vec(define(lambda p, s, a, rng: (s, 0.0, False, False, {})), 2, "compiled")


def test_unsupported_definitions_are_refused():
    def stay(p, state, action, rng):
        return state, 0.0, False

    with pytest.raises(DynamicsError, match="observation_space: expected Discrete"):
        gym.make_vec(define(stay, seen=Text(3)), 2, "compiled")
    with pytest.raises(DynamicsError, match=r"observation: expected shape \(3,\)"):
        gym.make(define(stay, seen=Box(0, 1, (3,)))).reset()
    with pytest.raises(DynamicsError, match="expected a dataclass"):
        Dynamics(parameters=dict, initial=stay, transition=stay, observation=stay)


@pytest.mark.exhaustive
def test_a_redefined_constant_is_not_stale():
    for stride in (1.0, 2.0):
        envs = gym.make_vec(define(lambda p, state, action, rng: (state + stride, 0.0, False)))  # noqa: B023
        envs.reset()
        assert envs.step([0])[0][0] == stride


def test_parameters_are_attributes():
    class Dear(Shop):
        price = 7

    env, other = Dear(capacity=5), Dear()
    assert (Shop.price, Dear.price, env.price, env.capacity, other.capacity) == (2, 7, 7, 5, 9)
    env.price = np.float32(0.5)
    env.demand[:] = 3
    assert (type(env.price), other.price, other.demand.max()) == (float, 7, 5)
    env.reset(seed=0)
    assert env.step((0, [0]))[1] == 1.5
    Dear.price = 8
    assert Dear().parameters.price == 8


@pytest.mark.parametrize(
    ("name", "value"),
    [("price", "3"), ("price", math.nan), ("capacity", 2.5), ("pricing", 1), ("demand", [[1], []])],
)
def test_a_bad_parameter_is_refused(name, value):
    env = Shop()
    with pytest.raises(ValueError, match=f"{name}: expected"):
        setattr(env, name, value)
    assert_same(vars(env.parameters), vars(Shop().parameters))


def test_bad_arguments_to_the_constructor():
    with pytest.raises(TypeError, match="Did you mean 'price'"):
        Shop(prise=3)
    with pytest.raises(UnsupportedMode, match="'ansi'"):
        Shop(render_mode="human")


def test_refused_calls_leave_the_env_as_it_was():
    env, twin = gym.make(SHOP), gym.make(SHOP)
    assert_same_run(env, twin, 3)
    with pytest.raises(InvalidAction, match=r"action\[1\]\[0\]: expected a number, found nan"):
        env.step((0, [math.nan]))
    with pytest.raises(ValueError, match="stock: expected an integer"):
        env.reset(seed=9, options={"stock": "many"})
    with pytest.raises(ValueError, match="state: expected 3 entries"):
        env.unwrapped.state = (1, 2)
    assert_same_from_here(env, twin)


def test_infos_do_not_alias_the_tables():
    env = Shop()
    env.reset(seed=0)[1]["demand"][:] = 99
    assert env.demand.max() == 5


def test_a_shallow_copy_branches_the_state():
    env = gym.make("CartPole-v1").unwrapped
    env.reset(seed=0)
    before, branch = env.state.copy(), copy.copy(env)
    branch.gravity = 1
    branch.step(0)
    assert_same(env.state, before)
    assert env.gravity == 9.8


@pytest.mark.parametrize("narrow", [np.float32, np.int8])
def test_a_narrow_number_in_the_state_gives_syncs_result(narrow):
    def add(p, state, action, rng):
        return state + narrow(3 * rng.random()) if rng.random() < 0.5 else state, 0.0, False

    zero = narrow(0).item()
    spec = define(add, lambda p, rng: zero, observation=lambda p, state: state * 0.1)
    assert_compiled_equals_interpreted(spec, 2, 20)


def shop_with(transition):
    class Changed(Shop):
        dynamics = dataclasses.replace(Shop.dynamics, transition=transition)

    return gym.EnvSpec("Changed-v0", Changed)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "use",
    [
        lambda p: "fixed" == p.pricing,  # noqa: SIM300
        lambda p: p.pricing != "fixed",
        lambda p: p.pricing in ("a", "fixed"),
        lambda p: len(p.pricing),
        lambda p: bool(p.pricing),
        lambda p: p.pricing.startswith("fix"),
    ],
)
def test_a_string_parameter_is_a_string(use):
    spec = shop_with(lambda p, state, action, rng: (state, float(use(p)), False))
    assert_compiled_equals_interpreted(spec, 2, 2)


def test_a_rule_that_writes_to_a_table_does_not_compile():
    def hoard(p, state, action, rng):
        p.demand[0, 0] += 1
        return state, 0.0, False

    with pytest.raises(DynamicsError, match="cannot be compiled"):
        gym.make_vec(shop_with(hoard), 2, "compiled")


def test_an_array_observation_is_not_wrapped_either():
    spec = define(
        lambda p, state, action, rng: (state + 200, 0.0, False),
        lambda p, rng: 0,
        observation=lambda p, state: np.array([state]),
        seen=Box(0, 255, (1,), np.uint8),
    )
    envs = gym.make_vec(spec, 1)
    envs.reset()
    envs.step([0])
    with pytest.raises(DynamicsError):
        envs.step([0])


NUMBAS_HELPERS = """
    from tests.dynamics.test_dynamics import define

    def scaled(factor, decorate):
        @decorate
        def helper(x):
            return x * factor

        return define(lambda p, state, action, rng: (helper(3.0), 0.0, False))
"""


@pytest.mark.heavy
def test_a_helper_that_is_decorated_with_numba_compiles_and_is_never_stale(overlay, site):
    site.write("helpers.py", NUMBAS_HELPERS)
    overlay(ROOT / "tests/requirements/numba.txt").run(f"""
        sys.path.append({str(site.folder)!r})
        import itertools, numba
        from helpers import scaled

        for factor, decorate in itertools.product((1.0, 2.0), (numba.njit, numba.vectorize)):
            envs = gym.make_vec(scaled(factor, decorate), 1, "compiled")
            envs.reset()
            assert envs.step([0])[0][0] == 3 * factor
    """)


def test_a_huge_action_runs_sync():
    spec = define(lambda p, state, action, rng: (state, 0.0, False), actions=MultiBinary((20, 20)))
    with pytest.warns(UserWarning, match="at most 128 numbers"):
        envs = gym.make_vec(spec, 2)
    assert isinstance(envs, gym.vector.SyncVectorEnv)


@pytest.mark.exhaustive
def test_a_derived_parameter_follows_its_source():
    @dataclass
    class Square:
        side: float = 2.0
        area: float = dataclasses.field(init=False)

        def __post_init__(self):
            self.area = self.side * self.side

    class Tile(define(lambda *_: None).entry_point):
        dynamics = Dynamics(
            parameters=Square,
            initial=lambda p, rng: p.area,
            transition=lambda p, state, action, rng: (state, 0.0, False),
            observation=lambda p, state: state,
        )

    envs = gym.make_vec(gym.EnvSpec("Tile-v0", Tile), 2)
    envs.set_attr("side", [3, 4])
    assert tuple(envs.reset()[0]) == envs.get_attr("state") == (9, 16)
    with pytest.raises(AttributeError, match="derived"):
        envs.set_attr("area", 1)


def test_a_subclass_may_offer_other_spaces_and_convert_around_super():
    class Simple(gym.envs.classic_control.PendulumEnv):
        def __init__(self):
            super().__init__()
            self.action_space, self.observation_space = Discrete(3), Dict(spin=Box(-8, 8))

        def step(self, action):
            seen, *rest = super().step(np.array([2.0 * (action - 1)]))
            return {"spin": seen[2:]}, *rest

    env, plain = Simple(), gym.make("Pendulum-v1")
    assert_same(env.reset(seed=0), plain.reset(seed=0))
    assert_same(env.step(2)[0]["spin"], plain.step([2.0])[0][2:])


def test_a_bad_edit_of_the_state_can_be_overruled():
    env = gym.make("CartPole-v1").unwrapped
    env.reset(seed=0)
    env.state[0] = np.nan
    with pytest.raises(ValueError, match=r"state\[0\]"):
        env.step(0)
    env.state = [0, 0, 0, 0]
    assert env.step(0)[0][0] == 0


class Echo(DynamicsEnv):
    observation_space = action_space = Discrete(2)
    dynamics = Dynamics(
        parameters=Table,
        initial=lambda p, rng: 0,
        transition=lambda p, state, action, rng: (action, p.table[1], False),
        observation=lambda p, state: state,
    )


class EchoWithProperties(Echo):
    observation_space = action_space = property(lambda self: Discrete(2))


@pytest.mark.parametrize("cls", [Echo, EchoWithProperties])
def test_spaces_declared_on_the_class(cls):
    env = cls()
    assert (env.reset()[0], env.step(1)[:2]) == (0, (1, 2.0))
    with pytest.raises(InvalidAction):
        env.step(2)
    assert_compiled_equals_interpreted(gym.EnvSpec("Echo-v0", cls), 4, 5)


def test_an_env_can_replace_the_spaces_of_its_class():
    env = Echo()
    env.reset()
    for count in (3, 4):
        env.action_space = env.observation_space = Discrete(count)
        assert env.step(count - 1)[0] == count - 1


def test_a_port_refuses_a_replaced_hook_by_default():
    class Port(Echo):
        unused_hooks = {"step": ("_reward",), "reset": ("_deal",)}

    env = Port()
    env.reset()
    env._reward = env._deal = abs
    with pytest.raises(gym.error.UnsupportedOverride, match=r"Port\._reward"):
        env.step(0)
    with pytest.raises(gym.error.UnsupportedOverride, match=r"Port\._deal"):
        env.reset()


def test_parameters_that_a_constructor_puts_in_the_dict():
    class Configured(Echo):
        def __init__(self):
            super().__init__()
            self.__dict__.update(table=(1.0, 7.0))

    envs = gym.make_vec(gym.EnvSpec("Echo-v0", Configured), 2, "vector_entry_point")
    envs.reset(seed=0)
    assert envs.step([0, 1])[1].tolist() == [7, 7]
