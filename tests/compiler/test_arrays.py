"""Making, indexing and rearranging arrays, and calls that go back to NumPy, against NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import CompileError
from tests.compiler.arguments import Source
from tests.support.classes import load, spec_of, write
from tests.support.compare import assert_same_run
from tests.support.kernels import Box, Compiled, find_difference, is_refusal, outcome


def make_box(seed):
    """Return values whose types are the same for every seed."""
    s = Source(3, ("plain", "small", "special", "extreme")[seed % 4], seed % 3 > 0, seed)
    rng, n = s.rng, (3, 2, 4, 1, 0, 3, 4)[seed % 7]
    return Box(
        i=int(rng.integers(-2, 3)),
        n=n,
        k=np.int64(s.pick([1, 2, 300, -1])),
        x=s.number(float),
        v=s.array("f8", 1, (n,)),
        w=s.array("f4", 1, (3,)),
        u=s.array("u1", 1, (n,)),
        m=s.array("f8", 2, (n, s.pick([n, n, 3]))),
        g=s.array("i1", 2, (4, 6)),
        t=s.array("i4", 3, (n, s.pick([n, n, 1]), s.pick([n, n, 2]))),
        z=np.array(rng.normal()),
        at=rng.integers(-1, 2, 2 * s.pick([3, 3, 3, 1, 0]))[:: s.pick([2, -2])],
        grid=rng.integers(-1, 2, (3, 3)).transpose(rng.permutation(2)),
        mask=rng.random(n) < 0.6,
        items=rng.integers(-1, 2, n).tolist(),
        rows=rng.integers(0, 2, (n, 2)).tolist(),
        maybe=s.pick([None, 0, 1]),
        rng=np.random.default_rng(seed),
    )


_numbers = itertools.count()


def compile_line(line, folder):
    """Return a function that runs statements and keeps the last one's value, and its kernel."""
    *statements, last = line.split("; ")
    names = [each for each in vars(make_box(0)) if each in compile(line, "", "exec").co_names]
    body = [*(f"{x} = box.{x}" for x in names), *statements, f"box.result = {last}"]
    path = folder / f"line_{next(_numbers)}.py"
    path.write_text(
        "import math\nimport numpy as np\ndef run(box):\n  " + "\n  ".join(body), "utf-8"
    )
    run = load(path).run
    return run, Compiled(run, list(map(make_box, range(14))))


def compare(line, folder, seeds=range(28)):
    """Fail unless a line does the same as in Python, also to its inputs if it raises."""
    run, compiled = compile_line(line, folder)
    for seed in seeds:
        ours, theirs = make_box(seed), make_box(seed)
        difference = find_difference(outcome(compiled, ours), outcome(run, theirs))
        assert not difference, f"{line}\nwith seed {seed}\n{difference}"
        for name in "vumgt":
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), line)
    return compiled


