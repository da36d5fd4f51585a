"""Calling the kernel for an ordinary class, and the infos that come back beside its arrays."""

import functools
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gymcore._internal.references import is_immutable
from gymcore._internal.typing import Array
from gymcore.utils.data import copy_or_share
from gymcore.vector.infos import add_info, add_infos
from gymcore_compiler.batch.objects.copies import Memo, detached
from gymcore_compiler.batch.objects.info_keys import InfoKeys
from gymcore_compiler.batch.objects.signature import FINAL, PLACES, RECOVER, REWARD, InfoColumn
from gymcore_compiler.runtime import memory
from gymcore_compiler.runtime.metadata import Kernel
from gymcore_compiler.runtime.objects import attribute_names
from gymcore_compiler.runtime.reader import Reader
from gymcore_compiler.runtime.runner import Runner, Thread
from gymcore_compiler.runtime.types import Const

#: The columns of a call's infos. Each has the class of its numbers, if they are all of one.
Columns = Mapping[InfoColumn, Any]
_NOWHERE = memory.READ_ONLY + 1


class Infos:
    """The infos of one call: columns that the kernel fills, and the dicts that fit none."""

    def __init__(
        self, count: int, columns: Columns, shapes: dict[Any, Any], keys: InfoKeys | None = None
    ) -> None:
        self._count, self._columns, self._keys = count, columns, keys
        self.arrays: dict[Hashable, Array] = {}
        self.rows: dict[int, dict[Any, Any]] = {}
        #: The dicts among those, each under its env's index and its path.
        self.whole_dicts: dict[tuple[int, tuple[Any, ...]], Any] = {}
        #: By their envs' indices, the observations and the rewards that no columns could stand for.
        self.whole_finals: dict[int, Any] = {}
        self.whole_rewards: dict[int, Any] = {}
        for column in columns:
            self.arrays[column] = np.zeros(count, bool)
            if isinstance(column.form, tuple):
                dtype, ndim = column.form
                self.arrays[column, "values"] = np.zeros(
                    (count, *shapes.get(column, (0,) * ndim)), dtype
                )
                if ndim and column.method not in (None, FINAL):  # the words of each result
                    self.arrays[column, "places"] = np.full((count, 3 + 2 * ndim), _NOWHERE)

    def forget(self, envs: Array) -> None:
        """Drop the infos of the envs that a mask marks."""
        for array in self.arrays.values():
            array[envs] = 0
        self.rows = {index: info for index, info in self.rows.items() if not envs[index]}
        self.whole_dicts = {key: x for key, x in self.whole_dicts.items() if not envs[key[0]]}

    def _entries(self, column: InfoColumn, mask: Array) -> Iterator[tuple[int, Any]]:
        """Return the indices that a mask marks, each with the value that its env has given."""
        indices = np.flatnonzero(mask)
        return zip(indices.tolist(), self._values(column, indices), strict=True)

    def _values(self, column: InfoColumn, envs: Any) -> Any:
        if not isinstance(column.form, tuple):
            return [
                {} if column.form is dict else column.form.value for _ in self.arrays[column][envs]
            ]
        values = self.arrays[column, "values"][envs]
        return values.tolist() if self._columns[column] in (bool, int, float) else values

    def results(self) -> list[Any]:
        """Return each env's result of a method."""
        found = {index: info[None] for index, info in self.rows.items()}
        for column in self._columns:
            if self.arrays[column].all():
                return list(self._values(column, slice(None)))
            found.update(self._entries(column, self.arrays[column]))
        return [found[index] for index in range(self._count)]

    def final_leaves(self) -> Iterator[tuple[int, int, Any]]:
        """Yield an env's index, the number of a leaf of its last observation, and that leaf."""
        for column in self._columns:
            for index, value in self._entries(column, self.arrays[column]):
                yield index, column.path[0], value

    def batched(self, chosen: Array | None = None) -> dict[str, Any]:
        """Return the batch's infos, or a copy of those of some envs."""
        infos = self._merged(chosen)
        if infos and self._keys is not None:
            self._keys.sort(infos, self.whole_dicts)
        return infos

    def _merged(self, chosen: Array | None) -> dict[str, Any]:
        masks = {}
        for column in self._columns:
            mask = self.arrays[column] if chosen is None else self.arrays[column] & chosen
            if np.count_nonzero(mask):
                masks[column] = mask
        rows = sorted(each for each in self.rows.items() if chosen is None or chosen[each[0]])
        is_special = self._keys is not None and self._keys.are_special
        if is_special or (len(masks) + len(rows) > 1 and _disagree(masks, rows, self.arrays)):
            return self._env_by_env(masks, rows)
        infos: dict[str, Any] = {}
        for column, mask in masks.items():
            values: Any = {} if column.form is dict else self.arrays.get((column, "values"))
            if isinstance(column.form, Const):
                values = np.full(self._count, None, object)
                values[mask] = np.fromiter([column.form.value], object, 1)
            *outer, key = column.path
            if chosen is None and not outer and key not in infos:
                infos[key], infos[f"_{key}"] = values, mask
                continue
            for key in reversed(column.path):
                values = {key: values, f"_{key}": mask}
            add_infos(infos, values, np.arange(self._count), self._count)
        for index, info in rows:
            add_info(infos, info, index, self._count)
        return infos

    def _env_by_env(self, masks: dict[InfoColumn, Array], rows: Any) -> dict[str, Any]:
        """Merge as the sync backend does, whose result depends on the order if types differ."""
        each: list[dict[Any, Any]] = [{} for _ in range(self._count)]
        for column, mask in masks.items():
            for index, value in self._entries(column, mask):
                _put(each[index], column.path, value)
        for index, info in rows:
            _merge(each[index], info)
        infos: dict[str, Any] = {}
        for index, info in enumerate(each):
            if self._keys is not None:
                self._keys.sort_one(info, index, self.whole_dicts)
            add_info(infos, info, index, self._count)
        return infos


