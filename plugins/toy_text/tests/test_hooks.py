"""What a subclass or a patch overrides in Gymnasium is followed here, or warned of."""

import importlib
import inspect

import numpy as np
import pytest

import gymcore
from gymcore.envs.toy_text import BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from tests.support.compare import assert_same

CLASSES = [BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv]


def theirs(cls):
    module = cls.__module__.replace("gymcore_toy_text", "gymnasium.envs.toy_text")
    return getattr(importlib.import_module(module), cls.__name__)


class SoftCliff:
    def _calculate_transition_prob(self, current, move):
        outcomes = super()._calculate_transition_prob(current, move)
        return [(p, s, -7 if r == -100 else r, t) for p, s, r, t in outcomes]


class Cylinder:
    def _limit_coordinates(self, coord):
        coord[1] %= self.shape[1]
        return super()._limit_coordinates(coord)


class Kind:
    def _pickup(self, taxi_loc, pass_idx, reward):
        return super()._pickup(taxi_loc, pass_idx, reward)[0], 2

    def _dropoff(self, taxi_loc, pass_idx, dest_idx, default_reward):
        return pass_idx, default_reward * 3, taxi_loc == (2, 2)


class Gripping:
    def _calc_new_position(self, row, col, movement):
        return super()._calc_new_position(row, col, (movement[0], 0))


class DryInTheNorth:
    def _build_rainy_transitions(self, row, *rest):
        build = super()._build_rainy_transitions if row else self._build_dry_transitions
        build(row, *rest)

    def _build_dry_transitions(self, row, col, pass_idx, dest_idx, action):
        super()._build_dry_transitions(row, col, pass_idx, dest_idx, action)
        self.P[self.encode(row, col, pass_idx, dest_idx)][action].append((0.0, 0, -5, True))


class Reversed:
    def encode(self, *situation):
        return 499 - super().encode(*situation)

    def decode(self, i):
        return super().decode(499 - i)


@pytest.mark.parametrize("is_wet", [False, True])
@pytest.mark.parametrize(
    ("mixin", "cls"),
    [
        *((each, CliffWalkingEnv) for each in (SoftCliff, Cylinder)),
        *((each, TaxiEnv) for each in (Kind, Gripping, DryInTheNorth, Reversed)),
    ],
)
def test_overrides_build_the_table_that_they_build_in_gymnasium(mixin, cls, is_wet):
    ours, reference = (type("Sub", (mixin, base), {})(None, is_wet) for base in (cls, theirs(cls)))
    assert ours.P == reference.P
    assert ours.P != cls(None, is_wet).P or (mixin is Gripping and not is_wet)
    np.testing.assert_array_equal(ours.initial_state_distrib, reference.initial_state_distrib)
    if cls is TaxiEnv:
        np.testing.assert_array_equal(ours.masks, list(map(reference.action_mask, range(500))))


def test_a_compiled_batch_follows_a_patched_class(monkeypatch):
    monkeypatch.setattr(TaxiEnv, "_pickup", lambda self, cell, passenger, reward: (passenger, 5))
    envs = gymcore.make_vec("Taxi-v4", 2, "vector_entry_point")
    envs.reset(seed=0)
    assert envs.step([4, 4])[1].tolist() == [5, 5]


@pytest.mark.parametrize("cls", CLASSES[1:])
def test_render_goes_through_gymnasiums_two_methods(cls):
    class Edited(cls):
        def _render_text(self):
            return super()._render_text() + "!"

        def _render_gui(self, mode):
            return super()._render_gui(mode)[::-1]

    for mode, edit in (("ansi", lambda text: text + "!"), ("rgb_array", np.flipud)):
        edited, plain = Edited(mode), cls(mode)
        assert_same(edited.reset(seed=0), plain.reset(seed=0))
        assert_same(edited.render(), edit(plain.render()))


@pytest.mark.parametrize("cls", CLASSES)
def test_each_of_gymnasiums_methods_exists_or_warns(cls):
    for name, _ in inspect.getmembers(theirs(cls), inspect.isfunction):
        if name in vars(theirs(cls)) and not hasattr(cls, name):
            with pytest.warns(UserWarning, match=f"does not call Sub.{name}"):
                type("Sub", (cls,), {name: lambda self: None})()
    assert type("Sub", (cls,), {})().reset(seed=0)[0] == theirs(cls)().reset(seed=0)[0]


@pytest.mark.parametrize(
    ("cls", "name"),
    [
        *((cls, "categorical_sample") for cls in CLASSES[1:]),
        *((BlackjackEnv, name) for name in ("cmp", "draw_card", "draw_hand", "is_bust")),
        *((BlackjackEnv, name) for name in ("is_natural", "score", "sum_hand", "usable_ace")),
    ],
)
def test_a_patched_function_warns_in_old_envs_and_new(cls, name, monkeypatch):
    env = cls()
    monkeypatch.setattr(f"{cls.__module__}.{name}", abs)
    for use in (env.reset, cls):
        with pytest.warns(UserWarning, match=f"does not call {cls.__module__}.{name}"):
            use()


def test_a_mask_that_is_replaced_too_late_warns():
    env = type("Open", (TaxiEnv,), {"action_mask": lambda self, state: np.ones(6, np.int8)})()
    assert env.reset(seed=0)[1]["action_mask"].all()
    env.action_mask = lambda state: np.zeros(6, np.int8)
    with pytest.warns(UserWarning, match="action_mask is called only as the env is built"):
        env.reset()


def test_a_fickle_passenger_warns_of_other_numbers():
    with pytest.warns(UserWarning, match=r"does not follow Sub\.encode"):
        type("Sub", (Reversed, TaxiEnv), {})(fickle_passenger=True)
