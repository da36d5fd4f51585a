"""The special cases of built-in functions, operators and iterators."""

EXAMPLES = []
ARGUMENTS = {}
USES = {}
