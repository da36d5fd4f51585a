"""What has been done to an emulator since its episode began, and that record as plain data."""

import re
import zlib
from array import array
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from gymcore.error import SnapshotError

# A tree search may restore states without end, and each would be kept.
_EDIT_BUDGET = 32 * 2**20  # bytes
_EDIT_OVERHEAD, _FRAME_BYTES = 128, 5
_EDIT_ARGUMENTS = {
    "_reset_console": (),
    "restoreState": (bytes,),
    "setDifficulty": (int,),
    "setMode": (int,),
    "setRAM": (int, int),
}

# A serialised state is six 32-bit numbers, a length, and then the cartridge's MD5 as a string.
_CARTRIDGE = slice(28, 64)
# Its only parts of varying size are Mersenne Twisters, as text after their lengths.
_GENERATOR = re.compile(rb"(..\0\0)(?:[0-9]+ ){600}", re.DOTALL)


class Edit(NamedTuple):
    """A call that changed the console between two frames."""

    frame: int
    method: str
    arguments: tuple[Any, ...]


@dataclass
class History:
    """A start from which the emulator is deterministic, and every input since."""

    #: The serialised state just before the console was reset, or the seed that it was loaded with.
    start: bytes | int
    #: For each frame, the action that was asked for, and how hard it turned the paddle.
    actions: bytearray = field(default_factory=bytearray)
    strengths: "array[float]" = field(default_factory=lambda: array("f"))
    edits: list[Edit] = field(default_factory=list)
    edit_bytes: int = 0

    @property
    def is_complete(self) -> bool:
        """Whether all of it has been kept."""
        return self.edit_bytes <= _EDIT_BUDGET

    @property
    def is_blank(self) -> bool:
        """Whether the console is new, and has played nothing."""
        return isinstance(self.start, int) and self.is_complete and not self.actions

    def add_edit(self, method: str, *arguments: int | bytes) -> None:
        """Note a call. Past the budget, forget everything, so that memory stays bounded."""
        self.edits.append(Edit(len(self.actions), method, arguments))
        self.edit_bytes += _EDIT_OVERHEAD + sum(len(x) for x in arguments if isinstance(x, bytes))
        if self.edit_bytes + _FRAME_BYTES * len(self.actions) > _EDIT_BUDGET:
            self.edit_bytes = _EDIT_BUDGET + 1
            del self.actions[:], self.strengths[:], self.edits[:]

    def to_data(self) -> dict[str, Any]:
        """Return the history as bytes, numbers and lists, with a checksum."""
        strengths = np.array(self.strengths, "<f4")
        data = {
            "start": self.start,
            "actions": bytes(self.actions),
            "strengths": b"" if (strengths == 1).all() else strengths.tobytes(),
            "edits": [[frame, method, *arguments] for frame, method, arguments in self.edits],
        }
        return data | {"checksum": _checksum(data)}

    @classmethod
    def from_data(cls, data: dict[str, Any], model: bytes) -> Self:
        """Read `to_data`'s result, and check it. `model` is any state of the same game."""
        try:
            if data["checksum"] != _checksum(data):
                raise ValueError("its checksum is wrong")
            history = cls(data["start"], bytearray(data["actions"]))
            strengths = np.frombuffer(data["strengths"], "<f4").tolist()
            history.strengths.extend(strengths or [1.0] * len(history.actions))
            history.edits = [Edit(frame, name, tuple(rest)) for frame, name, *rest in data["edits"]]
            history._check_inputs()
        except (KeyError, TypeError, ValueError) as cause:
            raise SnapshotError(f"the Atari snapshot is damaged: {cause!r}") from cause
        for value in (history.start, *(each for edit in history.edits for each in edit.arguments)):
            if isinstance(value, bytes):
                _check_state(value, model)
        return history

    def _check_inputs(self) -> None:
        if type(self.start) is not bytes and self.start not in range(-(2**31), 2**31):
            raise ValueError("its start is neither a state nor a seed")
        if len(self.strengths) != len(self.actions):
            raise ValueError("it does not have one paddle strength for each action")
        frames = [0, *(edit.frame for edit in self.edits), len(self.actions)]
        if frames != sorted(frames):
            raise ValueError("its edits are out of order")
        for _, method, arguments in self.edits:
            if tuple(map(type, arguments)) != _EDIT_ARGUMENTS.get(method):
                raise ValueError(f"it has a bad call of {method!r}")


def _checksum(data: dict[str, Any]) -> int:
    total = 0
    edits = (part for edit in data["edits"] for part in edit)
    for part in (data["start"], data["actions"], data["strengths"], *edits):
        total = zlib.crc32(part if isinstance(part, bytes) else str(part).encode(), total)
    return total


def is_same_game(state: bytes, other: bytes) -> bool:
    """Tell whether two serialised states are of one cartridge."""
    return state[_CARTRIDGE] == other[_CARTRIDGE]


def _check_state(state: bytes, model: bytes) -> None:
    if not is_same_game(state, model):
        raise SnapshotError("the snapshot's emulator state belongs to another game")
    if _layout(state) != _layout(model):
        raise SnapshotError(
            "the snapshot's emulator state is cut short, or from another release of ale-py"
        )


def _layout(state: bytes) -> tuple[int, int]:
    texts = sum(4 + int.from_bytes(match[1], "little") for match in _GENERATOR.finditer(state))
    return len(state) - texts, len(state) - int.from_bytes(state[24:28], "little")
