import pickle

import pytest

import gymcore as gym
from tests.snapshots.holder import Holder


@pytest.fixture(scope="module", params=["memory", "pickle", "file"])
def carry(request):
    """Restore a snapshot of one env into another, by each way that a snapshot can travel."""

    def carry(env, new=None):
        new, saved = new or Holder(), gym.snapshot(env)
        if request.param == "file":
            saved = gym.Snapshot.from_bytes(saved.to_bytes())
        gym.restore(new, pickle.loads(pickle.dumps(saved)) if request.param == "pickle" else saved)
        return new

    return carry
