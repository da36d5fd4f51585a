"""Same-step autoreset for one env."""

from typing import Any

from gymcore.error import InvalidValue
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.data import copy_or_share
from gymcore_legacy.core import Wrapper


class AutoResetWrapper(Wrapper, RecordConstructorArgs):
    """Resets the env in the step that ends an episode.

    That step's info is the reset's, with `"final_observation"` and `"final_info"` added.
    """

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def step(self, action: Any) -> Any:
        """Step the env, and reset it if the episode has ended."""
        last, reward, terminated, truncated, info = result = self.env.step(action)
        if not (terminated or truncated):
            return result
        # Copies, because `reset` may write into the same arrays and dicts.
        reward, final = copy_or_share((reward, {"final_observation": last, "final_info": info}))
        first, info = self.env.reset()
        if clash := final.keys() & info.keys():
            raise InvalidValue(f"the info from reset() already has {sorted(clash)}")
        return first, reward, terminated, truncated, {**info, **final}

    @property
    def spec(self) -> Any:
        """The inner env's spec, with `autoreset` set if this wrapper is where `make` puts it."""
        spec = super().spec
        is_first = getattr(spec, "additional_wrappers", ()) == (AutoResetWrapper.wrapper_spec(),)
        if is_first and getattr(spec, "autoreset", None) is False:
            spec.autoreset, spec.additional_wrappers = True, ()
        return spec

    @spec.setter
    def spec(self, spec: Any) -> None:
        self._cached_spec = spec
