"""A `RunningMeanStd` for each env of a batch, in arrays, and equal to those objects to the bit."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.references import ObjectGraph
from gymcore._internal.stored import migrate
from gymcore._internal.typing import Array
from gymcore.utils.pickling import pickled_as
from gymcore.wrappers._values import as_rows
from gymcore.wrappers.utils import _NARROW_UPDATES, RunningMeanStd

_NARROW, _WIDE = np.dtype(np.float32), np.dtype(float)
_ALL, _ONE = slice(None), np.array(1.0)
#: Takes values, means and variances with a row for each of some envs, and returns new values.
Formula = Callable[[Array, Any, Any], Array]


def _is_reached_otherwise(statistics: RunningMeanStd) -> bool:
    """Tell whether the program has one of its arrays, or a weak reference."""
    held = ObjectGraph([statistics], lambda _: False).outside_references()
    return bool(held.keys() - {id(statistics)} or weakref.getweakrefcount(statistics))


def is_plain(statistics: RunningMeanStd) -> bool:
    """Tell whether arrays would go on from these statistics just as the object does."""
    dtypes = {np.asarray(statistics.mean).dtype, np.asarray(statistics.var).dtype}
    is_standard = type(statistics) is RunningMeanStd and type(statistics.count) in (int, float)
    return is_standard and dtypes in ({_NARROW}, {_WIDE}) and len(vars(statistics)) == 3


@pickled_as("gymcore.wrappers.batched:statistics")
class EnvStatistics:
    """The running statistics of `num_envs` envs, which all begin like `first`.

    Statistics that someone else can see, as after `get_attr`, live in their own object for as long
    as that is so. They are slower, but shared just as a single env's are.
    """

    def __init__(self, first: RunningMeanStd, num_envs: int) -> None:
        shape = num_envs, *np.shape(first.mean)
        self.mean, self.var, self.count = np.zeros(shape), np.ones(shape), np.ones(num_envs)
        #: Whose statistics are float32, which the float64 arrays hold exactly.
        self.is_narrow = np.zeros(num_envs, bool)
        #: The objects that others can see, each with the envs that use it.
        self.shared = [(first, np.arange(num_envs))]
        self.is_shared = np.ones(num_envs, bool)
        #: Whose object came from outside, and so may be another batch's.
        self.is_foreign = np.zeros(num_envs, bool)

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_current = "is_foreign" in state
        vars(self).update(state if is_current else migrate("attributes.env_statistics", state))

    def give(self, objects: Sequence[RunningMeanStd]) -> None:
        """Have each env use an object from outside, unless that is its own already."""
        own = {env: each for each, envs in self.shared for env in envs.tolist()}
        self.is_foreign |= [each is not own.get(env) for env, each in enumerate(objects)]
        self.assign(objects)

    def widen(self, shape: tuple[int, ...]) -> None:
        """Turn statistics of numbers into those of arrays, for the first reward with a shape."""
        if shape and self.mean.ndim == 1:
            self.mean, self.var = (
                np.multiply.outer(x, np.ones(shape)) for x in (self.mean, self.var)
            )

    def assign(self, objects: Sequence[RunningMeanStd]) -> None:
        """Have each env use its object."""
        users: dict[int, list[int]] = {}
        for env, each in enumerate(objects):
            users.setdefault(id(each), []).append(env)
        self.shared = [(objects[envs[0]], np.array(envs)) for envs in users.values()]
        self.is_shared[:] = True

    def objects(self) -> list[RunningMeanStd]:
        """Return each env's object, which it goes on using."""
        found = {env: each for each, envs in self.shared for env in envs.tolist()}
        each = [found.get(env) or self._as_object(env) for env in range(len(self.count))]
        self.assign(each)
        return each

    def _as_object(self, env: int) -> RunningMeanStd:
        dtype = _NARROW if self.is_narrow[env] else _WIDE
        mean, var = self.mean[env].astype(dtype), self.var[env].astype(dtype)
        return RunningMeanStd(mean=mean, var=var, count=float(self.count[env]))

    def _read(self, each: RunningMeanStd, envs: Array) -> None:
        self.widen(np.shape(each.mean))
        self.mean[envs], self.var[envs], self.count[envs] = each.mean, each.var, each.count
        self.is_narrow[envs] = np.asarray(each.mean).dtype == _NARROW

    def unshare(self) -> None:
        """Give each env a copy of its statistics, in the arrays."""
        self.save()
        self._keep([])

    def _keep(self, shared: list[tuple[RunningMeanStd, Array]]) -> None:
        self.shared, self.is_shared = shared, np.zeros_like(self.is_shared)
        for _, envs in shared:
            self.is_shared[envs] = True

    def _absorb_unused(self) -> None:
        """Move into the arrays the objects that one env uses, and that nobody else holds."""
        kept, weak = [], []
        for entry in self.shared:
            if len(entry[1]) == 1 and is_plain(entry[0]) and not _is_reached_otherwise(entry[0]):
                self._read(*entry)
                weak.append((weakref.ref(entry[0]), entry[1]))
            else:
                kept.append(entry)
        del entry
        self.shared = kept
        self._keep(kept + [(each, envs) for ref, envs in weak if (each := ref()) is not None])

    def update(self, samples: Array, learns: Array, values: Array, formula: Formula) -> Array:
        """Take in a sample for each env that `learns`, and return `formula` of `values`."""
        if self.shared:
            self._absorb_unused()
        own = ~self.is_shared if self.shared else None
        self._learn(samples, learns if own is None else learns & own)
        parts = [
            (rows, formula(values[rows], *self._moments(rows, dtype)))
            for rows, dtype in self._groups(own)
        ]
        for each, envs in self.shared:
            # Envs that share changing statistics update them one by one, as in a sync batch.
            for rows in envs[:, None] if learns[envs].any() else [envs]:
                if learns[rows[0]]:
                    each.update(samples[rows])
                parts.append((rows, formula(values[rows], each.mean, each.var)))
        if len(parts) == 1:
            return parts[0][1]
        whole = np.empty(values.shape, parts[0][1].dtype)
        for rows, part in parts:
            whole[rows] = part
        return whole

    def _groups(self, mask: Array | None) -> list[tuple[Any, np.dtype[Any]]]:
        """Split the envs in `mask`, or all, by the dtype of their statistics."""
        count, narrow = len(self.count), np.count_nonzero(self.is_narrow)
        if narrow in (0, count) and (mask is None or np.count_nonzero(mask) == count):
            return [(_ALL, _NARROW if narrow else _WIDE)]
        groups = []
        for members, dtype in ((self.is_narrow, _NARROW), (~self.is_narrow, _WIDE)):
            if len(rows := (members if mask is None else members & mask).nonzero()[0]):
                groups.append((rows, dtype))
        return groups

    def _moments(self, rows: Any, dtype: np.dtype[Any]) -> tuple[Array, Array]:
        return self.mean[rows].astype(dtype, copy=False), self.var[rows].astype(dtype, copy=False)

    def _learn(self, samples: Array, learns: Array) -> None:
        """Do `RunningMeanStd.update` for one sample an env, with the same roundings."""
        if np.count_nonzero(self.is_narrow):
            self.is_narrow[learns & (self.count > _NARROW_UPDATES)] = False
        if samples.dtype.kind != "f" or samples.itemsize < 4:
            samples = samples.astype(_NARROW if samples.dtype.kind == "f" else _WIDE)
        for rows, dtype in self._groups(learns):
            (mean, var), count = self._moments(rows, dtype), as_rows(self.count[rows], samples)
            total = count + _ONE
            with np.errstate(invalid="ignore", over="ignore"):
                gap = samples[rows] - mean
                # An object's count is a Python float, which takes the dtype of the other operand.
                weight, divisor = np.asarray(count, gap.dtype), np.asarray(total, gap.dtype)
                var = (var * np.asarray(count, dtype) + gap * gap * weight / divisor) / divisor
            if np.count_nonzero(np.isfinite(var)) < var.size:
                RunningMeanStd().update(np.array([np.nan]))  # which raises
            self.mean[rows], self.var[rows] = mean + gap / divisor, var
            self.count[rows] = total.ravel()
            if gap.dtype != dtype:
                self.is_narrow[rows] = False

    def save(self) -> dict[str, Array]:
        """Return the statistics as plain data, with the first env that uses each env's object."""
        for entry in self.shared:
            self._read(*entry)
        arrays = {"mean": self.mean, "var": self.var, "count": self.count, "narrow": self.is_narrow}
        return arrays | self._sharing()

    def load(
        self, saved: dict[str, Array], learned: Array, learns: Array, has_thawed: bool
    ) -> None:
        """Take over the result of `save`, when `learned` marked the envs that updated theirs.

        An object stays in use if the same envs had one. If they only borrow it, it is not changed.
        """
        self.mean, self.var, self.count[:] = saved["mean"], saved["var"], saved["count"]
        self.is_narrow[:] = saved["narrow"]
        saved = self._sharing() | saved  # 0.2 did not record what is shared
        first, kept = saved["first"], []
        sizes = np.bincount(first, minlength=len(first))
        for each, envs in self.shared:
            if (first[envs] != envs[0]).any() or sizes[envs[0]] != len(envs):
                continue
            if not self.is_foreign[envs].any() or (learned & learns)[envs].any():
                vars(each).update(vars(self._as_object(envs[-1])))
            elif has_thawed or (learned | learns)[envs].any() or not saved["foreign"][envs].all():
                continue
            kept.append((each, envs))
            sizes[envs[0]] = 0
        self._keep(kept)
        self.is_foreign &= self.is_shared
        groups = [np.flatnonzero(first == env) for env in np.flatnonzero(sizes > 1)]
        self._keep(kept + [(self._as_object(envs[0]), envs) for envs in groups])

    def _sharing(self) -> dict[str, Array]:
        first = np.arange(len(self.count))
        for _, envs in self.shared:
            first[envs] = envs[0]
        return {"first": first, "foreign": self.is_foreign & self.is_shared}
