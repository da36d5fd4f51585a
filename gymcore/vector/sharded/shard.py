"""The far end of a sharded batch: messages in, and answers out."""

import pickle
from typing import Any

from gymcore.error import WorkerError
from gymcore.vector.sharded.engine import Engine
from gymcore.vector.sharded.joining import Part
from gymcore.vector.workers.parcels import Failure, accept_bequests, pack, pack_data
from gymcore.vector.workers.recovery import Legacy


class Shard:
    """A share of the envs of a `ShardedVectorEnv`. Its first message tells it which."""

    def __init__(self) -> None:
        self._engine: Any = None

    def answer(self, message: bytes) -> bytes:
        """Carry out a message, and return the answer. An exception goes into the answer too.

        Messages are pickles, so they must come from the batch and from nobody else.
        """
        try:
            command, *arguments = pickle.loads(message)
            if command == "build":
                return self._pack("spaces or metadata", self._build(*arguments))
            if self._engine is None:  # it failed to build, and is being closed
                return pack(None)
            if command == "backend":
                return pack([self._engine.backend])
            result = getattr(self._engine, command)(*arguments)
            return self._pack(repr(arguments[0]) if command == "call" else "snapshot", result)
        except SystemExit:
            raise
        except BaseException as error:
            return pickle.dumps(Failure.of(error, getattr(self._engine, "progress", 0)))

    def _build(
        self,
        bequests: list[bytes],
        batch_fn: bytes,
        rows: range,
        options: dict[str, Any],
        legacy: Legacy | None,
    ) -> list[Any]:
        accept_bequests(bequests)
        self._engine = engine = Engine(pickle.loads(batch_fn), rows, options)
        if legacy is not None:
            engine.inherit(legacy)
        return engine.outlines

    def _pack(self, what: str, result: Any) -> bytes:
        dump = pack_data if isinstance(result, Part) else pack
        try:
            return dump(result)
        except Exception as cause:
            rows = self._engine.rows
            each = enumerate(result, rows.start)
            if isinstance(result, Part):
                what, each = "info", result.infos if isinstance(result.infos, list) else ()  # type: ignore[assignment]
            culprit = f"the results of envs {rows.start} to {rows.stop - 1}"
            for index, value in each:
                try:
                    dump(value)
                except Exception:
                    culprit = f"the {what} of env {index}"
                    break
            raise WorkerError(
                f"{culprit} cannot be pickled, to leave its worker: {cause}"
            ) from cause
