"""From Python's functions, and the types of live objects, to instructions."""
