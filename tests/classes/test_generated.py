"""Random small methods: compiled code gives Python's result, or its error."""

import os
import random

import pytest

from tests.support.classes import require_same, with_methods

DTYPES = ["bool", "np.uint8", "np.int8", "np.int32", "np.int64", "np.float32", "np.float64"]
STATE = "\n".join(
    [
        *(
            f"self.a{n} = (self.np_random.normal(size=4) * 9 % 90).astype({dtype})"
            for n, dtype in enumerate(DTYPES)
        ),
        "self.grid = self.np_random.integers(-5, 5, (4, 4)).astype(np.int16)",
        "self.count, self.level, self.items = 2, 0.75, [3, 1, 2, 0]",
    ]
)
OPERATORS = ["+", "+", "-", "*", "*", "/", "//", "%", "<", "=="]
# More are played with GYMCORE_TEST_CLASSES=20, say.
SEEDS = range(int(os.environ.get("GYMCORE_TEST_CLASSES", 2)))


class Writer(random.Random):
    def index(self):
        return self.choice(["0", "-1", "2", "self.count % 4", "self.items[1] % 4", "self.count"])

    def place(self):
        """Return an array of four items that can be written into."""
        own = f"self.a{self.randrange(len(DTYPES))}"
        views = [f"{own}[::-1]", f"self.grid[{self.index()}]", f"self.grid[:, {self.index()}]"]
        return self.choice([own, own, own, "alias", *views])

    def number(self, depth):
        if not depth:
            literals = ["3", "-2", "0.1", "True", "100", "np.float32(1.5)", "np.int8(7)"]
            item = f"{self.place()}[{self.index()}]"
            return self.choice([*literals[self.randrange(7) :][:2], item, item, *self.names])
        first, second = self.number(depth - 1), self.number(self.randrange(depth))
        forms = [f"({first} {self.choice(OPERATORS)} {second})"] * 6
        forms += [f"{self.choice(['abs', 'int', 'float', 'np.float32', '-'])}({first})"]
        forms += [f"{self.choice(['min', 'max', 'np.maximum'])}({first}, {second})"]
        forms += [f"{self.array(depth - 1)}.{self.choice(['sum', 'max', 'argmin'])}()"]
        return self.choice([*forms, f"({first} if self.count % 2 else {second})"])

    def array(self, depth):
        if not depth:
            return self.place()
        first, other = self.array(depth - 1), self.choice([self.array, self.number])(depth - 1)
        forms = [f"({first} {self.choice(OPERATORS)} {other})"] * 4
        forms += [f"np.where({self.place()} > 9, {first}, {other})", f"{first}[[2, 0, 0, 1]]"]
        return self.choice([*forms, f"np.clip({first}, 1, {self.number(0)})", f"{first}.copy()"])

    def statement(self):
        update = self.choice(["=", "=", "+=", "*=", "-="])
        return self.choice(
            [
                f"value {update} {self.number(2)}",
                f"value = {self.number(2)}",
                f"alias = {self.array(self.randrange(2))}",
                f"alias {update} {self.array(1)}",
                f"{self.place()}[{self.index()}] {update} {self.number(0)} % 50",
                f"{self.place()}[1:] {update} {self.place()}[:-1]",
                f"self.items.append(self.items.pop({self.index()}) + 1)",
                "self.count += 1",
            ]
        )

    def method(self):
        self.names = ["self.count", "self.level", "value"]
        lines = [f"alias, value = self.a{self.randrange(len(DTYPES))}, 1"]
        lines += [self.statement() for _ in range(3)]
        return "\n".join([*lines, f"value, alias.copy(), self.grid.copy(), {self.number(1)}"])


@pytest.mark.heavy
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_methods_equal_python(seed, tmp_path):
    writer = Writer(seed)
    bodies = [writer.method() for _ in range(20)]
    require_same(with_methods(tmp_path, bodies, STATE), bodies)
