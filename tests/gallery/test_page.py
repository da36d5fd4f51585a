"""`gymcore list --html`, on real plugins and in real processes."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from gymcore.cli import main
from tests.support import markup
from tests.support.site import ROOT, Site, listing

HOSTILE = "</p><script>alert('$links')</script> &amp; <img src=x> {0} é"
ENVS = f"""
import os, time, gymcore as gym, numpy as np

class Plain(gym.Env):
    {HOSTILE!r}
    observation_space = gym.spaces.Dict({{"<b>": gym.spaces.Box(0, np.arange(1, 41), dtype=int)}})
    action_space = gym.spaces.Discrete(3)
    def reset(self, *, seed=None, options=None):
        self.count = 0
        return self.observation_space.sample(), {{}}
    def step(self, action):
        self.count += 1
        return self.observation_space.sample(), 0.0, False, False, {{}}

class Fading(Plain):
    metadata = {{"render_modes": ["human", "rgb_array"], "render_fps": 10}}
    def __init__(self, render_mode=None):
        assert render_mode != "human"
        self.render_mode = render_mode
        print("noise"), os.write(2, b"noise")
    def render(self):
        return np.full((3, 5, 3), 10 * self.count, np.uint8)

class Words(Fading):
    metadata = {{"render_modes": ["ansi"]}}
    def render(self):
        return "\\x1b[31m" + {HOSTILE!r} + "\\x1b[0m\\n."

class Screen(Words):
    def render(self):
        import pygame
        pygame.display.set_mode((8, 8))
        return pygame.display.get_driver() + " " + os.environ.get("DISPLAY", "no display")

class Unbuildable(Plain):
    def __init__(self):
        raise OSError({HOSTILE!r} + "\\udc80")

class Undrawable(Fading):
    def __init__(self, render_mode=None):
        if render_mode:
            raise ImportError("no renderer")

class Misdrawn(Fading):
    def render(self):
        return None

class Crash(Fading):
    def step(self, action):
        os._exit(7)

class Hang(Fading):
    def __init__(self, render_mode=None):
        with open("hanging", "w") as file:
            file.write(str(os.getpid()))
        time.sleep(1000)