VIEWS = """
m.ravel(), m.T.ravel(), m.flatten(), v.reshape(-1, 1), g.reshape(2, 2, -1), g[:, :4].reshape(4, 2, 2), g[::2].reshape(i, 6)
t.reshape(-1, n), t.reshape(n, -1), t[:, ::-1].reshape(-1), t.T.reshape(t.shape)
v[:0].reshape(2**32, 2**32 * (n + 1))
g.reshape(i, i)
g.transpose(i, 1), t.transpose((2, i, 1))
np.broadcast_to(v, (2, n)), np.broadcast_to(x, 2), np.broadcast_to(g, (2, 4, 6)).copy(), np.array(np.broadcast_to(w, (2, 3)))
np.broadcast_to(w, (2, 3))[0, 0] = 1; w
a = np.broadcast_to(g[0], (4, 6)); g[:] = a[:, ::-1]; a
np.squeeze(g[:1], 0), np.squeeze(w[:1]), np.squeeze(m, 0)
np.rot90(g, i).astype(float), np.array(t), t.copy(), np.zeros_like(t), np.roll(t, i, 1), np.pad(m, 1), np.round(m, 1), np.tile(m, 1)
np.roll(g, at[:2], axis=(0, 1)), np.roll(g, (i, 2), (0, 0)), np.roll(g, items)
np.concatenate((t, t), i), np.stack([m, m.copy()], i), np.delete(g, i, 1), np.delete(g, at, 1), np.insert(g, i, 7, 1)
np.nonzero(t), np.argwhere(m), np.unravel_index(at + 1, (2, 2)), np.take(t, at, i), np.repeat(g, 2, 0)
g.flat[i], g.flat[1:9:2], g.flat[at], sum(w.flat), np.max(w.flat), 1 in g.flat, [each for each in v.flat]
g.flat[::7] = 1; g.flat[at] = (1, 2); g.flat[i] = x > 0; g
v[1:] = v[:-1]; g[:] = g[::-1]; g[:4, :4] = g[:, :4].T; g[at] = g[1:4]; g
a = np.arange(3)[::-1]; a[a] = a; a
g[:2] = g[1], g[0]; g[...] = list(g[::-1]); g[:2, :2] = [w[:2] > 0, (i, n)]; g[::2] = [g[3]] * n; g
g[0, ::2] = g[0, :3]; np.copyto(g[1, 1::2], g[1, 1:4]); g[2:, 1] = g[2, :2]; g
a, b = np.arange(4), np.array([1, 2, 3, 0]); a.flat[1:] = a[:3]; b.flat[b] = 0; a, b, np.abs(g.flat), (1, 2) in g.flat
a = np.ones((3, 4)).T; np.hstack([a, np.empty((4, 0))]), np.vstack([a, a[:n]]), np.vstack([np.empty((0, 3)), a])
np.empty((n + 2**31, 2**31, 4)).shape
"""
CASTS = """
u[:] = k; g[0] = k; g
u[at] = k; g[at, 0] = k; g[0, 0] = x; g
u[0] = int(k); u
g[0, :2] = k, x; g
g[0, :2] = rows; g
m[:] = None; v[0] = w[:1]; v
np.copyto(v, u); np.copyto(u, 3); np.copyto(u, items); u
np.full(2, int(k), np.int8), np.full(2, x, np.float32), np.where(mask, u, int(k)), np.clip(u, -5, int(k))
np.clip(v, 0, 1), np.clip(-0.0 * n, 0.0, 1), np.clip(w * 0, w * -0.0, 1), np.clip(x, min(x, 0), np.nan), w.clip(max=0)
a = -np.zeros((2, 3)); np.clip(a, np.zeros((2, 1)), 1), np.clip(a[0], np.broadcast_to(0.0, 3), 1), np.clip(a[0, :1], np.zeros(1), 1), a.clip(np.zeros((2, 1)), 1, a)
np.array([items, items[::-1]], float), np.array([w, (1, 2, x)]), np.shape([items, [1, 2, 3]])
np.array_equal([items, [1, 2]], rows), np.array_equal(v, v), np.array_equal(maybe, None)
np.arange(n), np.arange(i, n, 0.3), np.arange(k, 0, i, dtype=np.int16), np.arange(np.float32(0), 1, np.float32(0.1))
"""
NO_AXES = """
np.array(x), np.asarray(i), np.where(x > 0, x, 0), np.zeros(()), np.full((), k), w[..., 0], np.copy(k), np.isin(i, at)
a = b = np.array(1.0); a += x; a[...] *= 2; z[()] = a; b, z, isinstance(b, np.ndarray), isinstance(b, float)
a = w[1, ...]; w[1] = 5; a + 1, -a, float(a), bool(a), a.item(), a.tolist(), a[None], a.copy(), np.sum(a), a.T
a = np.array(i); w[a], g[a], g[a, a], [1, 2, 3][a], list(range(a)), np.zeros(abs(a)), np.array([a, 2]), math.sin(z), max(z, 0)
len(z)
k.copy(), k.astype(float), k.reshape(()), k.reshape(1), k.squeeze(), k.T, k[...], np.clip(z, 0, 1), np.round(z), np.flip(z)
"""
EMPTY_LISTS = """
np.array(items), np.asarray(rows), np.array(rows, np.int8), np.array(range(n)), np.sum(items), np.zeros_like(items)
np.concatenate((w, items)), np.concatenate([items, items, at]), np.concatenate([items for _ in range(2)]), np.append(u, items)
a = np.array([each > 0 for each in items]); a, a.sum(), [each for each in a]
g[items], g[items, items], w[[]], g[:, [each > 0 for each in items[:0]]]
g[np.array(items)]
"""
IN_NUMPY = """
np.split(g, 2), np.array_split(g, n + 1, 1), np.split(items + [1, 2], [1]), np.meshgrid(w, v), np.atleast_3d(g), np.asfortranarray(g)
np.lib.stride_tricks.sliding_window_view(w, 2), np.diag_indices(n), np.asarray_chkfinite(k), np.real(i)
np.split(g, 2)[0][:] = 1; np.put(w, 0, x); np.atleast_3d(w)[0, 1] = 2; g.view(np.uint8)[-1] = 200; g, w
rng.shuffle(items, axis=0); items, rng.permuted(g, axis=1, out=g)
np.block([w[:1], w[maybe]]), np.block([maybe or 0, x]), np.fix((x if i else i, 2))
np.linalg.inv(w) if i > 0 else k.repeat(2), np.float32(x).view(np.int32)
g.view(np.uint8)[3, 1:] = g[3, :5]; np.array([[w[0], w[1]], [np.uint16(n), g[0, 0]]])
g[i > 0], g[None, np.True_]
"""


