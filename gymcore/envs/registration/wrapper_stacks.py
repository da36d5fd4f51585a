"""A fast batch with wrappers, of which the outer ones run on whole arrays."""

import dataclasses
import gc
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NoReturn, Self, cast

from gymcore._internal.checks import describe
from gymcore._internal.references import ObjectGraph
from gymcore.core import Env, Wrapper
from gymcore.envs.registration.batch_request import BatchRequest, MakeBatch
from gymcore.envs.registration.wrapping import WrapperLike, apply_wrapper
from gymcore.error import NeedsSingleEnvs, SnapshotError
from gymcore.snapshots import snapshot
from gymcore.spaces import Space
from gymcore.utils.data import first_difference
from gymcore.utils.record_constructor import WrapperSpec
from gymcore.vector import AutoresetMode, VectorEnv
from gymcore.vector.array_vector_env import ArrayVectorEnv
from gymcore.wrappers.batched import matching
from gymcore.wrappers.batched.env import WrappedVectorEnv


def make_batch(
    request: BatchRequest,
    make_bare: MakeBatch,
    with_inner_wrappers: Callable[[BatchRequest, Callable[[], Env]], VectorEnv] | None = None,
) -> VectorEnv:
    """Serve a request that has wrappers, by running their batch forms on a backend's batch.

    Args:
        request: The request.
        make_bare: The backend, which gets the request without its wrappers.
        with_inner_wrappers: Is used instead if some wrappers have no batch form. It also gets a
            function that builds an env inside those.
    """
    spec, entries = request.spec, (*request.spec.additional_wrappers, *request.wrappers)
    limit = spec.max_episode_steps if spec._time_limit_index() is None else None
    bare_spec = dataclasses.replace(spec, additional_wrappers=(), max_episode_steps=limit)
    single = bare = dataclasses.replace(
        request, spec=bare_spec, options=dict(request.options), wrappers=()
    )
    if with_inner_wrappers is not None:  # which has no use for the wrappers that only check
        unchecked = dataclasses.replace(bare_spec, disable_env_checker=True, order_enforce=False)
        single = dataclasses.replace(bare, spec=unchecked)
    with WrapperStack(single.build_env, entries, request.num_envs) as stack:
        if stack.batched:  # `WrappedVectorEnv` does the autoreset then
            mode = AutoresetMode(bare.options.pop("autoreset_mode", AutoresetMode.NEXT_STEP))
        if not stack.reason:
            batch: Any = make_bare(bare._copy())
        elif with_inner_wrappers is not None:
            batch = with_inner_wrappers(bare._copy(), stack.build_inner)
        else:
            advice = 'With vectorization_mode="compiled", it may compile'
            raise NeedsSingleEnvs(f"{stack.reason}. {advice}")
    if not stack.batched:
        return cast(VectorEnv, batch)
    try:
        if not isinstance(batch, ArrayVectorEnv):
            raise NeedsSingleEnvs(f"{spec.id}'s own batch is not a NativeVectorEnv")
        batch.spec = bare._batch_spec(str(request.mode))
        if (shown := stack.batched[-1].spec) is not None:
            shown.order_enforce = spec.order_enforce
            shown.disable_env_checker = spec.disable_env_checker
        build = stack.build_inner if stack.reason else single.build_env
        wrapped: VectorEnv = WrappedVectorEnv(batch, stack.batched, stack.others, mode, build)
        stack.require_unused()
    except BaseException:
        batch.close()
        raise
    return wrapped


