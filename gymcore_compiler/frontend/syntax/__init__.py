"""Walking a function's syntax tree, and resolving its calls."""