def _disagree(
    columns: Collection[InfoColumn], rows: list[tuple[int, Any]], arrays: Mapping[Hashable, Array]
) -> bool:
    """Tell whether a key has values of kinds that may end in an array of objects."""
    if not rows and len({column[1] for column in columns}) == len(columns):
        return False
    kinds: dict[tuple[Any, ...], Any] = {}
    for _, path, form, _ in columns:
        kind = form[1] if isinstance(form, tuple) else dict if form is dict else Const
        if kinds.setdefault(path, kind) != kind:
            return True
    if len(kinds) < len(columns):  # floats do not hold every integer
        counts = Counter(column.path for column in columns)
        for column in columns:
            if (count := counts[column.path]) > 2:  # and NumPy's promotion is not associative
                return True
            if count > 1 and _is_huge(arrays.get((column, "values"))):
                return True
    keys = {path[0] for path in kinds} if rows else set()
    return any(not keys.isdisjoint(info) for _, info in rows)


def _is_huge(values: Array | None) -> bool:
    if values is None or values.dtype.kind not in "iu" or not values.size:
        return False
    return max(int(values.max()), -int(values.min())) > 2**53


def _put(info: dict[Any, Any], path: tuple[Any, ...], value: Any) -> None:
    for key in path[:-1]:
        info = info.setdefault(key, {})
    _merge(info, {path[-1]: value} if path else value)


def _merge(info: dict[Any, Any], more: dict[Any, Any]) -> None:
    for key, value in more.items():
        if type(value) is dict and type(info.get(key)) is dict:
            _merge(info[key], value)
        else:
            info[key] = value


