"""Getting the kernel for one of the core's loops."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gymcore_compiler.compilation import Job
from gymcore_compiler.runtime.objects import Authors
from gymcore_compiler.runtime.runner import Runner

if TYPE_CHECKING:
    from gymcore_compiler.frontend.program import Program


class LoopJob(Job):
    """The kernel for arguments of these kinds.

    A kind is a number's class, a tuple of kinds, or an array's dtype, its number of axes, and
    whether it is contiguous and writeable.
    """

    def __init__(self, function: Callable[..., Any], kinds: tuple[Any, ...]) -> None:
        self._given = function, kinds
        self.arguments = "".join(
            "o" if type(each) is tuple else "if"[issubclass(each, float)] for each in kinds
        )
        super().__init__(function.__name__, Authors(()), self._given)

    def write(self) -> "Program":
        """Import the front end, and translate the kernel."""
        from gymcore_compiler.loops import kernel

        return kernel.translate_loop(self.authors, self.arguments, *self._given)

    def runner(self) -> Runner:
        """Return the compiled loop."""
        return Runner(self.cached() or self.compile())
