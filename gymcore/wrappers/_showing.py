"""The window of `HumanRendering`, for one env and for a batch."""

from typing import Any

from gymcore._internal.old_api import refusing_mode
from gymcore.error import InvalidValue, UnsupportedMode
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.window import Window


def with_render_mode(metadata: dict[str, Any], mode: str) -> dict[str, Any]:
    """Return a copy of `metadata` that lists `mode`."""
    modes = list(metadata.get("render_modes") or ())
    return {**metadata, "render_modes": modes if mode in modes else [*modes, mode]}


class Showing(RecordConstructorArgs):
    """Turns the mode of an env that renders to arrays into `"human"`."""

    ACCEPTED_RENDER_MODES = ["rgb_array", "rgb_array_list", "depth_array", "depth_array_list"]
    snapshot_transparent = True

    def _set_up(self, env: Any, **arguments: Any) -> None:
        RecordConstructorArgs.__init__(self, **arguments)
        if env.render_mode not in self.ACCEPTED_RENDER_MODES:
            raise UnsupportedMode(
                f"HumanRendering: expected a render_mode in {self.ACCEPTED_RENDER_MODES}, "
                f"found {env.render_mode!r}"
            )
        if "render_fps" not in env.metadata:
            raise InvalidValue("HumanRendering: expected metadata['render_fps'], found none")
        self.metadata = with_render_mode(env.metadata, "human")
        self._window = Window("gymcore" if env.spec is None else env.spec.id)

    @property
    def render_mode(self) -> Any:
        """Always `"human"`."""
        return "human"

    @refusing_mode
    def render(self) -> None:
        """Do nothing, as the window is already up to date."""
