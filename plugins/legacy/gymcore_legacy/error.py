"""The core's exceptions, and those that Gymnasium has dropped since."""

from gymcore.error import *  # noqa: F403
from gymcore.error import Error as Error
from gymcore.error import UnregisteredEnv as UnregisteredEnv

#: Once the base of `UnregisteredEnv`, which was its only subclass in use.
Unregistered = UnregisteredEnv


class UnseedableEnv(Error):
    """The env takes no seed."""


class ResetNotAllowed(Error):
    """The episode must end before the env is reset."""


class VideoRecorderError(Error):
    """A video cannot be recorded."""


class InvalidFrame(Error):
    """A rendered frame is not an image."""


class DoubleWrapperError(Error):
    """A wrapper was applied twice."""


class WrapAfterConfigureError(Error):
    """A wrapper came too late."""


class RetriesExceededError(Error):
    """An operation failed each time that it was tried."""
