"""The checks that every env and plugin should pass, for pytest and for `gymcore check`."""

from gymcore_tools.testing.backend import BackendContract
from gymcore_tools.testing.running import Outcome, run_checks
from gymcore_tools.testing.suite import Conformance

__all__ = ["BackendContract", "Conformance", "Outcome", "run_checks"]