"""


def install(site, **classes):
    specs = ", ".join(
        f"gymcore.EnvSpec('zoo/{name}', 'zoo.animals:{cls}', kwargs={kwargs!r})"
        for name, (cls, kwargs) in classes.items()
    )
    site.install("zoo", f"import gymcore\n@gymcore.hookimpl\ndef gymcore_envs(): return [{specs}]")
    site.write("zoo/animals.py", ENVS)


def write_page(site, *arguments, **variables):
    """Return the finished command, the page, and its cards by id."""
    command = "-m", "gymcore", "list", *arguments, "--html", "a b.html"
    done = site.python(*command, **variables)
    assert done.returncode == 0, done.stderr
    page = markup.parse((site.folder.parent / "a b.html").read_text("utf-8"))
    return done, page, {card.find("h3").text: card for card in page.iter("article")}


def facts(card):
    return {a.text: b.text for a, b in zip(card.iter("dt"), card.iter("dd"), strict=True)}


def error(card):
    return card.findtext("p[@class='error']")


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("zoo") / "site")
    names = "Crash", "Misdrawn", "Plain", "Screen", "Unbuildable", "Undrawable", "Words"
    versions = {f"Fading-v{n}": ("Fading", {"render_mode": "human"}) for n in (2, 10)}
    install(site, **{f"{name}-v0": (name, {}) for name in names}, **versions)
    site.install("broken", f"raise RuntimeError({HOSTILE!r})")
    return write_page(site, "ZOO", "--json", DISPLAY=":77", SDL_VIDEODRIVER="x11")


def test_a_card_has_the_latest_version_with_its_video(zoo):
    _, page, cards = zoo
    card = cards["zoo/Fading-v10"]
    assert page.findtext(".//section/h2") == "zoo-dist 1.2"
    assert facts(card) == {
        "Observations": "Dict('<b>': Box(…, (40,), int64))",
        "Actions": "Discrete(3)",
        "Other ids": "zoo/Fading-v2",
    }
    frames, fps = markup.video(card.find(".//video").get("src"))
    assert (frames[0].shape, fps) == ((192, 320, 3), 10)
    np.testing.assert_allclose([frame.mean() for frame in frames], range(0, 210, 10), atol=4)
    assert markup.picture(card.find(".//video").get("poster")).mean() == pytest.approx(100, abs=2)


def test_text_stays_text_and_the_page_needs_no_other_file(zoo):
    _, page, cards = zoo
    assert cards["zoo/Plain-v0"].findtext("p") == HOSTILE
    assert cards["zoo/Words-v0"].findtext(".//pre") == f"{HOSTILE}\n."
    assert error(cards["zoo/Unbuildable-v0"]) == f"OSError: {HOSTILE}\\udc80"
    assert HOSTILE in markup.text(page.find(".//aside"))
    assert len(page.findall(".//script")) == 1
    links = [each.get(key) for each in page.iter() for key in ("src", "href", "poster")]
    assert {link[:5] for link in links if link} == {"data:", "#plug", "#unav"}


def test_an_env_that_fails_keeps_what_was_learnt_of_it(zoo):
    done, _, cards = zoo
    errors = {name: error(card) for name, card in cards.items() if error(card)}
    assert (json.loads(done.stdout)["errors"], done.stderr) == (errors, "")
    assert len(errors) == 4
    assert errors["zoo/Crash-v0"] == "Its process exited with status 7."
    assert markup.picture(cards["zoo/Crash-v0"].find(".//img").get("src")).shape == (192, 320, 3)
    assert errors["zoo/Undrawable-v0"] == "ImportError: no renderer"
    assert "expected a uint8 array" in errors["zoo/Misdrawn-v0"]
    for name in ("Crash", "Undrawable", "Misdrawn"):
        assert facts(cards[f"zoo/{name}-v0"])["Actions"] == "Discrete(3)"


@pytest.mark.linux
def test_no_env_can_reach_the_screen(zoo):
    assert zoo[2]["zoo/Screen-v0"].findtext(".//pre") == "offscreen no display"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["no such env", "--html", "old.html"], "no env matches 'no such env'"),
        (["--html", "."], "regular file"),
        (["--html", ""], "regular file"),
        (["--html", "old.html/page.html"], "cannot write in"),
        (["--html", "missing/page.html"], "cannot write in"),
        (["--timeout", "5"], "only to --html"),
    ],
)
def test_a_bad_request_changes_no_file(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.html").write_text("old")
    assert main(["list", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.html": "old"}


@pytest.mark.heavy
def test_a_plugin_that_hangs_is_given_up_and_the_others_are_shown(site):
    install(site, **{f"Hang{n:02}-v0": ("Hang", {}) for n in range(20)})
    site.install("zoom", listing("zoom", "zoom/Tiny-v0"))
    done, _, cards = write_page(site, "zoo", "--timeout", "1")
    assert done.stdout == "Wrote 21 envs to 'a b.html'. 20 failed, and the page says why.\n"
    assert error(cards["zoo/Hang00-v0"]) == "It timed out after 1 s."
    assert "not tried" in error(cards["zoo/Hang19-v0"])
    assert facts(cards["zoom/Tiny-v0"])["Actions"] == "Discrete(2)"


@pytest.mark.heavy
@pytest.mark.linux
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_stopping_the_command_keeps_the_old_file_and_ends_its_workers(site, tmp_path, name):
    import select

    install(site, **{"Hang-v0": ("Hang", {})})
    (tmp_path / "old.html").write_text("old")
    command = [sys.executable, "-m", "gymcore", "list", "zoo", "--html", "old.html"]
    variables = {**os.environ, "PYTHONPATH": f"{site.folder}{os.pathsep}{ROOT}"}
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=variables,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a terminal
    ) as process:
        while not ((mark := tmp_path / "hanging").exists() and mark.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        worker = os.pidfd_open(int(mark.read_text()))
        process.send_signal(getattr(signal, name))
    assert select.select([worker], [], [], 60)[0]
    os.close(worker)
    assert (tmp_path / "old.html").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hanging", "old.html", "site"]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("missing", "extra", "tags"), [("av", "video", ["img"]), ("pygame", "render", [])]
)
def test_without_an_extra_the_rest_is_written(site, missing, extra, tags):
    install(site, **{"Fading-v0": ("Fading", {"render_mode": "human"})})
    site.write(f"{missing}.py", "raise ImportError('not installed')")
    done, _, cards = write_page(site, "zoo")
    assert f"gymcore[{extra}]" in done.stderr
    assert [each.tag for each in cards["zoo/Fading-v0"].find("figure")] == tags
    assert error(cards["zoo/Fading-v0"]) is None


@pytest.mark.heavy
def test_an_atari_game_has_one_small_card_for_all_its_ids(site):
    _, _, cards = write_page(site, "pong")
    assert list(cards) == ["ALE/Pong-v5"]
    others = "Pong-v4, PongNoFrameskip-v4, Pong-v0, PongNoFrameskip-v0"
    assert facts(cards["ALE/Pong-v5"])["Other ids"] == others
    video = cards["ALE/Pong-v5"].find(".//video")
    frames, _ = markup.video(video.get("src"))
    assert not np.array_equal(frames[-2], frames[-1])
    assert len(video.get("src")) + len(video.get("poster")) < 30_000
