import mujoco
import pytest

import gymcore as gym
from gymcore.testing import Conformance


@pytest.mark.exhaustive
class TestConformance(Conformance):
    target = "gymcore-mujoco"
    kwargs = {"width": 32, "height": 24}
    steps = 15

    @pytest.fixture(autouse=True, scope="class")
    @classmethod
    def _warm_shaders(cls):
        """While any viewer is open, the others need not compile their shaders again."""
        with gym.make("Reacher-v5", render_mode="rgb_array", **cls.kwargs) as env:
            env.reset()
            env.render()
            yield

    @pytest.fixture(autouse=True)
    def _draft_quality(self, monkeypatch):
        """Without a GPU, shadows and reflections would take longer than all the other tests."""
        load = mujoco.MjModel.from_xml_path  # a patch of the env's class would make batches sync

        def in_draft_quality(path):
            model = load(path)
            model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
            model.vis.quality.numslices = model.vis.quality.numstacks = 6
            model.light_castshadow[:] = model.mat_reflectance[:] = 0
            return model

        monkeypatch.setattr(mujoco.MjModel, "from_xml_path", in_draft_quality)
