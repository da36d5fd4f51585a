"""The special cases of reductions, searches, draws, spaces and dynamics."""

EXAMPLES = []
ARGUMENTS = {}
USES = {}
