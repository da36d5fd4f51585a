"""The "compiled" backend, which turns an env into one loop over all sub-environments."""
