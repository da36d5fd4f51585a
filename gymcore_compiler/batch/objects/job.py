"""Getting the kernel for an ordinary class."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gymcore_compiler.batch.objects.layers import env_name, layers_of
from gymcore_compiler.batch.objects.signature import Signature
from gymcore_compiler.compilation import Job
from gymcore_compiler.runtime.assumptions import Key
from gymcore_compiler.runtime.objects import Authors

if TYPE_CHECKING:
    from gymcore_compiler.frontend.program import Program


class ClassJob(Job):
    """The kernel for these envs as they are now.

    Its facts are the `env_type`, the type of the `extra_info`, and which of the arrays in `tables`
    it may write to or does not read, as `unshared_tables`, with the `lines` that it has compiled.
    """

    arguments, inlines_all = "iiii", False

    def __init__(
        self,
        envs: Sequence[Any],
        signature: Signature,
        tables: Mapping[str, Any] = {},
        varying: frozenset[Key] = frozenset(),
    ) -> None:
        self._given = envs, signature, tables
        authors = Authors(map(type, layers_of(envs[0])))
        super().__init__(env_name(envs[0]), authors, (*signature, *tables), envs[0], varying)

    def write(self) -> "Program":
        """Import the front end, and translate the kernel."""
        from gymcore_compiler.batch.objects import kernel

        return kernel.translate_class(self.authors, self.varying, *self._given)
