"""What a notebook shows, here through `_repr_html_` and at the end in a real kernel."""

import json
import os
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.utils.env_checker import data_equivalence
from gymcore.utils.notebook import play_episode
from tests.support import loopback, markup
from tests.support.examples import DEFAULT_TEST, examples
from tests.support.site import ROOT


class Counter(gym.Env):
    metadata = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 5}
    observation_space = gym.spaces.Discrete(10)

    def __init__(self, render_mode=None, reward=1.5):
        self.action_space = gym.spaces.Discrete(1000)
        self.render_mode, self.reward, self.actions = render_mode, reward, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = (options or {}).get("start", 0)
        return self.count, {}

    def step(self, action):
        self.actions.append(action)
        self.count += 1
        return self.count, self.reward, self.count == 4, False, {}

    def draw(self, mode):
        raise AssertionError("this would draw a card")

    def render(self):
        assert self.render_mode in ("rgb_array", "ansi")
        self.np_random.random()
        if self.render_mode == "ansi":
            return f"<\x1b[41m{self.count}\x1b[0m>"
        return np.full((16, 16, 3), 50 * self.count, np.uint8)


def shown(thing):
    return markup.parse(thing._repr_html_())


@pytest.mark.parametrize(
    "env_id",
    [
        "CartPole-v1",
        "Taxi-v4",
        *(
            pytest.param(each, marks=pytest.mark.heavy)
            for each in ("LunarLander-v3", "ALE/Pong-v5")
        ),
    ],
)
def test_an_env_without_a_mode_shows_its_frame_and_plays_on_unchanged(env_id):
    with gym.make(env_id) as env, gym.make(env_id, render_mode="rgb_array") as other:
        assert "Call reset()" in markup.text(shown(env))
        env.reset(seed=1), other.reset(seed=1), other.action_space.seed(1)
        with gym.make(env_id) as unseen:
            unseen.reset(seed=1)
            for _ in range(2):
                frame = markup.picture(shown(env).find(".//img").get("src"))
                np.testing.assert_array_equal(frame, other.render())
                action = other.action_space.sample()
                other.step(action)
                assert data_equivalence(env.step(action), unseen.step(action), exact=True)
            assert data_equivalence(env.reset(), unseen.reset(), exact=True)


def test_showing_an_env_takes_no_collected_frame_and_no_random_number():
    env = gym.wrappers.RenderCollection(Counter("rgb_array"))
    env.reset(seed=0), env.step(0)
    state, page = env.np_random.bit_generator.state, shown(env)
    assert markup.picture(page.find(".//img").get("src")).mean() == 50
    assert "WrappersRenderCollection" in markup.text(page)
    assert env.np_random.bit_generator.state == state
    assert len(env.render()) == 2


@pytest.mark.parametrize(
    ("mode", "is_reset", "expected"),
    [
        ("ansi", True, "<0>"),
        (None, True, 'Pass render_mode="rgb_array"'),
        ("human", True, 'Pass render_mode="rgb_array"'),
        ("rgb_array", False, "No frame: AttributeError"),
    ],
)
def test_an_env_without_a_picture_still_has_its_summary(mode, is_reset, expected):
    env = Counter(mode)
    if is_reset:
        env.reset()
    assert expected in markup.text(shown(env))
    assert "Discrete(1000)" in markup.text(shown(env))


def test_a_long_space_is_shortened_and_hides_no_other():
    env = Counter()
    env.action_space = gym.spaces.Tuple([gym.spaces.MultiDiscrete([2] * 500), env.action_space])
    assert f"Tuple(MultiDiscrete([{'2 ' * 22}2…), Discrete(1000))" in markup.text(shown(env))


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["<b>", "</p>", "&lt;", '"', "<!--", "$", "é"]), min_size=1))
def test_descriptions_and_names_stay_text(parts):
    words = "".join(parts[:20])
    page = shown(type(words, (Counter,), {"__doc__": f"## Description\n{words}\n\nMore."})())
    assert [each.text for each in page.iter("b")] == [words]
    assert page.findtext(".//p") == words


def test_an_episode_has_each_frame_and_gives_the_policy_each_observation():
    env = Counter("rgb_array", reward=np.array([100, -1], np.int8))
    episode = play_episode(env, lambda observation: 10 * observation, options={"start": 1})
    assert env.actions == [10, 20, 30]
    assert (episode.episode_length, episode.terminated, episode.truncated) == (3, True, False)
    assert markup.text(shown(episode)) == "Return [300 -3], terminated at step 3."
    frames, fps = markup.video(shown(episode).find(".//video").get("src"))
    np.testing.assert_allclose([frame.mean() for frame in frames], [50, 100, 150, 200], atol=4)
    assert fps == 5


