"""A gallery of envs. `gymcore list --html` and the manual's gallery page are built from it."""