class ClassRunner(Runner):
    """A kernel, with some envs in its memory. Any number of threads may run different envs."""

    def __init__(self, kernel: Kernel, envs: Sequence[Any]) -> None:
        self.env_type = kernel.metadata.facts["env_type"]
        super().__init__(kernel, self.env_type, envs)
        self._count, self._keys = len(envs), list(kernel.metadata.buffers)
        self._columns: dict[str | None, dict[InfoColumn, Any]] = {}
        for column, (cls, *others) in kernel.metadata.facts.get("info_classes", {}).items():
            self._columns.setdefault(column.method, {})[column] = None if others else cls
        #: The shape of the arrays in each column of infos, as last seen.
        self.shapes: dict[InfoColumn, tuple[int, ...]] = {}
        self.shapes |= {column: column.path[1] for column in self._columns.get(FINAL, ())}
        #: For a column of results, the words that each env gave last, and Python's array there.
        self._lent: dict[InfoColumn, tuple[Array, list[Any]]] = {}
        self._info_keys = InfoKeys(len(envs), kernel.metadata.facts.get("info_paths", {}))
        self._own_arrays = {"slots": self.memory.slots, PLACES: self._info_keys.places}
        self._extra = kernel.metadata.facts["extra_info"]
        #: NumPy's, if the envs keep texts of arrays. Those are made when the envs are read back.
        self.print_options: Any = {}
        if kernel.metadata.facts["shows_arrays"]:
            self.print_options = np.get_printoptions()

    def new_infos(self, method: str | None = None) -> Infos:
        """Return empty infos, or room for the results of a method."""
        return Infos(self._count, self._columns.get(method, {}), self.shapes, self._info_keys)

    def results_of(self, method: str, infos: Infos) -> list[Any]:
        """Return each env's result. An array that came from Python is that array, and no copy."""
        results = infos.results()
        for column in self._columns.get(method, ()):
            if (places := infos.arrays.get((column, "places"))) is None:
                continue
            if not (is_pythons := places[:, 0] <= memory.READ_ONLY).any():
                continue
            known, arrays = self._lent.get(column) or (places + 1, [None] * self._count)
            reader, is_new = Reader(self.memory, in_place=True), (places != known).any(axis=1)
            for index in np.flatnonzero(is_pythons & is_new).tolist():
                arrays[index] = reader.array(column.form[0], places[index].tolist())
            self._lent[column] = places, arrays
            for index in np.flatnonzero(is_pythons).tolist():
                results[index] = arrays[index]
        return results

    def bind(self, arrays: dict[Hashable, Array]) -> None:
        """Give the next calls their arrays, which must be contiguous. No other may be used."""
        self._arrays = arrays | self._own_arrays
        self._buffers[:] = [id(self._arrays.get(key)) for key in self._keys]

    def advance(self, first: int, last: int, command: int, step_limit: int = 0) -> int:
        """Run a command on a range of envs."""
        return self.run(command, first, last, step_limit)

    def _recover(self, thread: Thread) -> None:
        # It may have stopped before it could remember a store, so all is looked into.
        index, thread.state[memory.REMEMBERED] = int(thread.state[memory.ENV_INDEX]), 1
        self.memory.slots[index, memory.BUDGET] = -1
        self.kernel.function(thread.address, RECOVER, index, index + 1, 0)

    def finish(self, infos: Infos, method: str | None = None) -> None:
        """Read what fitted no column of the infos, and make the calls that the envs put off."""
        if self._extra.fields:
            blocks = self.memory.slots[:, memory.EXTRA_INFO]
            for index in np.flatnonzero(blocks).tolist():
                values = self._read_extra(index, [int(blocks[index])])
                blocks[index] = 0
                if (FINAL,) in values:
                    infos.whole_finals[index] = copy_or_share(values.pop((FINAL,)))
                if (REWARD,) in values:
                    infos.whole_rewards[index] = values.pop((REWARD,))
                for path, value in values.items():
                    if isinstance(value, dict):
                        infos.whole_dicts[index, path] = value
                    self._note_extra(infos.rows.setdefault(index, {}), path, value, method)
        if self.kernel.metadata.events:
            self.make_deferred_calls()

    def _read_extra(self, index: int, words: list[int]) -> Any:
        """Return a copy of what an env has left, reading no more of the env than it must."""
        reader = Reader(self.memory, in_place=False, env=index)
        values = reader.value(self._extra, words)
        if not (own := [x for x in reader.originals if not self.memory.is_shared(x[1])]):
            return values
        reader = Reader(self.memory, in_place=True, env=index)
        if all(self._is_read_whole(*each) for each in own):
            return detached(reader.value(self._extra, words), self._shared)
        return detached(reader.update(index, (self._extra, words))[0], self._shared)

    def _is_read_whole(self, kind: Any, thing: Any) -> bool:
        """Tell whether no other attribute than those that are read may lead to what has changed."""
        read = kind.fields.keys() if self.memory.facts_of(kind).may_change else ()
        others = attribute_names(thing).difference(read)
        return all(is_immutable(object.__getattribute__(thing, name)) for name in others)

    @functools.cached_property
    def _shared(self) -> Memo:
        return {id(each): each for each in self.memory.shared_objects()}

    def _note_extra(self, info: dict[Any, Any], path: Any, value: Any, method: str | None) -> None:
        if isinstance(value, np.ndarray):
            self.shapes[InfoColumn(method, path, (value.dtype, value.ndim))] = value.shape
        _put(info, path, value)
