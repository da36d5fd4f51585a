"""The attributes of today's objects, from those in old pickles and snapshots."""

from typing import Any

from gymcore.spaces import Text
from gymcore.vector.status import BatchStatus

State = dict[str, Any]


def given_names(owner: None, values: tuple[()], names: list[str]) -> frozenset[str]:
    """Return the names of an env's attributes that hold its constructor's arguments."""
    return frozenset(names)


def dynamics_env(state: State) -> State:
    """Rename `_state`, which is now left to subclasses."""
    return {"_rule_state" if name == "_state" else name: each for name, each in state.items()}


def env_statistics(state: State) -> State:
    """Count each shared object as another batch's, since release 0.2 did not record which were."""
    return state | {"is_foreign": state["is_shared"].copy()}


def sync_batch(state: State) -> State:
    """Gather the status, whose parts the first release kept apart."""
    status = BatchStatus(state["num_envs"], state["autoreset_mode"])
    started, failure = state.pop("_has_observations"), state.pop("_interruption")
    status.restore(started, failure, state["_block"].ended)
    return state | {"_status": status}


def text_space(space: Text) -> None:
    """Give a space of the first release the attributes that Gymnasium's has."""
    space._set_characters(vars(space).pop("_alphabet"))
