"""Getting the kernel for dynamics."""

from typing import TYPE_CHECKING

from gymcore import logger
from gymcore.error import NeedsSingleEnvs
from gymcore_compiler.batch.columns.signature import ARGUMENTS, Signature
from gymcore_compiler.compilation import Job
from gymcore_compiler.errors import SourceNotFound, Unsupported
from gymcore_compiler.runtime.assumptions import Key
from gymcore_compiler.runtime.objects import Authors

if TYPE_CHECKING:
    from gymcore_compiler.frontend.program import Program


class DynamicsJob(Job):
    """The kernel for the rules as they are now."""

    arguments = ARGUMENTS

    def __init__(self, name: str, signature: Signature, varying: frozenset[Key]) -> None:
        self.signature = signature
        super().__init__(name, Authors(None), signature, varying=varying)

    def write(self) -> "Program":
        """Import the front end, and translate the kernel."""
        from gymcore_compiler.batch.columns import kernel

        return kernel.translate_dynamics(self.authors, self.varying, self.signature)

    def refusal(self, problem: Unsupported) -> Exception:
        """Return the error. Rules that were typed at Python's prompt can still run as Python."""
        if not isinstance(problem, SourceNotFound):
            return super().refusal(problem)
        logger.warn("%s", f"{self.name} is not compiled: {problem}")
        return NeedsSingleEnvs(str(problem))
