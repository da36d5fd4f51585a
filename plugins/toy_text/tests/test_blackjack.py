"""Blackjack's hands, and the functions on them."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import blackjack as reference
from hypothesis import example, given
from hypothesis import strategies as st

import gymcore
from gymcore.envs.toy_text import blackjack
from gymcore.error import InvalidValue, ResetNeeded

pytestmark = pytest.mark.smoke

cards = st.integers(1, 10)
hands = st.lists(cards, min_size=1, max_size=4) | st.lists(
    st.integers(1, 2), min_size=1, max_size=21
)


@given(hands)
@example([10, 1])
@example([5, 1, 10])
def test_functions_on_hands_agree_with_gymnasium(hand):
    for name in ("usable_ace", "sum_hand", "is_bust", "score", "is_natural"):
        assert getattr(blackjack, name)(hand) == getattr(reference, name)(hand)


def test_cards_are_drawn_and_compared_as_in_gymnasium():
    ours, theirs = np.random.default_rng(1), np.random.default_rng(1)
    for _ in range(50):
        hand = blackjack.draw_hand(ours)
        assert hand == reference.draw_hand(theirs)
        assert blackjack.cmp(*hand) == reference.cmp(*hand)


@given(hands, hands, st.booleans(), st.booleans(), st.integers(0, 1))
@example([1, 10], [10, 1], True, False, 0)
@example([1, 10], [10, 1], False, True, 0)
@example([1, 10], [7, 7, 7], True, False, 0)
@example([1, 10], [7, 7, 7], False, True, 0)
@example([1, 10], [10, 8], False, True, 0)
@example([1] * 21, [1, 1], True, False, 1)
def test_assigned_hands_play_out_as_in_gymnasium(player, dealer, sab, natural, action):
    results = []
    for lib in (gymcore, gymnasium):
        env = lib.make("Blackjack-v1", sab=sab, natural=natural).unwrapped
        env.reset(seed=0)
        env.player, env.dealer = list(player), list(dealer)
        results.append((env.step(action), env.player, env.dealer))
    assert results[0] == results[1]


def test_hands_can_be_edited_in_place():
    env = blackjack.BlackjackEnv(render_mode="ansi")
    env.reset(seed=0)
    env.player[:] = [1, 5]
    env.player.append(4)
    env.dealer[:] = [9, 10]
    assert env.render() == "Dealer: 9 ?\nPlayer: A 5 4 (20, usable ace)\n"
    assert env.step(0)[:3] == ((20, 9, 1), 1.0, True)


@pytest.mark.exhaustive
def test_a_compiled_batch_takes_and_gives_hands():
    envs = gymcore.make_vec("Blackjack-v1", 2)
    envs.reset(seed=0)
    envs.set_attr("player", [[1] * 19, [10, 6]])
    envs.set_attr("dealer", [[10, 8], [7, 10]])
    envs.set_attr("deck", [[2], [2]])
    assert envs.step([1, 0])[1].tolist() == [0, -1]
    assert envs.get_attr("player") == ([1] * 19 + [2], [10, 6])
    assert envs.get_attr("dealer_top_card_value_str")[1] == "7"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("player", [11, 2]),
        ("player", [0]),
        ("player", 21),
        ("player", [1] * 31),
        ("dealer", []),
        ("dealer_top_card_suit", "X"),
        ("dealer_top_card_value_str", "5"),
    ],
)
def test_impossible_cards_are_refused(name, value):
    env = blackjack.BlackjackEnv()
    env.reset(seed=0)
    before = env.full_state
    with pytest.raises(InvalidValue, match=name):
        setattr(env, name, value)
    assert env.full_state == before


def test_a_full_hand_loses_no_card():
    env = blackjack.BlackjackEnv()
    env.reset(seed=0)
    env.player = [1] * 30
    with pytest.raises(ResetNeeded, match="reset"):
        env.step(1)
    assert env.player == [1] * 30


def test_the_deck_can_be_changed(monkeypatch):
    class Fours(blackjack.BlackjackEnv):
        deck = [4]

    monkeypatch.setattr(blackjack, "deck", [3])
    env = blackjack.BlackjackEnv()
    assert env.reset(seed=0)[0] == (6, 3, 0)
    assert Fours().reset(seed=0)[0] == (8, 4, 0)
    env.deck = [11]
    with pytest.raises(InvalidValue, match="deck"):
        env.reset()
    assert blackjack.deck == [3]
