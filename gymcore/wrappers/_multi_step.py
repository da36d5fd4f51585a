"""What the wrappers that take several steps at a time share."""

from typing import Any

from gymcore._internal.checks import require_type
from gymcore.core import Env, Wrapper
from gymcore.utils.data import copy_arrays
from gymcore.wrappers._values import layers


class MultiStep:
    """Combines the infos of the steps that a wrapper takes for one action."""

    env: Env[Any, Any]
    snapshot_skips: Any = ("_summed_infos",)
    #: The keys given to `sum_info`, or None if the last info says everything.
    _summed_infos: tuple[str, ...] | None = None

    def _find_accumulation(self) -> None:
        """Note whether a layer inside accumulates infos. If none does, a step copies none."""
        plain = Env.accumulate_info, Wrapper.accumulate_info
        methods = (getattr(each.accumulate_info, "__func__", None) for each in layers(self.env))
        if self._summed_infos is None and any(method not in plain for method in methods):
            self._summed_infos = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._find_accumulation()  # a pickle may be older than the env's `accumulate_info`

    def sum_info(self, key: str) -> None:
        """Report the sum of `info[key]` over the steps of one action, whatever the env does.

        A wrapper further out calls this for an entry that it knows to count each step apart.

        Args:
            key: The entry's key.
        """
        require_type("key", key, str, "a string")
        self._summed_infos = tuple(dict.fromkeys((*(self._summed_infos or ()), key)))
        if self.env.has_wrapper_attr("sum_info"):
            self.env.get_wrapper_attr("sum_info")(key)

    def _accumulated(self, earlier: dict[str, Any] | None, later: dict[str, Any]) -> dict[str, Any]:
        """Return the info of the steps so far, which the env's next step cannot overwrite."""
        later = {key: copy_arrays(value) for key, value in later.items()}
        if earlier is None:
            return later
        info = dict(self.env.accumulate_info(earlier, later))
        for key in self._summed_infos or ():
            if key in earlier:
                # Not the entry itself first, as NumPy would add two bools with `or`.
                info[key] = 0 + earlier[key] + later.get(key, 0)
        return info
