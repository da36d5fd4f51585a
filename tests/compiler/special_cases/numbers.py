"""The special cases of arithmetic, `math` and linear algebra."""

EXAMPLES = []
ARGUMENTS = {}
USES = {}
