"""The Python examples in the Markdown pages, and the test that runs each."""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.site import ROOT

DEFAULT_TEST = "tests/test_docs.py"
PATTERNS = "*.md", "docs/**/*.md", "plugins/*/README.md", "examples/*/README.md"
PAGES = sorted(path.relative_to(ROOT).as_posix() for each in PATTERNS for path in ROOT.glob(each))


def fences(page):
    """Return the opening line and the body of each fenced block."""
    text = (ROOT / page).read_text("utf-8")
    found = re.findall(r"^(([ >]*(?:`{3,}|~{3,})).*?)\n(.*?)^\2$", text, re.M | re.S)
    return [(opening, body) for opening, _, body in found]


def examples(page):
    """Return a dict from the path of a test file to the examples of the page that it runs."""
    by_test = {}
    for opening, body in fences(page):
        if opening == "```python":
            named = re.match(r"# Run by (.*)\n", body)
            test, code = (named[1], body[named.end() :]) if named else (DEFAULT_TEST, body)
            by_test.setdefault(test, []).append(code)
    return by_test


@contextmanager
def running_examples(page, test_file):
    """Yield the page's examples for a test file, and require that each runs to its last line."""
    blocks = examples(page)[Path(test_file).relative_to(ROOT).as_posix()]
    with tempfile.TemporaryDirectory() as folder:
        marks = [Path(folder, str(index)) for index in range(len(blocks))]
        yield [
            f"{code}open({str(mark)!r}, 'w').close()\n"
            for code, mark in zip(blocks, marks, strict=True)
        ]
        skipped = [code for code, mark in zip(blocks, marks, strict=True) if not mark.exists()]
        assert not skipped, f"this example of {page} did not run to its end:\n{skipped[0]}"