def test_a_seed_repeats_the_random_actions_and_spares_the_envs_own_space():
    first, second = Counter("rgb_array"), gym.wrappers.TimeLimit(Counter("rgb_array"), 3)
    first.action_space.seed(5)
    stopped, cut = play_episode(first, seed=0, max_steps=3), play_episode(second, seed=0, fps=20)
    assert first.actions == second.unwrapped.actions
    assert first.action_space.sample() == gym.spaces.Discrete(1000, seed=5).sample()
    assert markup.text(shown(stopped)) == "Return 4.5, stopped by max_steps at step 3."
    assert markup.text(shown(cut)) == "Return 4.5, truncated at step 3."
    assert markup.video(shown(cut).find(".//video").get("src"))[1] == 20


@pytest.mark.parametrize(
    ("mode", "arguments", "cause"),
    [
        ("human", {}, "found the mode 'human'"),
        (None, {}, 'render_mode="rgb_array"'),
        ("rgb_array", {"policy": 1}, "policy: expected a function"),
        ("rgb_array", {"max_steps": 0}, "max_steps"),
        ("rgb_array", {"fps": 0}, "fps"),
    ],
)
def test_a_bad_argument_is_refused_before_the_reset(mode, arguments, cause):
    env = Counter(mode)
    env.reset(options={"start": 2})
    with pytest.raises(gym.error.Error, match=cause):
        play_episode(env, **arguments)
    assert env.count == 2


def test_a_batch_is_refused():
    with pytest.raises(TypeError, match="a single env or an id"):
        play_episode(gym.vector.SyncVectorEnv([Counter]))


CLIENT = """
import json, sys
from jupyter_client.manager import run_kernel
from tests.support import loopback

loopback.require()
cells = []
with run_kernel() as kernel:
    for code in json.load(sys.stdin):
        messages = []
        reply = kernel.execute_interactive(code, output_hook=messages.append, timeout=200)
        assert reply["content"]["status"] == "ok", reply["content"]
        contents = [each["content"] for each in messages]
        assert not any(each.get("name") == "stderr" for each in contents), contents
        cells.append(next((each["data"] for each in contents if "data" in each), None))
print(json.dumps(cells))
"""


@pytest.mark.heavy
@pytest.mark.linux
def test_the_manuals_cells_in_a_real_kernel(site, tmp_path):
    site.install("broken", "raise RuntimeError('<i>no</i>')")
    unloaded = "import gymcore, sys; [x for x in sys.modules if 'gymcore_tools' in x]"
    cells = [unloaded, *examples("docs/notebooks.md")[DEFAULT_TEST], "env.step(1)[0].tolist()"]
    folders = "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"
    variables = dict.fromkeys(folders, str(tmp_path)) | {"PYTHONPATH": f"{site.folder}:{ROOT}"}
    done = subprocess.run(
        loopback.command([sys.executable, "-c", CLIENT]),
        input=json.dumps(cells),
        env=os.environ | variables,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    modules, *pages, _, step = json.loads(done.stdout)
    registry, summary, episode = (markup.parse(each["text/html"]) for each in pages)
    assert modules["text/plain"] == "[]"

    rows = [[cell.text for cell in row] for row in registry.iter("tr")]
    plugin = f"gymcore-classic-control {metadata.version('gymcore-classic-control')}"
    assert ["CartPole-v1", plugin, "500", "475.0"] in rows
    assert len(rows) == len(gym.registry) + 1
    assert "<i>no</i>" in markup.text(registry)

    env = gym.make("CartPole-v1", render_mode="rgb_array")
    env.reset(seed=0)
    assert "ActionsDiscrete(2)" in markup.text(summary)
    np.testing.assert_array_equal(markup.picture(summary.find(".//img").get("src")), env.render())
    assert json.loads(step["text/plain"]) == env.step(1)[0].tolist()

    frames, fps = markup.video(episode.find(".//video").get("src"))
    assert (len(frames), fps) == (101, 50)
    assert markup.text(episode) == "Return 100, stopped by max_steps at step 100."
    assert (tmp_path / "cartpole.mp4").read_bytes()[4:8] == b"ftyp"
