"""What an env offers to `gymcore.snapshot`. The work itself is in `gymcore.snapshots`."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from gymcore._internal.attributes import GivenObjects, attributes_of, set_attributes

_SIMPLE = (type(None), int, float, str)


class SnapshotMixin:
    """Says what the state of an env, a batch or a wrapper is."""

    #: The attributes and constructor arguments that snapshots leave alone, such as a viewer or a
    #: cache. A subclass's names are added to those of its bases.
    snapshot_skips: ClassVar[tuple[str, ...]] = (
        "__orig_class__",
        "_identity",
        "_arguments",
        "_given_envs",
    )
    #: If a class sets this, snapshots save only these of the attributes that its own methods
    #: assign. Attributes that a subclass assigns are not affected.
    snapshot_keys: ClassVar[Sequence[str] | None] = None
    _arguments: GivenObjects | frozenset[str] | None = None
    #: The envs that the constructor was given, apart from the one that a wrapper is around.
    _given_envs: tuple[Any, ...] = ()

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        """Note the constructor's arguments, which are configuration to a snapshot."""
        create: Any = super().__new__
        if create is object.__new__ and cls.__init__ is object.__init__ and (args or kwargs):
            raise TypeError(f"{cls.__name__}() takes no arguments")
        env: Self = create(cls) if create is object.__new__ else create(cls, *args, **kwargs)
        everything = (*args, *kwargs.values())
        if given := [
            each for each in everything if not isinstance(each, (SnapshotMixin, *_SIMPLE))
        ]:
            object.__setattr__(env, "_arguments", GivenObjects(env, given))
        envs = [each for each in everything if isinstance(each, SnapshotMixin)]
        if envs := envs[hasattr(cls, "wrapper_spec") :]:
            object.__setattr__(env, "_given_envs", tuple(envs))
        return env

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the state of this env or wrapper as plain data, which `gymcore.snapshot` copies.

        By default that is its attributes. A class that holds an engine names that in
        `snapshot_skips`, and adds the engine's state to the result of `super()`.
        """
        return attributes_of(self)

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state of this env or wrapper, which may never have been reset.

        By default each entry becomes an attribute, and attributes made since are removed.

        Args:
            state: A copy of what `get_snapshot_state` returned.
        """
        set_attributes(self, self._migrated(state))

    def _migrated(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return stored attributes in today's form. A class whose form has changed overrides it."""
        return state
