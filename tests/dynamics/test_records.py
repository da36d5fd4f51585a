"""The parameters in compiled rules are the author's dataclass, and no edit goes unnoticed."""

import dataclasses
import functools
import importlib
import pickle
import sys
import types
from dataclasses import dataclass, field
from typing import NamedTuple

import cloudpickle
import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.error import CompileError
from gymcore.spaces import Box, Discrete
from gymcore.vector import SyncVectorEnv
from tests.support.compare import assert_same_run


@dataclass(frozen=True)
class Shop:
    stock: int = 5
    path: list = field(default_factory=lambda: [3, 1, 2])
    empty: tuple = ()
    prices: np.ndarray = field(default_factory=lambda: np.array([0.1, 0.2]))

    def index(self, day):
        return day * self.stock

    @functools.cached_property
    def double(self):
        return 2 * self.stock

    @classmethod
    def tax(cls):
        return 1.0


class Till(NamedTuple):
    day: int

    def count(self):
        return 7 * self.day


def define(reward, parameters=Shop, actions=None, **more):
    class Defined(DynamicsEnv):
        action_space, observation_space = actions or Discrete(2), Box(0, np.inf, (), float)
        dynamics = Dynamics(
            parameters=parameters,
            initial=lambda p, rng, *options: Till(0),
            transition=lambda p, till, action, rng: (Till(till.day + 1), reward(p, till), False),
            observation=lambda p, till: till.day,
            **more,
        )

    return gym.EnvSpec("Defined-v0", Defined, disable_env_checker=True)


def both(spec):
    return gym.make_vec(spec, 2, "compiled"), gym.make_vec(spec, 2, "sync")


def test_a_records_own_members_come_before_those_of_a_tuple():
    def reward(p, till):
        facts = isinstance(p, Shop) + 2 * isinstance(p, tuple) + 4 * hasattr(p, "path")
        return p.index(till.day) + p.double + till.count() + 100.0 * facts

    assert_same_run(*both(define(reward)), 4)


def test_a_list_that_would_need_another_layout_is_refused():
    with pytest.raises(CompileError, match="table of other items"):
        gym.make_vec(
            define(lambda p, till: (p.path if till.day > 500 else [0.5])[0]), 2, "compiled"
        )
    assert_same_run(*both(define(lambda p, till: (list(p.path) if till.day else [0.5])[0])), 3)


def test_a_table_keeps_the_dtype_that_it_is_given():
    def reward(p, till):
        return float(p.prices[0] * 0.3) + (p.path[p.empty[0]] if p.empty else 0)

    batches = both(define(reward))
    for envs in batches:
        envs.set_attr("prices", [np.float32([0.1, 0.2])] * 2)
        envs.set_attr("empty", [(1,)] * 2)
    saved = gym.snapshot(batches[0])
    assert_same_run(*batches, 3)
    gym.restore(fresh := gym.make_vec(define(reward), 2), saved)
    assert fresh.get_attr("prices")[0].dtype == np.float32


settings = types.ModuleType("settings")


def test_what_is_added_or_replaced_counts_from_the_next_reset(monkeypatch):
    def reward(p, till):
        return p.tax() + till.count() + getattr(settings, "BONUS", 0.0) + abs(till.day - 9)

    batches = both(define(reward))
    for change in (
        lambda: monkeypatch.setattr(Shop, "tax", classmethod(lambda cls: 2.0)),
        lambda: monkeypatch.setattr(Till, "count", lambda self: 3),
        lambda: monkeypatch.setattr(settings, "BONUS", 5.0, raising=False),
        lambda: monkeypatch.setitem(globals(), "abs", lambda x: 40),
    ):
        change()
        assert_same_run(*batches, 3)


def test_a_record_may_have_slots():
    record = dataclasses.make_dataclass("Slim", [("name", str, "a")], slots=True)
    assert_same_run(*both(define(lambda p, till: float(p.name == "a"), record)), 2)


@pytest.mark.parametrize(
    "more",
    [
        {"actions": Box(0, 2**64 - 1, (1,), np.uint64)},
        {"options": dataclasses.make_dataclass("Options", [("start", tuple, (1, 2))])},
    ],
)
def test_what_columns_cannot_hold_runs_sync(more):
    with pytest.warns(UserWarning, match="run on the sync backend, because Defined-v0 cannot"):
        envs = gym.make_vec(define(lambda p, till: 0.0, **more), 2)
    assert isinstance(envs, SyncVectorEnv)


def test_a_class_survives_cloudpickle():
    spec = pickle.loads(cloudpickle.dumps(define(lambda p, till: 0.0)))
    assert gym.make(spec).unwrapped.path == [3, 1, 2]


def test_the_code_that_was_imported_is_what_runs(tmp_path, monkeypatch):
    def load(text):
        file.write_text(text)
        sys.modules.pop("edited_rules", None)
        importlib.invalidate_caches()
        return importlib.import_module("edited_rules").reward

    file, text = tmp_path / "edited_rules.py", "def reward(p, t):\n    return t.day - p.stock\n"
    swapped = text.replace("t.day - p.stock", "p.stock - t.day")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    reward = load(text)
    file.write_text(f"# A comment moves it.\n{text}")
    assert_same_run(*both(define(reward)), 2)
    assert_same_run(*both(define(load(f"\n\n{swapped}"))), 2)
    reward = load(text.replace("p.stock", "p.double"))
    file.write_text(swapped.replace("p.stock", "p.double"))
    with pytest.warns(UserWarning, match="edited since"):
        assert isinstance(gym.make_vec(define(reward), 2), SyncVectorEnv)


@pytest.mark.exhaustive
def test_a_new_annotation_is_no_match_for_the_cache(site, tmp_path):
    script = """
        from records import Parameters
        from tests.dynamics.test_records import define
        envs = gym.make_vec(define(lambda p, till: p.force, Parameters), 1, "compiled")
        envs.reset()
        assert envs.step([0])[1][0] == 2
    """
    for kind in ("int", "float"):
        text = f"from dataclasses import dataclass\n@dataclass\nclass Parameters: force: {kind} = 2"
        site.write("records.py", text)
        site.run(script, GYMCORE_CACHE_DIR=str(tmp_path / "cache"))
