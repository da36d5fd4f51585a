"""What every kind of batch must do, as a class for pytest to collect."""

import copy
import multiprocessing
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gymcore.envs.registration import EnvSpec, make, make_vec
from gymcore.error import Error, InvalidAction, ResetNeeded, SnapshotError
from gymcore.snapshots import Snapshot, restore, snapshot
from gymcore.spaces.batched_values import assemble, leaves, unstack
from gymcore.utils.data import copy_or_share, first_difference
from gymcore.vector import AutoresetMode, VectorEnv
from gymcore_tools.testing.batched import comparable
from gymcore_tools.testing.subject import Fault, require_same

_COUNT = 3


class BackendContract:
    """Tests that a vector env gives the same results and errors as the sync backend.

    Inherit this in a class whose name begins with `Test`, and set `env_id`. With a `render_mode` in
    `kwargs`, it compares their frames too.
    """

    #: The id or the spec of the env.
    env_id: str | EnvSpec
    #: Arguments for `make`.
    kwargs: Mapping[str, Any] = {}
    #: The backend to ask `make_vec` for, or None for the env's default.
    vectorization_mode: str | None = None
    #: Arguments for the backend.
    vector_kwargs: Mapping[str, Any] = {}
    #: The class that the batch must have, so that a fall back to sync cannot pass for it.
    backend: type[VectorEnv]
    #: How many random steps a comparison plays. Raise it until episodes terminate.
    steps = 40
    #: Options for `reset`, which half of the seeded and the partial resets are given.
    reset_options: Mapping[str, Any] = {}

    def pytest_generate_tests(self, metafunc: Any) -> None:
        """Run the tests that take an `autoreset_mode` in each."""
        if "autoreset_mode" in metafunc.fixturenames:
            metafunc.parametrize("autoreset_mode", [mode.value for mode in AutoresetMode])

    def setup_method(self) -> None:
        """Begin a list of batches to close."""
        self._open = ExitStack()

    def teardown_method(self) -> None:
        """Close the test's batches."""
        self._open.close()

    def _batch(
        self,
        mode: str = "NextStep",
        limit: int | None = None,
        count: int = _COUNT,
        sync: bool = False,
    ) -> VectorEnv:
        backend, options = ("sync", {}) if sync else (self.vectorization_mode, self.vector_kwargs)
        kwargs = {**self.kwargs} if limit is None else {**self.kwargs, "max_episode_steps": limit}
        children = set(multiprocessing.active_children())
        envs = make_vec(self.env_id, count, backend, {**options, "autoreset_mode": mode}, **kwargs)
        self._open.enter_context(envs)
        if not (sync or isinstance(envs, self.backend)):
            found = f"{envs}, and these declined: {envs.declined_backends}"
            raise Fault(f"expected a {self.backend.__name__}, but make_vec built {found}")
        is_own = envs.spec and envs.spec.kwargs["vectorization_mode"] == "vector_entry_point"
        if backend is None and not is_own and set(multiprocessing.active_children()) - children:
            raise Fault(f"a default backend must start no process, and {envs} has")
        return envs

    def _pair(
        self, mode: str = "NextStep", limit: int | None = None
    ) -> tuple[VectorEnv, VectorEnv]:
        """Return the batch and the sync one, both reset."""
        pair = self._batch(mode, limit), self._batch(mode, limit, sync=True)
        _both(*pair, "reset", seed=0)
        pair[0].action_space.seed(0)
        return pair

    def test_describes_itself(self) -> None:
        """Its spaces and its metadata are those of sync."""
        envs, sync = self._pair("SameStep")
        spaces = [f"{a}{b}_space" for a in ("", "single_") for b in ("action", "observation")]
        for name in ("num_envs", "render_mode", "single_reward_space", *spaces):
            _require_equal(getattr(sync, name), getattr(envs, name), name)
        _require_equal(AutoresetMode.SAME_STEP, envs.metadata["autoreset_mode"], "autoreset_mode")
        for name in ("render_mode", "action_space", "observation_space"):  # trainers ask for these
            _require_equal(sync.get_attr(name), envs.get_attr(name), f"get_attr({name!r})")

    def test_each_env_is_seeded_as_a_single_env(self) -> None:
        """Env `i` of a batch seeded with `s` is the single env seeded with `s + i`."""
        envs, env = self._batch(), self._open.enter_context(make(self.env_id, **self.kwargs))
        for seed in (7, np.int32(7), [7, 8, 9], np.arange(7, 10)):
            first = unstack(envs.single_observation_space, envs.reset(seed=seed)[0])
            for index, found in enumerate(first):
                expected = env.reset(seed=7 + index)[0]
                _require_equal(_lists(envs, expected), _lists(envs, found), f"env {index}")
            _require_equal((7, 8, 9), envs.np_random_seed, "np_random_seed")

    def test_unseeded_envs_report_their_seeds(self) -> None:
        """They differ, and give the same episodes again."""
        envs: Any = self._batch()
        first, seeds = envs.reset(), list(envs.np_random_seed)
        _require_equal(_COUNT, len(set(seeds)), "the number of different seeds")
        _require_results(first, envs.reset(seed=seeds), "a reset with the reported seeds")

    def test_results_equal_sync(self, autoreset_mode: str) -> None:
        """Over whole episodes, and under a short time limit."""
        for limit in (None, 6):
            _play(*self._pair(autoreset_mode, limit), self.steps)

    def test_any_order_of_calls_equals_sync(self, autoreset_mode: str) -> None:
        """Steps are mixed with full and partial resets, seeded or not."""
        pair, rng = self._pair(autoreset_mode, 4), np.random.default_rng(0)
        for number in range(24):
            mask = rng.permutation(_COUNT) <= rng.integers(_COUNT)
            seeds = None, int(rng.integers(2**32)), [None, 2**130 + number, number], None
            options = {**(self.reset_options if number % 2 else {}), "reset_mask": mask}
            _both(*pair, "reset", seed=seeds[rng.integers(4)], options=options)
            _play(*pair, int(rng.integers(6)), seed=number)
            _require_equal(pair[1].np_random_seed, pair[0].np_random_seed, "np_random_seed")

    def test_a_full_reset_comes_first(self) -> None:
        """A step or a partial reset before it is refused."""
        envs = self._batch()
        with _refusal(ResetNeeded, "a step before the first reset"):
            envs.step(envs.action_space.sample())
        with _refusal(ResetNeeded, "a partial first reset"):
            envs.reset(options={"reset_mask": np.arange(_COUNT) == 0})
        _both(envs, sync := self._batch(sync=True), "reset", seed=0)
        _play(envs, sync, 3)

    def test_ended_envs_cannot_step_without_autoreset(self) -> None:
        """They wait for their reset, and the refusal moves no env."""
        envs, sync = self._pair("Disabled", 1)
        _both(envs, sync, "step", envs.action_space.sample())
        _both(envs, sync, "reset", options={"reset_mask": np.arange(_COUNT) != 1})
        with _refusal(ResetNeeded, "a step of an env that has ended"):
            envs.step(envs.action_space.sample())
        _both(envs, sync, "reset", options={"reset_mask": np.arange(_COUNT) == 1})
        _play(envs, sync, 3)

    def test_results_belong_to_the_caller(self, autoreset_mode: str) -> None:
        """The batch neither overwrites them nor reads them again, and leaves actions alone."""
        envs, sync = self._pair(autoreset_mode, 2)
        for _ in range(3):
            actions = envs.action_space.sample()
            given = copy.deepcopy(actions)
            kept = [_both(envs, sync, "step", actions), _both(envs, sync, "reset")]
            copies = copy.deepcopy(kept)
            result = _both(envs, sync, "step", actions)
            mask = result[2] | result[3] | (np.arange(_COUNT) == 0)
            _overwrite(result)
            _overwrite(_both(envs, sync, "reset", options={"reset_mask": mask}))
            _play(envs, sync, 2)
            _require_equal([given, copies], [actions, kept], "earlier actions and results")

    def test_a_refused_call_moves_no_env(self) -> None:
        """That is a wrong number of actions, and a bad seed or mask."""
        envs, sync = self._pair()
        space, actions = envs.single_action_space, envs.action_space.sample()
        for bad in (None, assemble(space, (part[1:] for _, part in leaves(space, actions)))):
            with _refusal(InvalidAction, f"the actions {bad}"):
                envs.step(bad)
        masks = [True] * _COUNT, np.ones(_COUNT, int), np.ones(2, bool), np.zeros(_COUNT, bool)
        for arguments in (
            *({"seed": seed} for seed in (-1, 1.5, "1", True, [1, 2], [1, 2, -3], [1, 2, 3.0])),
            *({"seed": 5, "options": {"reset_mask": mask}} for mask in masks),
        ):
            with _refusal(Error, f"reset(**{arguments})"):
                envs.reset(**arguments)  # type: ignore[arg-type]
        _play(envs, sync, 10)

    def test_its_spec_builds_it_again(self) -> None:
        """`make_vec(envs.spec)` gives the same batch."""
        envs = self._batch("SameStep", 4)
        assert envs.spec is not None
        again = self._open.enter_context(make_vec(envs.spec))
        _require_equal(type(envs), type(again), "the class")
        _both(again, envs, "reset", seed=0)
        _play(again, envs, 10)

    def test_a_snapshot_resumes_exactly(self, autoreset_mode: str) -> None:
        """In the same batch and, through a file, in another, also with an autoreset pending."""
        (envs, sync), other = self._pair(autoreset_mode, 4), self._batch(autoreset_mode, 4)
        for steps in (0, 4, 1):
            _play(envs, sync, steps)
            saved, saved_sync = snapshot(envs), snapshot(sync)
            with tempfile.TemporaryDirectory() as folder:
                saved.save(path := Path(folder, "snapshot"))
                restore(other, Snapshot.load(path))
            _play(other, sync, 6)
            envs.reset(seed=99)
            restore(envs, saved)
            restore(sync, saved_sync)
        _both(envs, sync, "reset", options={"reset_mask": np.arange(_COUNT) == 0})
        _play(envs, sync, 6)

    def test_a_snapshot_from_before_the_first_reset(self) -> None:
        """It holds the seeds, and needs a reset."""
        envs, other = self._batch(), self._batch()
        other.reset()
        restore(other, snapshot(envs))
        with _refusal(ResetNeeded, "a step before the first reset"):
            other.step(other.action_space.sample())
        _both(other, envs, "reset")

    def test_a_snapshot_of_another_batch_is_refused(self) -> None:
        """And the batch goes on as it was."""
        envs, sync = self._pair()
        for other in (self._batch(count=2), self._batch("SameStep")):
            with _refusal(SnapshotError, f"a snapshot of {other}"):
                restore(envs, snapshot(other))
        _play(envs, sync, 5)

    def test_closes_twice(self) -> None:
        """That is harmless."""
        envs = self._batch()
        envs.close()
        envs.close()
        _require_equal(True, envs.closed, "closed")


