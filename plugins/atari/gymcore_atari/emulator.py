"""An emulator that can be copied exactly, because it remembers its episode.

`cloneState` leaves out state that later frames depend on, even with `include_rng=True`:

- the action that a sticky frame repeats, and its paddle strength;
- the video chip's masks, which say where sprites are drawn and so whether they collide;
- whether a frame is half drawn, as it is while a board game thinks;
- both frame buffers, of which a short frame repaints only a part;
- some games' scorekeeping: Miniature Golf's counters are saved as booleans;
- the sound generator's phase, and the copies behind `getScreen` and `getRAM`.

None of these can be read or set, and some last for a whole episode. But a reset puts them in a
known condition. So a copy starts from the state before the latest reset, and plays the same inputs.
"""

import functools
import os
import zlib
from array import array
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec

from gymcore.error import InvalidAction, InvalidType, InvalidValue, SnapshotError
from gymcore.utils.pickling import pickled_as
from gymcore_atari import stand_in
from gymcore_atari.engine import Action, ALEInterface, ALEState, LoggerMode, find_rom
from gymcore_atari.history import History, is_same_game
from gymcore_atari.joystick import CODES

# Called once a frame, where `super()` would cost as much as the record does.
_play_frame = ALEInterface.act
_FULL_STRENGTH = array("f", (1.0,))
_AS_BYTES = [bytes((code,)) for code in range(256)]
P = ParamSpec("P")


