"""The special cases of lists, dicts, sets and copies."""

EXAMPLES = []
ARGUMENTS = {}
USES = {}
