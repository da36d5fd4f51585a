"""This folder goes on `sys.path` and `PYTHONPATH`, so that child processes get the stand-in."""
