"""What a subclass or a patch overrides in Gymnasium is followed here."""

import importlib

import numpy as np
import pytest

import gymcore
from gymcore.envs.toy_text import BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from tests.support.compare import assert_same, assert_same_from_here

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


def play_both(build, prepare=lambda env: None, steps=400):
    envs = [build(cls) for cls in (TaxiEnv, theirs(TaxiEnv))]
    assert_same(*(env.reset(seed=1) for env in envs))
    for env in envs:
        prepare(env)
    assert_same_from_here(*envs, steps)


def test_a_mask_may_depend_on_anything():
    class Tired:
        def action_mask(self, state):
            return super().action_mask(state) * (self.lastaction != 1)

    play_both(lambda cls: type("Sub", (Tired, cls), {})())


def test_the_mask_follows_the_map_and_the_stands():
    def open_the_town(env):
        env.desc[env.desc == b"|"] = b":"

    play_both(lambda cls: cls(), open_the_town)
    play_both(lambda cls: cls(), lambda env: setattr(env, "locs", [(2, 2), *env.locs[:3]]))


def test_a_fickle_passenger_follows_other_numbers():
    def board(env):
        env.s = env.encode(2, 2, 4, 1)

    arguments = {"fickle_passenger": True, "fickle_probability": 1.0}
    play_both(lambda cls: type("Sub", (Reversed, cls), {})(**arguments), board, 20)


@pytest.mark.filterwarnings("ignore:.*was built into P")
def test_a_subclass_may_change_the_limits_that_build_the_table():
    class Short:
        def _build_rainy_transitions(self, *arguments):
            self.max_row, self.rainy_probability, self._rainy_lateral_probability = 3, 0.5, 0.25
            if arguments[0] <= self.max_row:
                super()._build_rainy_transitions(*arguments)

    ours, reference = (
        type("Sub", (Short, cls), {})(is_rainy=True) for cls in (TaxiEnv, theirs(TaxiEnv))
    )
    assert ours.P == reference.P


def test_a_hand_that_was_read_or_assigned_stays_the_hand():
    hands = []
    for cls in (BlackjackEnv, theirs(BlackjackEnv)):
        env = cls()
        env.reset(seed=0)
        dealer = env.dealer
        env.player = player = [2, 2]
        env.step(1)
        player[0] = 3
        hands.append((env.step(0), player, dealer))
        env.reset()
        assert env.player is not player
    assert hands[0] == hands[1]
    assert len(hands[0][1]) == 3
