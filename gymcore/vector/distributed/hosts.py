"""What a backend must supply to run a batch's workers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

from gymcore.error import WorkerError

_POLL_SECONDS = 0.001


class Hosts(ABC):
    """Processes, numbered from 0, that each hold a `Shard` and pass messages to its `answer`."""

    @abstractmethod
    def room(self) -> int:
        """Return how many processes to start for `num_workers="auto"`, which is at least one."""

    @abstractmethod
    def start(self, places: Collection[int]) -> None:
        """Start these processes, each with a new `Shard`, or raise.

        A process that dies meanwhile is no error here: `receive` reports it.

        Args:
            places: The numbers of the processes.
        """

    @abstractmethod
    def send(self, messages: Mapping[int, bytes]) -> None:
        """Send messages without waiting. Answers to earlier ones are dropped.

        Args:
            messages: The message for each process, by its number.
        """

    @abstractmethod
    def receive(
        self, places: Collection[int], timeout: float | None
    ) -> dict[int, bytes | WorkerError]:
        """Return the answers of these processes, with an error for each that is lost.

        It may wait for all of them, but returns what it has after a loss or `timeout` seconds.

        Args:
            places: The numbers of the processes.
            timeout: The most seconds to wait, or None for no limit.
        """

    def receive_any(
        self, places: Collection[int], timeout: float | None
    ) -> dict[int, bytes | WorkerError]:
        """Do as `receive`, but return as soon as any process has answered. By default this polls.

        Args:
            places: The numbers of the processes.
            timeout: The most seconds to wait, or None for no limit.
        """
        return self.receive(
            places, _POLL_SECONDS if timeout is None else min(timeout, _POLL_SECONDS)
        )

    @abstractmethod
    def stop(self, place: int) -> None:
        """End a process, if it exists, whatever it is doing.

        Args:
            place: The number of the process.
        """

    @abstractmethod
    def describe(self, place: int) -> str:
        """Name the process for an error's text, as in "pid 7 on the node 10.0.0.2".

        Args:
            place: The number of the process.
        """

    def close(self) -> None:  # noqa: B027
        """Release whatever else was started. Every process has been stopped by then."""