def _repeated_if_interrupted(change: Callable[P, None]) -> Callable[P, None]:
    """Keep Ctrl-C from coming between a change and its record. It must be harmless to do twice."""

    @functools.wraps(change)
    def whole(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            change(*args, **kwargs)
        except BaseException:
            with suppress(Exception):  # a bad argument is refused again
                change(*args, **kwargs)
            raise

    return whole


@pickled_as("gymcore_atari:emulator")
class Emulator(ALEInterface):
    """`env.unwrapped.ale`: an `ALEInterface` that records each call that changes the console.

    It is unusable until `load` or `replay` is called.
    """

    def __init__(self, game: str, stickiness: float, frame_limit: int, sound: bool) -> None:
        self.setLoggerMode(LoggerMode.Error)  # first, or each new console prints a banner
        super().__init__()
        self.rom = find_rom(game)
        self.settings = game, stickiness, frame_limit, sound
        self._history = History(0)
        self._model = b""
        self.setFloat("repeat_action_probability", stickiness)
        self.setInt("max_num_frames_per_episode", frame_limit)
        self.setBool("sound_obs", sound)

    def insert(self, game: str) -> None:
        """Choose the cartridge for the next `load`."""
        if game != self.settings[0]:
            self.rom, self.settings = find_rom(game), (game, *self.settings[1:])

    def load(self) -> None:
        """Switch on a new console, with the settings and the seed that have been set."""
        self.loadROM(self.rom)

    @_repeated_if_interrupted
    def loadROM(self, rom: str | os.PathLike[str]) -> None:
        """Switch on a new console with this cartridge."""
        super().loadROM(rom)
        self.rom = Path(rom)
        self._history = History(self.getInt("random_seed"))
        self._model = self.cloneState().serialize()

    def reset_game(self) -> None:
        """Start an episode."""
        state = self.cloneSystemState()
        history = History(state.serialize())
        if not self.getBool("sound_obs") or self._history.is_blank:
            self._history = history  # with no call before the reset, as in `act`
            ALEInterface.reset_game(self)
        elif stand_in.is_on():
            self._reset_console()
        else:
            self._reset_new_console(state, history)

    def _reset_console(self) -> None:
        """Keep the sound generator's phase as ale-py does, and so the earlier episodes' record."""
        self._history.add_edit("_reset_console")
        super().reset_game()

    @_repeated_if_interrupted
    def _reset_new_console(self, state: ALEState, history: History) -> None:
        """The sound generator's phase alone outlives a reset, so sound takes a new console."""
        super().loadROM(self.rom)
        super().restoreState(state)
        self._history = history
        super().reset_game()

    @_repeated_if_interrupted
    def setMode(self, mode: int) -> None:
        """Choose a variant of the game, from the next reset on."""
        super().setMode(mode)
        self._history.add_edit("setMode", int(mode))

    @_repeated_if_interrupted
    def setDifficulty(self, difficulty: int) -> None:
        """Set the console's difficulty switches."""
        super().setDifficulty(difficulty)
        self._history.add_edit("setDifficulty", int(difficulty))

    def act(self, action: Action | int, paddle_strength: float = 1.0) -> int:
        """Play one frame, and return its reward."""
        code = CODES.get(action)
        if code is None:  # the emulator would end the process
            raise InvalidAction(f"action: expected an Action or 0 to 17, found {action!r}")
        is_full = type(paddle_strength) is float and paddle_strength == 1.0
        strength = _FULL_STRENGTH if is_full else array("f", (paddle_strength,))
        history, played = self._history, _AS_BYTES[code]
        # Python delivers Ctrl-C as a call returns, so there is no call from here to the frame.
        history.strengths += strength
        history.actions += played
        return _play_frame(self, code, paddle_strength)

    @_repeated_if_interrupted
    def setRAM(self, index: int, value: int) -> None:
        """Write one byte of the console's memory."""
        super().setRAM(index, value)
        self._history.add_edit("setRAM", int(index), int(value))

    @_repeated_if_interrupted
    def restoreState(self, state: ALEState) -> None:
        """Go to a state from `cloneState`: quickly, and not exactly."""
        if not isinstance(state, ALEState):
            raise InvalidType(f"state: expected an ALEState, found {type(state).__name__}")
        serialised = state.serialize()
        if not is_same_game(serialised, self._model):  # the emulator would misread it
            raise InvalidValue(f"state: expected one of {self.settings[0]}, found another game's")
        self._history.add_edit("restoreState", serialised)
        super().restoreState(state)

    restoreSystemState = restoreState

    def record(self) -> dict[str, Any]:
        """Return what `replay` needs, as plain data."""
        if not self._history.is_complete:
            raise SnapshotError(
                "this episode cannot be copied exactly: it has had too many calls of "
                "restore_state, setRAM or reset to keep. Copies work again after the next reset, "
                "which with sound_obs may need a seed"
            )
        stickiness = self.getFloat("repeat_action_probability")
        others = self.getInt("max_num_frames_per_episode"), self.getBool("sound_obs")
        if abs(stickiness - self.settings[1]) > 1e-5 or others != self.settings[2:]:
            raise SnapshotError(
                "this env cannot be copied exactly, as a setting of env.unwrapped.ale was changed: "
                "pass repeat_action_probability, max_num_frames_per_episode and sound_obs to make()"
            )
        return self._history.to_data() | {
            "settings": list(self.settings),
            "seed": self.getInt("random_seed"),
            "fingerprint": self._fingerprint(),
        }

    def replay(self, record: dict[str, Any]) -> None:
        """Become what the emulator that made `record` was, or raise `SnapshotError`."""
        if not isinstance(record, dict) or not record.keys() >= {"settings", "seed", "fingerprint"}:
            raise SnapshotError("the Atari snapshot is damaged: a part of it is missing")
        if record["settings"] != list(self.settings):
            raise SnapshotError(
                "game, repeat_action_probability, max_num_frames_per_episode and sound_obs: "
                f"this env has {list(self.settings)}, and the snapshot {record['settings']}"
            )
        if not self._model:
            self.load()
        history = History.from_data(record, self._model)
        try:
            self._play(history)
            self.setInt("random_seed", record["seed"])
        except (RuntimeError, TypeError, InvalidAction) as cause:
            raise SnapshotError(f"the Atari snapshot is damaged: {cause}") from cause
        if self._fingerprint() != record["fingerprint"]:
            raise SnapshotError(
                "replaying the snapshot's episode gave another result. "
                "Were the settings of env.unwrapped.ale changed on only one of the two envs?"
            )

    def _play(self, history: History) -> None:
        if isinstance(history.start, bytes):
            state = ALEState(history.start)
            if self.getBool("sound_obs") and not self._history.is_blank:
                self.load()
            super().restoreState(state)
            self.reset_game()
        else:
            self.setInt("random_seed", history.start)
            self.load()
        played = 0
        for frame, method, arguments in history.edits:
            self._play_frames(history, played, frame)
            played = frame
            getattr(self, method)(*(ALEState(x) if isinstance(x, bytes) else x for x in arguments))
        self._play_frames(history, played, len(history.actions))

    def _play_frames(self, history: History, start: int, stop: int) -> None:
        for frame in range(start, stop):
            self.act(history.actions[frame], history.strengths[frame])

    def _fingerprint(self) -> list[int]:
        outputs = self.getRAM(), self.getScreen(), self.getAudio()
        return [*(zlib.crc32(each.data) for each in outputs), self.getFrameNumber(), self.lives()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.settings, self.record()

    def __setstate__(self, record: dict[str, Any]) -> None:
        self.replay(record)
