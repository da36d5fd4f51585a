import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidType
from gymcore_minigrid import MiniGridEnv, cells, wrappers
from tests.support.compare import assert_same

ID = "MiniGrid/GoToDoor-5x5-v0"


@pytest.mark.parametrize(
    "stack",
    [
        [wrappers.ImgObsWrapper, "RecordEpisodeStatistics"],
        [wrappers.OneHotPartialObsWrapper, wrappers.MissionIndexWrapper],
        pytest.param([wrappers.FullyObsWrapper], marks=pytest.mark.heavy),
        pytest.param([wrappers.RGBImgObsWrapper], marks=pytest.mark.heavy),
        pytest.param([wrappers.RGBImgPartialObsWrapper], marks=pytest.mark.heavy),
    ],
)
def test_a_view_keeps_the_compiled_batch(stack):
    mode = {"autoreset_mode": "SameStep"}
    both = [gym.make_vec(ID, 3, backend, mode, stack) for backend in ("compiled", "sync")]
    assert_same(*(envs.reset(seed=0) for envs in both))
    for actions in np.random.default_rng(0).integers(7, size=(20, 3)):
        ours, theirs = (envs.step(actions) for envs in both)
        assert_same(ours[:4], theirs[:4])
        assert_same(ours[4].get("final_obs"), theirs[4].get("final_obs"))
        assert ours[0] in both[0].observation_space


def test_the_missions_index_stands_for_its_text():
    env, numbered = gym.make("MiniGrid/PutNear-6x6-N2-v1"), gym.make("MiniGrid/PutNear-6x6-N2-v1")
    numbered = wrappers.MissionIndexWrapper(numbered)
    for seed in range(10):
        text, index = (each.reset(seed=seed)[0]["mission"] for each in (env, numbered))
        assert env.unwrapped.mission_space.texts[index] == text


def test_a_view_refuses_what_it_cannot_read():
    with pytest.raises(InvalidType, match="MiniGrid/"):
        wrappers.FullyObsWrapper(wrappers.ImgObsWrapper(gym.make(ID)))
    with pytest.raises(InvalidType, match="before other wrappers"):
        wrappers.OneHotPartialObsWrapper(wrappers.RGBImgObsWrapper(gym.make(ID)))
    with pytest.raises(InvalidType, match="before other wrappers"):  # which has the view's shape
        wrappers.OneHotPartialObsWrapper(wrappers.FullyObsWrapper(gym.make(ID, size=7)))


def test_a_frame_shades_what_the_agent_cannot_see():
    frames = []
    for highlight in (True, False):
        env = gym.make("MiniGrid/Empty-16x16-v0", render_mode="rgb_array", highlight=highlight)
        env.reset(seed=0)
        frames.append(env.render().reshape(16, 32, 16, 32, 3))
    expected = np.zeros((16, 16), bool)
    expected[:5, 1:8] = True
    assert_same((frames[0] == frames[1]).all((1, 3, 4)), expected)


@pytest.mark.parametrize("highlight", [True, False])
def test_the_agents_own_frame_shades_hidden_squares_only_with_highlight(highlight):
    options = {"render_mode": "rgb_array", "agent_pov": True, "highlight": highlight}
    env = gym.make("MiniGrid/DoorKey-8x8-v0", **options)
    kinds = env.reset(seed=0)[0]["image"][..., 0]
    tiles = env.render().reshape(7, 32, 7, 32, 3).transpose(2, 0, 1, 3, 4)
    hidden, empty = (tiles[kinds == kind][0] for kind in (cells.UNSEEN, cells.EMPTY))
    assert np.array_equal(hidden, empty) != highlight


class Gallery(MiniGridEnv):
    def layout(self):
        looks = [(kind, cells.OPEN) for kind in range(cells.WALL, cells.LAVA)]
        looks += [(cells.DOOR, cells.CLOSED), (cells.DOOR, cells.LOCKED)]
        for x, (kind, state) in enumerate(looks):
            for color in cells.COLORS:
                self.grid[x, color] = cells.make(kind, color, state)
        self.grid[0, 6], self.agent_pos = cells.RED_LAVA, (1, 6)


def test_small_tiles_tell_all_cells_apart():
    env = Gallery([""], 9, 7, 1, render_mode="rgb_array", tile_size=8, highlight=False)
    env.reset(seed=0)
    tiles = set()
    for env.agent_dir in range(4):
        tiles |= {
            x.tobytes() for x in env.render().reshape(7, 8, 9, 24).swapaxes(1, 2).reshape(63, -1)
        }
    assert len(tiles) == 9 * 6 + 2 + 4  # with lava, an empty square, and the agent
