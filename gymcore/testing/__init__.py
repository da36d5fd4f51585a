"""The checks that every env and plugin should pass, for pytest and for `gymcore check`."""

from gymcore.testing.backend import BackendContract
from gymcore.testing.running import Outcome, run_checks
from gymcore.testing.suite import Conformance

__all__ = ["BackendContract", "Conformance", "Outcome", "run_checks"]
