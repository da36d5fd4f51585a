"""`python -m gymcore_legacy script.py` runs a script that imports `gymnasium` or `gym`."""

from gymcore import stand_in
from gymcore_legacy import as_gymnasium  # noqa: F401

if __name__ == "__main__":
    stand_in.run("gymcore_legacy")
