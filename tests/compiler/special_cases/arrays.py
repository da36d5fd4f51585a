"""The special cases of making, indexing and rearranging arrays."""

EXAMPLES = []
ARGUMENTS = {}
USES = {}
