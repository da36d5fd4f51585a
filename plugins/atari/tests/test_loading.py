import json
import shutil
from pathlib import Path

import ale_py
import gymnasium
import pytest

import gymcore as gym
from gymcore.cli import main
from gymcore.discovery.reserved import is_reserved
from gymcore.error import DependencyNotInstalled, UnregisteredEnv
from gymcore_atari.games import EARLY_GAMES, GAMES, title

PACKAGE = Path(ale_py.__file__).parent
REFERENCE = {
    env_id: spec
    for env_id, spec in gymnasium.registry.items()
    if spec.entry_point == "ale_py.env:AtariEnv"
}


@pytest.mark.exhaustive
def test_every_id_of_ale_py_is_here_with_its_arguments():
    assert len(REFERENCE) == 104 + 62 * 4
    for env_id, theirs in REFERENCE.items():
        ours = gym.spec(env_id)
        assert ours.vector_entry_point == theirs.vector_entry_point
        for field in ("id", "kwargs", "max_episode_steps", "reward_threshold", "nondeterministic"):
            assert getattr(ours, field) == getattr(theirs, field), (env_id, field)
    assert {key for key in gym.registry if key.startswith("ALE/")} <= REFERENCE.keys()


@pytest.mark.parametrize(
    "env_id", ["Pong-v5", "Tetris-v4", "NoFrameskip-v4", "other/Pong-v4", "ALE/Combat-v5"]
)
def test_ids_that_ale_py_lacks_are_unknown(env_id):
    with pytest.raises(UnregisteredEnv):
        gym.make(env_id)


def test_only_making_a_game_loads_the_emulator_and_nothing_loads_gymnasium(site):
    site.run("""
        with raises(gym.error.UnregisteredEnv):
            gym.make("Nothing-v0")
        assert "ALE/Pong-v5" in list(gym.registry) and gym.spec("PongNoFrameskip-v4")
        assert not any(name.startswith("ale_py") for name in sys.modules)
        import copy
        env = gym.make("Pong-v4")
        env.reset()
        copy.deepcopy(env).step(1)
        assert "gymnasium" not in sys.modules
    """)


@pytest.mark.parametrize("before", ["", "gym.make('Pong-v4')"])
def test_the_tutorials_import_works_quietly_before_and_after_make(site, before):
    script = f"""if True:
        import pickle, gymcore as gym
        {before}
        import ale_py, gymnasium
        gym.register_envs(ale_py)
        env = gym.make("ALE/Pong-v5")
        assert isinstance(env, gym.Env) and isinstance(env.unwrapped.ale, ale_py.ALEInterface)
        env.unwrapped.restore_state(pickle.loads(pickle.dumps(env.unwrapped.clone_state())))
        assert env.unwrapped.ale.act(ale_py.Action.FIRE) == 0
        assert isinstance(gymnasium.make("ALE/Pong-v5").unwrapped, ale_py.AtariEnv)
    """
    done = site.python("-Werror", "-c", script)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("fault", ["absent", "hollow", "corrupt"])
def test_an_unusable_engine_says_how_to_get_it(site, fault):
    if fault != "absent":
        site.write("ale_py/__init__.py", "")
    if fault == "corrupt":
        site.write(f"ale_py/{next(PACKAGE.glob('_ale_py.*')).name}", "no library")
    site.run(f"""
        if {fault == "absent"}:
            sys.modules["ale_py"] = None
        for env_id in ("ALE/Pong-v5", "Pong-v4"):
            with raises(gym.error.DependencyNotInstalled, "pip install", "ale-py"):
                gym.make(env_id)
    """)


def test_roms_may_come_from_another_folder_and_are_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("ALE_ROMS_DIR", str(tmp_path))
    with pytest.raises(DependencyNotInstalled, match=r"missing.*ALE_ROMS_DIR"):
        gym.make("ALE/Pong-v5")
    for content in (b"", b"junk", (PACKAGE / "roms/boxing.bin").read_bytes()):
        (tmp_path / "pong.bin").write_bytes(content)
        with pytest.raises(DependencyNotInstalled, match="not the ROM of pong"):
            gym.make("ALE/Pong-v5")
    shutil.copy(PACKAGE / "roms/pong.bin", tmp_path)
    assert gym.make("ALE/Pong-v5").unwrapped.ale.rom == tmp_path / "pong.bin"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ALE/PongNoFrameskip-v4", "'PongNoFrameskip-v4'"),
        ("ALE/PongNoFrameskip", "'PongNoFrameskip-v4'"),
        ("PongNoFrameSkip-v0", "'PongNoFrameskip-v0'"),
        ("PongNoFrameskip-v3", "'PongNoFrameskip-v4'"),
        ("ALE/Pong-v4", "'Pong-v4'"),
        ("pong-v4", "'Pong-v4'"),
        ("Pong-v5", "'ALE/Pong-v5'"),
        ("PongNoFrameskip-v5", "'ALE/Pong-v5', with frameskip=1"),
        ("ALE/Tetris-ram-v5", "'ALE/Tetris-v5', with obs_type='ram'"),
        ("Pong-ram-v0", "'Pong-v0', with obs_type='ram'"),
        ("Pong-ramNoFrameskip-v4", "'PongNoFrameskip-v4', with obs_type='ram'"),
        ("PongDeterministic-v4", "'Pong-v4', with frameskip=4"),
        ("SpaceInvadersDeterministic-v0", "'SpaceInvaders-v0', with frameskip=3"),
        (
            "SpaceInvaders-ramDeterministic-v4",
            "'SpaceInvaders-v4', with obs_type='ram', frameskip=3",
        ),
        ("blackjack-v1", "'Blackjack-v1'"),
    ],
)
def test_the_advice_for_an_unknown_id_keeps_its_task(typed, meant):
    with pytest.raises(gym.error.Error) as caught:
        gym.make(typed)
    assert str(caught.value).endswith(f". Did you mean {meant}?")


def test_an_ending_alone_suggests_no_game():
    with pytest.raises(UnregisteredEnv, match="`gymcore list`"):
        gym.make("MyEnvDeterministic-v0")


def test_the_core_knows_the_games_that_have_old_ids():
    assert {game for game in GAMES if is_reserved(None, title(game))} == {*EARLY_GAMES, "blackjack"}


def test_the_list_finds_the_old_ids(capsys):
    assert main(["list", "NoFrameskip", "--json"]) == 0
    listed = {row["id"] for row in json.loads(capsys.readouterr().out)["envs"]}
    assert listed == {env_id for env_id in REFERENCE if "NoFrameskip" in env_id}


def test_a_spec_that_gymnasium_saved_means_this_atari(site):
    site.run(f"""
        spec = gym.EnvSpec.from_json({REFERENCE["ALE/Pong-v5"].to_json()!r})
        assert spec.vector_entry_point == "ale_py.vector_env:AtariVectorEnv"
        assert type(gym.make(spec).unwrapped).__module__ == "gymcore_atari.env"
        batch, by_id = (gym.make_vec(each, 2).reset(seed=0)[0] for each in (spec, "ALE/Pong-v5"))
        assert batch.shape == (2, 210, 160, 3) and (batch == by_id).all()
        assert "gymnasium" not in sys.modules
    """)
