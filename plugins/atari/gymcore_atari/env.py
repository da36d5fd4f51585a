"""An Atari 2600 game as an env."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.core import RenderFrame, StepResult
from gymcore.spaces import Box, Dict, Discrete
from gymcore.spaces.actions import check_action
from gymcore.utils import seeding
from gymcore.utils.arguments import require_bool, require_choice
from gymcore.utils.rendering import RenderableEnv
from gymcore.utils.window import Window
from gymcore_atari import arguments, joystick, stand_in
from gymcore_atari.emulator import Emulator
from gymcore_atari.engine import Action, ALEState
from gymcore_atari.games import GAMES, title

_CONSOLE_FPS = 60
_INTEGERS = int, np.int64
_OBS_TYPES = "rgb", "grayscale", "ram"
_PIXEL_HEIGHT, _PIXEL_WIDTH = 3, 5  # on a television, a pixel is much wider than it is high


class AtariEnv(RenderableEnv[Any, Any]):
    """One Atari 2600 game, with the defaults of Machado et al. (2018).

    Args:
        game: The game's name, such as `"pong"`.
        mode: A variant of the game, or None for its default.
        difficulty: A difficulty of the game, or None for its default.
        obs_type: `"rgb"`, `"grayscale"` or `"ram"`.
        frameskip: The frames that a step lasts, or (low, high) to draw them from
            `range(low, high)`.
        repeat_action_probability: The chance, on each frame, that the console keeps the previous
            action.
        full_action_space: Whether to offer all 18 actions, and not just those that the game uses.
        continuous: Whether an action is the stick's radius and angle, and the button's pressure.
        continuous_action_threshold: How far the stick or the button must be pushed to count.
        max_num_frames_per_episode: The frames after which an episode is truncated, or None for no
            limit.
        render_mode: One of `metadata["render_modes"]`, or None.
        sound_obs: Whether an observation is a Dict of `"image"` and `"sound"`.
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 30}
    strict_actions = True
    snapshot_skips = ("ale",)
    _window: Window

    def __init__(
        self,
        game: str,
        mode: int | None = None,
        difficulty: int | None = None,
        obs_type: str = "rgb",
        frameskip: int | tuple[int, int] = 4,
        repeat_action_probability: float = 0.25,
        full_action_space: bool = False,
        continuous: bool = False,
        continuous_action_threshold: float = 0.5,
        max_num_frames_per_episode: int | None = None,
        render_mode: str | None = None,
        sound_obs: bool = False,
    ) -> None:
        super().__init__(render_mode)
        stand_in.refuse_patched_original()
        require_choice("obs_type", obs_type, _OBS_TYPES)
        self._obs_type = obs_type
        self._game = require_choice("game", game, GAMES)
        self._frameskip = arguments.frameskip(frameskip)
        self._game_mode = None if mode is None else arguments.integer("mode", mode, 0)
        self._game_difficulty = (
            None if difficulty is None else arguments.integer("difficulty", difficulty, 0)
        )
        self.continuous = require_bool("continuous", continuous)
        self.continuous_action_threshold = arguments.fraction(
            "continuous_action_threshold", continuous_action_threshold
        )
        self.sound_obs = require_bool("sound_obs", sound_obs)
        has_every_action = require_bool("full_action_space", full_action_space) or continuous
        limit = 0 if max_num_frames_per_episode is None else max_num_frames_per_episode
        #: The emulator. Snapshots and copies include whatever you do to it.
        self.ale = Emulator(
            game,
            arguments.fraction("repeat_action_probability", repeat_action_probability),
            arguments.integer("max_num_frames_per_episode", limit, 0),
            self.sound_obs,
        )
        self._window = Window(title(game))
        self.seed_game()
        self.load_game()

        offered = self.ale.getLegalActionSet if has_every_action else self.ale.getMinimalActionSet
        self._action_set = [action.value for action in offered()]
        self.action_space = joystick.push_space() if continuous else Discrete(len(self._action_set))
        image = Box(0, 255, self._read_image().shape, np.uint8)
        sound = Box(0, 255, self.ale.getAudio().shape, np.uint8)
        self.observation_space = Dict(image=image, sound=sound) if sound_obs else image

    def seed_game(self, seed: int | None = None) -> tuple[np.uint32, np.uint32]:
        """Seed `np_random`, and the next `load_game`. Return the two seeds derived for them.

        Args:
            seed: The seed, or None for a random one.
        """
        super().reset(seed=seeding.np_random()[1] if seed is None else seed)
        own, console = np.random.SeedSequence(self.np_random_seed).generate_state(2)
        # Assigning a new generator would lose `np_random_seed`.
        self.np_random.bit_generator.state = np.random.PCG64(int(own)).state
        self.ale.setInt("random_seed", int(console.astype(np.int32)))
        return own, console

    def load_game(self) -> None:
        """Switch on a new console, and select the mode and the difficulty."""
        ale = self.ale
        ale.insert(require_choice("game", self._game, GAMES))
        ale.load()
        if self._game_mode is not None:
            require_choice(f"mode of {self._game}", self._game_mode, ale.getAvailableModes())
            ale.setMode(self._game_mode)
        if (level := self._game_difficulty) is not None:
            require_choice(f"difficulty of {self._game}", level, ale.getAvailableDifficulties())
            ale.setDifficulty(level)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a game. A seed brings a new console, and `info["seeds"]`."""
        stand_in.refuse_patched_original()
        super().reset(seed=seed)
        seeded = {}
        if seed is not None:
            seeded["seeds"] = self.seed_game(seed)
            self.load_game()
        self.ale.reset_game()
        if self.render_mode == "human":
            self._show()
        return self._get_obs(), self._get_info() | seeded

    def step(self, action: Any) -> StepResult[Any]:
        """Hold the action for `frameskip` frames. The reward is the change in the score."""
        if getattr(self.step_unobserved, "__func__", None) is not _PLAIN_STEP:
            results = self.step_unobserved(action)
            return self._get_obs(), *results
        outcome = self._play(action)
        return self._get_obs(), *outcome, self._get_info()

    def step_unobserved(self, action: Any) -> tuple[float, bool, bool, dict[str, Any]]:
        """Do as `step` does, but save the time of building an observation.

        Args:
            action: A member of `action_space`.

        Returns:
            `(reward, terminated, truncated, info)`.
        """
        reward, terminated, truncated = self._play(action)
        if getattr(self._get_obs, "__func__", None) is not _PLAIN_OBSERVATION:
            self._get_obs()  # which may do more than return one
        return reward, terminated, truncated, self._get_info()

    def _play(self, action: Any) -> tuple[float, bool, bool]:
        ale, frames, strength = self.ale, self._frameskip, 1.0
        code: Action | int
        if self.continuous:
            threshold = self.continuous_action_threshold
            right, up, fire, strength = joystick.read_push(self.action_space, action, threshold)
            code = self.map_action_idx(left_center_right=right, down_center_up=up, fire=fire)
        elif type(action) in _INTEGERS and 0 <= action < len(self._action_set):
            code = self._action_set[action]
        else:
            code = self._action_set[int(check_action(self.action_space, action))]
        reward = 0.0
        for _ in range(self.np_random.integers(*frames) if isinstance(frames, tuple) else frames):
            reward += ale.act(code, strength)
            if self.render_mode == "human":
                self._show()
        return reward, ale.game_over(with_truncation=False), ale.game_truncated()

    def _get_obs(self) -> Any:
        image = self._read_image()
        return {"image": image, "sound": self.ale.getAudio()} if self.sound_obs else image

    def _get_info(self) -> dict[str, Any]:
        ale = self.ale
        return {
            "lives": ale.lives(),
            "episode_frame_number": ale.getEpisodeFrameNumber(),
            "frame_number": ale.getFrameNumber(),
        }

    def _read_image(self) -> NDArray[np.uint8]:
        if self._obs_type == "rgb":
            return self.ale.getScreenRGB()
        is_ram = require_choice("obs_type", self._obs_type, _OBS_TYPES) == "ram"
        return self.ale.getRAM() if is_ram else self.ale.getScreenGrayscale()

    def draw(self, mode: str) -> NDArray[np.uint8]:
        """Return the screen."""
        return self.ale.getScreenRGB()

    def render(self) -> RenderFrame | None:
        """Return the screen in `"rgb_array"` mode. In `"human"` mode it is on show already."""
        return None if self.render_mode == "human" else super().render()

    def _show(self) -> None:
        picture = self.ale.getScreenRGB().repeat(_PIXEL_WIDTH, axis=1).repeat(_PIXEL_HEIGHT, axis=0)
        self._window.show(picture, _CONSOLE_FPS)

    def get_action_meanings(self) -> list[str]:
        """Return each action's name, such as `"UPFIRE"`."""
        return [joystick.NAMES[joystick.CODES[each]] for each in self._action_set]

    def get_keys_to_action(self) -> dict[tuple[str, ...], int]:
        """Return the action for each set of held keys: WASD, the space bar, and E for none."""
        if self.continuous:
            raise AttributeError("continuous actions have no keys: make it with continuous=False")
        codes = (joystick.CODES[each] for each in self._action_set)
        return {joystick.KEYS[code]: action for action, code in enumerate(codes)}

    @staticmethod
    def map_action_idx(left_center_right: int, down_center_up: int, fire: bool) -> Action:
        """Return the emulator's action for a position of the stick and the button.

        Args:
            left_center_right: -1, 0 or 1, from left to right.
            down_center_up: -1, 0 or 1, from down to up.
            fire: Whether the button is pressed.
        """
        return joystick.POSITIONS[left_center_right, down_center_up, fire]

    def clone_state(self, include_rng: bool = False) -> ALEState:
        """Return the emulator's own state: quick, but incomplete, unlike `gymcore.snapshot`.

        Args:
            include_rng: Whether to include the emulator's random generator.
        """
        return self.ale.cloneState(include_rng=include_rng)

    def restore_state(self, state: ALEState) -> None:
        """Put the emulator back into an earlier state.

        Args:
            state: The result of `clone_state`.
        """
        self.ale.restoreState(state)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the attributes, and the emulator's record of the episode."""
        return super().get_snapshot_state() | {"emulator": self.ale.record()}

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Replay the episode up to the snapshot, and set the attributes."""
        self.ale.replay(state.get("emulator", {}))
        super().set_snapshot_state({key: state[key] for key in state if key != "emulator"})


_PLAIN_OBSERVATION, _PLAIN_STEP = AtariEnv._get_obs, AtariEnv.step_unobserved
