"""The exceptions that gymcore raises."""


class Error(Exception):
    """The base of gymcore's own errors."""


class InvalidValue(Error, ValueError, AssertionError):
    """A value is outside what is allowed.

    Gymnasium guards many values with `assert`. Code that catches its `AssertionError` catches
    this too, and `python -O` does not turn it off.
    """


class InvalidType(Error, TypeError, AssertionError):
    """A value is of the wrong type. Like `InvalidValue`, it is also an `AssertionError`."""


class InvalidAction(InvalidValue):
    """An action was refused, and the env is unchanged."""


class InvalidProbability(InvalidValue):
    """Probabilities are outside [0, 1] or do not add up to one."""


class InvalidBound(InvalidValue):
    """A lower or upper bound is unusable."""


class UnsupportedMode(InvalidValue):
    """The env has no such render mode."""


class UnsupportedOverride(Error, TypeError):
    """A method or a constant was replaced that gymcore does not use, though Gymnasium does."""


class InvalidMetadata(Error):
    """An env's `metadata` is malformed."""


class MissingArgument(Error):
    """An argument that the call needs was left out."""


class ResetNeeded(Error):
    """The env has to be reset before this call."""


class DependencyNotInstalled(Error):
    """An optional package is missing or unusable."""


class UnregisteredEnv(Error):
    """No env has this id."""


class NamespaceNotFound(UnregisteredEnv):
    """Nothing owns the id's namespace."""


class NameNotFound(UnregisteredEnv):
    """No env or wrapper has this name."""


class VersionNotFound(UnregisteredEnv):
    """The env exists, but not in this version."""


class DeprecatedEnv(Error):
    """This version of the env has been replaced."""


class DeprecatedWrapper(ImportError):
    """This wrapper has been replaced."""


class RegistrationError(Error):
    """An env cannot be registered as asked."""


class PluginError(Error):
    """An installed plugin cannot be used."""


class PluginLoadError(PluginError):
    """A plugin failed to load. The original failure is its `__cause__`."""


class PluginConflictError(PluginError):
    """Several distributions claim one name."""


class CompileError(Error):
    """An env cannot be compiled, or its compiled results differ from Python's."""


class DynamicsError(CompileError):
    """An env's dynamics break their contract. The compiler raises this kind for any env."""


class NeedsSingleEnvs(Error, AttributeError):
    """A compiled vector env, or a plugin's own, cannot do this, though the sync backend can."""

    def __str__(self) -> str:
        reason = str(self.args[0])
        stop = "" if reason.endswith((".", "?")) else "."
        return f'{reason}{stop} Use vectorization_mode="sync"'


class SnapshotError(Error):
    """A snapshot cannot be taken, read, or restored into this env."""


class SnapshotNotSupported(SnapshotError):
    """This kind of env has no snapshots by design, so the checks do not count it as a fault."""


class WorkerError(Error, RuntimeError):
    """A worker process died or timed out, or something could not be sent from it."""


class _CallOrderError(Exception):
    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.args[0], self.name)


class AlreadyPendingCallError(_CallOrderError):
    """An asynchronous call began before the previous one had been waited for.

    Args:
        message: The error's text.
        name: The name of the pending call.
    """


class NoAsyncCallError(_CallOrderError):
    """An asynchronous call was waited for, but never begun.

    Args:
        message: The error's text.
        name: The name of that call.
    """


class ClosedEnvironmentError(Exception):
    """The vector env was used after `close`."""


class CustomSpaceError(Exception):
    """A utility has no rule for a user-defined space."""
