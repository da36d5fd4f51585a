"""The layout for `Dynamics`: each field of the state is a column of an array."""