def _lines(*tables):
    return [line for table in tables for line in table.strip().splitlines()]


@pytest.mark.exhaustive
@pytest.mark.parametrize("line", _lines(VIEWS, CASTS, NO_AXES, EMPTY_LISTS))
def test_compiled_arrays_are_numpys(line, tmp_path):
    assert not compare(line, tmp_path).calls_python


@pytest.mark.exhaustive
@pytest.mark.parametrize("line", _lines(IN_NUMPY))
def test_what_comes_back_from_numpy_is_the_same(line, tmp_path):
    compare(line, tmp_path)


def test_an_index_that_was_none_can_be_used_in_a_join(tmp_path):
    assert not compare("np.hstack((w[maybe], g[maybe]))", tmp_path).calls_python


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("np.emath.sqrt(-1.0 * n)", "has returned .*, and compiled code expects"),
        ("math.comb(n * 40, 60)", "64 bits"),
        ("np.array([items[:0], items[:0]])", "empty lists in a list"),
        ("np.hstack([g.T, np.empty((0, 6)).T])", "order in memory"),
    ],
)
def test_what_cannot_be_typed_is_refused_when_it_happens(line, message, tmp_path):
    compiled = compile_line(line, tmp_path)[1]
    with pytest.raises(CompileError, match=message) as caught:
        compiled(make_box(0))
    assert line in "".join(caught.value.__notes__)


@pytest.mark.parametrize("line", ["np.array(g.flat)", "a = g.flat; a[0]"])
def test_a_flat_that_may_be_kept_is_refused(line, tmp_path):
    with pytest.raises(CompileError, match="ravel"):
        compile_line(line, tmp_path)


WITHOUT_AXES = """
from gymcore.dynamics import Dynamics, DynamicsEnv

class Counter(gym.Env):
    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = self.alias = np.array(0)
        return self.count.copy(), {}

    def step(self, action):
        self.count += action
        reward = np.where(action, 1.5, self.np_random.random())
        return self.alias.copy(), reward, np.array(self.alias > 3), False, {"reward": reward}

@dataclasses.dataclass(frozen=True)
class Parameters:
    wall: float = 0.9

def initial(p, rng):
    return rng.random(), 0.0

def transition(p, state, action, rng):
    speed = np.where(state[0] > p.wall, -0.5, np.clip(state[1] + action - 0.5, -0.2, 0.2))
    CHANGE
    return (float(state[0] + speed), float(speed)), np.where(action, 1, speed), state[0] < 0

def observation(p, state):
    return state

class Ball(DynamicsEnv):
    dynamics = Dynamics(
        parameters=Parameters, initial=initial, transition=transition, observation=observation
    )
    observation_space, action_space = spaces.Box(-9, 9, (2,)), spaces.Discrete(2)
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "change"), [("Counter", ""), ("Ball", ""), ("Ball", "same = speed; same *= 0.5")]
)
def test_arrays_without_axes_serve_as_numbers_in_an_env(name, change, tmp_path):
    cls = getattr(write(tmp_path, WITHOUT_AXES.replace("CHANGE", change)), name)
    compiled, sync = (gym.make_vec(spec_of(cls), 3, mode) for mode in ("compiled", "sync"))
    assert_same_run(compiled, sync)
    if name == "Counter":
        count, alias = (compiled.get_attr(each)[0] for each in ("count", "alias"))
        assert (type(count), count.shape, count is alias) == (np.ndarray, (), True)


PARTS = st.sampled_from(
    [
        *("i", "0", "-1", "k", ":", ":", "::-1", "i:", ":n:2", "n::i", "...", "None"),
        *("at", "at", "at[:, None]", "grid", "items", "[0, -1]", "(0, 0)", "mask", "m > 0"),
        *("np.array(i)", "u", "x"),
    ]
)
VALUES = st.sampled_from([None, None, "i", "x", "k", "w", "at", "items", "t[0]", "t[::-1]", "grid"])


@pytest.mark.exhaustive
def test_each_kind_of_index_reads_and_writes_as_in_numpy(tmp_path):
    @settings(max_examples=30, phases=[Phase.generate], deadline=None)
    @given(st.sampled_from("ttgv"), st.lists(PARTS, min_size=1, max_size=3), VALUES)
    def check(name, parts, value):
        place = f"{name}[{', '.join(parts)}]"
        line = place if value is None else f"{place} = {value}; 0"
        run, compiled = compile_line(line, tmp_path)
        for seed in range(14):
            ours, theirs = outcome(compiled, make_box(seed)), outcome(run, make_box(seed))
            # Of several faults in one statement, NumPy may name another.
            is_same = ours[1] and theirs[1] and value is not None and not is_refusal(ours[1])
            assert is_same or not (found := find_difference(ours, theirs)), (line, seed, found)

    check()