def _require_equal(expected: Any, found: Any, what: str) -> None:
    if (difference := first_difference(expected, found, True, what)) is not None:
        raise Fault(difference)


def _require_results(expected: Any, found: Any, call: str) -> None:
    what = "the batch differs from the expected one"
    require_same([(call, comparable(expected))], [(call, comparable(found))], what)


def _lists(envs: VectorEnv, observation: Any) -> list[Any]:
    parts = leaves(envs.single_observation_space, observation)
    return [np.asarray(part, leaf.dtype).tolist() for leaf, part in parts]


def _both(envs: VectorEnv, reference: VectorEnv, method: str, *args: Any, **kwargs: Any) -> Any:
    """Make the same call on both, require the same results, and return those of `envs`."""
    expected = getattr(reference, method)(*copy_or_share(args), **kwargs)
    found = getattr(envs, method)(*args, **kwargs)
    _require_results(expected, found, f"{method}({kwargs or ''})")
    return found


def _play(envs: VectorEnv, reference: VectorEnv, steps: int, seed: int = 0) -> None:
    space = copy.deepcopy(reference.action_space)
    space.seed(seed)
    for _ in range(steps):
        _, _, terminated, truncated, _ = _both(envs, reference, "step", space.sample())
        ended = terminated | truncated
        if ended.any() and envs.metadata["autoreset_mode"] is AutoresetMode.DISABLED:
            _both(envs, reference, "reset", options={"reset_mask": ended})
    if envs.render_mode is not None:
        _require_equal(reference.render(), envs.render(), "render()")


def _overwrite(value: Any) -> None:
    if isinstance(value, dict | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            _overwrite(part)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        value[...] = value == 0


@contextmanager
def _refusal(kind: type[Exception], what: str) -> Iterator[None]:
    try:
        yield
    except kind:
        return
    raise Fault(f"{what}: expected {kind.__name__}, but it was accepted")
