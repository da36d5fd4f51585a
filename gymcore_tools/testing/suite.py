"""The checks as a class for pytest to collect."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymcore.discovery.index import Plugin
from gymcore.error import MissingArgument
from gymcore_tools.testing.running import CLAIMS, find_targets, run_check
from gymcore_tools.testing.subject import Subject


class Conformance:
    """The checks that every env and plugin should pass, as pytest tests.

    Inherit this in a class whose name begins with `Test`, and set `target`. Each test runs for each
    env. Override one to change it, or to mark it as an expected failure.
    """

    #: An id, the name of an installed distribution, or a list of either.
    target: str | Sequence[str]
    #: Arguments for `make`.
    kwargs: Mapping[str, Any] = {}
    #: How many random steps most tests play.
    steps = 100

    def pytest_generate_tests(self, metafunc: Any) -> None:
        """Give each test its envs, or its plugins."""
        if not hasattr(self, "target"):
            raise MissingArgument(f"{type(self).__name__} needs target = an id or a distribution")
        found: Any = find_targets(self.target)
        # A plugin without envs, or an env without a plugin, has nothing to check there.
        if "env_id" in metafunc.fixturenames:
            metafunc.parametrize("env_id", found.ids or [None])
        if "plugin" in metafunc.fixturenames:
            metafunc.parametrize("plugin", found.plugins or [None], ids=str)

    def _require(self, check: str, what: str | Plugin | None) -> None:
        __tracebackhide__ = True
        if what is not None:
            subject = Subject(what, self.kwargs, self.steps) if isinstance(what, str) else what
            if (outcome := run_check(check, subject)).status == "failed":
                raise AssertionError(
                    f"{outcome.target}: {outcome.reason}\nTo mend it: {outcome.advice}."
                ) from outcome.error

    def test_claims(self, plugin: Plugin | None) -> None:
        """The entry points match what is registered."""
        self._require(CLAIMS, plugin)

    def test_api(self, env_id: str | None) -> None:
        """The env passes `check_env`."""
        self._require("api", env_id)

    def test_seeding(self, env_id: str | None) -> None:
        """A seed gives the same episodes on a new env and on a used one."""
        self._require("seeding", env_id)

    def test_spaces(self, env_id: str | None) -> None:
        """Real observations are what the space declares."""
        self._require("spaces", env_id)

    def test_bad_actions(self, env_id: str | None) -> None:
        """An env with `strict_actions` refuses bad ones, and stays as it was."""
        self._require("bad_actions", env_id)

    def test_rendering(self, env_id: str | None) -> None:
        """Each render mode works, and changes no episode."""
        self._require("rendering", env_id)

    def test_pickling(self, env_id: str | None) -> None:
        """Copies continue exactly."""
        self._require("pickling", env_id)

    def test_snapshots(self, env_id: str | None) -> None:
        """Snapshots resume exactly."""
        self._require("snapshots", env_id)

    def test_spec(self, env_id: str | None) -> None:
        """The spec survives JSON."""
        self._require("spec", env_id)

    def test_batch(self, env_id: str | None) -> None:
        """The default batch equals single envs."""
        self._require("batch", env_id)

    def test_rules(self, env_id: str | None) -> None:
        """Compiled rules raise nothing over many episodes, and a compiled class equals Python."""
        self._require("rules", env_id)
