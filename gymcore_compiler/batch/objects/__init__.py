"""The layout for ordinary classes: each sub-environment is a graph of objects."""
