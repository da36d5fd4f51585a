import copy
from pathlib import Path

import pytest

import gymcore as gym
from gymcore.error import SnapshotError


def test_a_snapshot_of_a_model_from_another_file_is_refused(tmp_path):
    text = Path(gym.make("Hopper-v5").unwrapped.fullpath).read_text()
    envs = []
    for gear in ("200.0", "50.0"):
        (tmp_path / "hopper.xml").write_text(text.replace('gear="200.0"', f'gear="{gear}"'))
        envs.append(gym.make("Hopper-v5", xml_file=str(tmp_path / "hopper.xml")))
    with pytest.raises(SnapshotError, match="another actuator_gear"):
        gym.restore(envs[1], gym.snapshot(envs[0]))


def test_a_view_inside_a_container_is_refused():
    env = gym.make("Hopper-v5").unwrapped
    env.positions = {"torso": env.get_body_com("torso")}
    with pytest.raises(SnapshotError, match="positions has a view"):
        copy.deepcopy(env)