class WrapperStack:
    """The longest outer run of wrappers that have batch forms, and the rest.

    Each entry of `wrappers` is called once for each env and in the sync backend's order, since it
    may count its calls or draw random numbers. So the envs that were built to find the run become
    the first of a batch that compiles the rest.
    """

    def __init__(self, make: Callable[[], Env], wrappers: Sequence[WrapperLike], count: int):
        self._make, self._entries, self._count = make, wrappers, count
        #: That run around the first env, innermost first, and around each other that was built.
        self.batched: list[Any] = []
        self.others: list[list[Any]] = []
        #: Names the outermost of the rest, and says why it cannot run on whole arrays.
        self.reason = ""
        #: The envs that have been built and not yet taken, each without and with its wrappers.
        self._built: list[tuple[Env, Env]] = []
        self._taken = 0

    def __enter__(self) -> Self:
        try:
            self._read_first()
            self._require_first_unused()
            if self._count > 1 and self.batched:
                self._read_others()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with ExitStack() as closing:
            while self._built:
                closing.callback(self._built.pop()[0].close)

    def _read_first(self) -> None:
        bare = env = self._make()
        self._built.append((bare, env))
        for entry in self._entries:
            before = None if _is_trusted(entry) else _state_of(bare)
            below, env = env, apply_wrapper(env, entry)
            if (layers := _layers(env, below)) is None:
                self.batched = []
                self.reason = (
                    f"{_name(entry)} is from another library, or replaces the env it is given"
                )
                continue
            if not _is_trusted(entry) and (before is None or _has_changed(bare, before)):
                change = "may change" if before is None else "changes"
                self.batched, self.reason = [], f"{_name(entry)} {change} the env that it is given"
            self.batched += layers
            earlier = [None] * (len(self.batched) - len(layers))
            self._cut([*earlier, *map(matching.refusal, layers)])
        self._built[0] = bare, env

    def _cut(self, reasons: list[str | None]) -> None:
        """Leave out the outermost wrapper that has a reason, and all that are inside it."""
        if (last := max((i for i, x in enumerate(reasons) if x), default=None)) is not None:
            name = type(self.batched[last]).__name__
            self.reason = f"{name} cannot run on whole arrays, as {reasons[last]}"
            self.batched = self.batched[last + 1 :]

    def _read_others(self) -> None:
        bare = self._make()
        self._built.append((bare, bare))
        is_trusted = all(map(_is_trusted, self._entries))
        before = None if is_trusted or self.reason else _state_of(bare)
        self._built[1] = bare, self._wrap(bare)
        self._cut(self._differences(self._built[1][1]))
        if before is not None and not self.reason and _has_changed(bare, before):
            self.reason = "a function in `wrappers` changes some of the envs that it is given"
        if self.reason:
            return
        self._add(self._built[1][1], bare)
        for _ in range(0 if is_trusted else self._count - 2):
            self._add(self._wrap(bare), bare)
        if before is not None and _has_changed(bare, before):
            _refuse("a function in `wrappers` changes some of the envs that it is given")

    def _wrap(self, env: Env) -> Env:
        for entry in self._entries:
            env = apply_wrapper(env, entry)
        return env

    def _outer_layers(self, env: Any) -> list[Any]:
        layers: list[Any] = []
        while len(layers) < len(self.batched) and isinstance(env, Wrapper):
            layers.insert(0, env)
            env = env.env
        return layers

    def _differences(self, env: Env) -> list[str | None]:
        """Say for each wrapper of the run how that around another env differs."""
        if len(layers := self._outer_layers(env)) < len(self.batched):
            return ["another env gets other wrappers"] * len(self.batched)
        return list(map(matching.difference, self.batched, layers))

    def _add(self, env: Env, bare: Env | None = None) -> None:
        """Note the run around one more env, which is all its wrappers if `bare` is given."""
        layers, index = self._outer_layers(env), len(self.others) + 1
        for wrapper, reason in zip(self.batched, self._differences(env), strict=True):
            if reason:
                _refuse(f"the {type(wrapper).__name__} of env {index} differs, as {reason}")
        if bare is not None and layers[0].env is not bare:
            _refuse(f"env {index} gets other wrappers than env 0")
        self.others.append(layers)

    def build_inner(self) -> Env:
        """Return the next env inside the wrappers that have no batch form."""
        env = self._built.pop(0)[1] if self._built else self._wrap(self._make())
        if self.batched and 0 < self._taken < self._count:  # later ones serve only for trials
            self._add(env)
        self._taken += 1
        inner: Env = self._outer_layers(env)[0].env if self.batched else env
        return inner

    def _require_first_unused(self) -> None:
        """Refuse if the program has kept a wrapper of the first env's run."""

        def find() -> list[Any]:
            graph = ObjectGraph([self.batched, self._built], lambda each: isinstance(each, Space))
            held = graph.outside_references()
            return [each for each in self.batched if id(each) in held]

        if not all(map(_is_trusted, self._entries)):
            _refuse_kept(find)

    def require_unused(self) -> None:
        """Refuse if the program has kept a wrapper of another env's run."""
        kept = [weakref.ref(wrapper) for each in self.others for wrapper in each]
        self.others.clear()
        if not all(map(_is_trusted, self._entries)):
            _refuse_kept(lambda: [wrapper for each in kept if (wrapper := each()) is not None])


def _refuse_kept(find: Callable[[], list[Any]]) -> None:
    """Refuse the wrappers that `find` returns, unless it is only garbage that holds them."""
    if find():
        gc.collect()
    if found := find():
        name = type(found[0]).__name__
        _refuse(f"a function in `wrappers` keeps the {name} that it builds, which would not run")


def _refuse(reason: str) -> NoReturn:
    raise NeedsSingleEnvs(f"{reason}. Give all envs the same wrappers, and then use set_attr()")


def _is_trusted(entry: WrapperLike) -> bool:
    """Tell whether it is one of the core's wrappers, which gets the same arguments for each env."""
    if isinstance(entry, str):
        return "/" not in entry
    if isinstance(entry, WrapperSpec):
        return entry.entry_point.startswith("gymcore.wrappers")
    cls = getattr(entry, "func", entry)
    return isinstance(cls, type) and cls.__module__.startswith("gymcore.")


def _layers(env: Any, below: Env) -> list[Any] | None:
    """Return the wrappers from `below` out to `env`, or None if they are not around it."""
    layers: list[Any] = []
    while env is not below:
        if not isinstance(env, Wrapper):
            return None
        layers.insert(0, env)
        env = env.env
    return layers


def _has_changed(env: Env, before: Any) -> bool:
    return first_difference(before, _state_of(env)) is not None


def _state_of(env: Env) -> Any:
    """Return data that shows a change to the env, or None if snapshots cannot hold it."""
    spaces: list[Any] = [env.observation_space, env.action_space]
    for space in spaces:  # deriving a space from one makes its generator, which is no change
        spaces += space._subspaces() if space.np_random else ()
    try:
        saved = snapshot(env)
    except SnapshotError:
        return None
    return saved._layers, saved._buffers


def _name(entry: Callable[..., Any] | Any) -> str:
    return f"the wrapper {getattr(entry, '__name__', None) or describe(entry)}"
