"""The list of checks, what a target stands for, and running them."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gymcore._internal.checks import did_you_mean, require_integer, require_type
from gymcore.discovery import index
from gymcore.discovery.index import Plugin
from gymcore.envs.registration import plugins, registry, spec
from gymcore.error import (
    CompileError,
    DependencyNotInstalled,
    DeprecatedEnv,
    Error,
    MissingArgument,
    PluginError,
    SnapshotNotSupported,
)
from gymcore_tools.testing import batched, rules, single
from gymcore_tools.testing.claims import check_claims
from gymcore_tools.testing.subject import Fault, NotApplicable, Subject, authors_line

CLAIMS = "claims"
#: Each check, and how to mend what it usually finds.
CHECKS: dict[str, tuple[Callable[[Any], None], str]] = {
    CLAIMS: (
        check_claims,
        "Have the entry points in pyproject.toml name just what the plugin registers, and install "
        "it again",
    ),
    "api": (single.check_api, "See the contract in the docstrings of gymcore.Env"),
    "seeding": (
        single.check_seeding,
        "Draw only from self.np_random, and have reset() set all of the episode's state",
    ),
    "spaces": (single.check_spaces, "Return values of the space's dtype and shape, or widen it"),
    "bad_actions": (
        single.check_bad_actions,
        "Begin step() with gymcore.spaces.actions.check_action, or drop strict_actions",
    ),
    "rendering": (
        single.check_rendering,
        "List only the modes that work in metadata, and neither draw from np_random nor change "
        "the state in render()",
    ),
    "pickling": (
        single.check_pickling,
        "Hold no lambda or open handle in an attribute, or write __getstate__ and __setstate__ "
        "that carry the episode, which EzPickle's do not",
    ),
    "snapshots": (
        single.check_snapshots,
        "Keep all state in the env's attributes, not in globals or closures, or write "
        "get_snapshot_state() and set_snapshot_state(state)",
    ),
    "spec": (single.check_spec, 'Register "module:Class" strings, and arguments that are data'),
    "batch": (
        batched.check_batch,
        "Share no state between envs. In dynamics, compute with power() and round32(); in a batch "
        "of your own, follow the single env",
    ),
    "rules": (
        rules.check_rules,
        "Keep each index and each observation in range, in the state that ends an episode too",
    ),
}


@dataclass(frozen=True)
class Outcome:
    """What one check found about an env or a distribution.

    Attributes:
        target: The env's id, or the distribution.
        check: The name of the check.
        status: Whether it passed, failed or does not apply.
        advice: How to mend a failure.
        warnings: The warnings that were issued during the check.
        error: The exception behind a failure.
    """

    target: str
    check: str
    status: Literal["passed", "failed", "not applicable"]
    #: What went wrong, or why the check does not apply.
    reason: str | None = None
    advice: str | None = None
    warnings: tuple[str, ...] = ()
    error: BaseException | None = None


class Targets(NamedTuple):
    """The distributions and the ids that some names stand for."""

    plugins: list[Plugin]
    ids: list[str]


def find_targets(names: str | Sequence[str]) -> Targets:
    """Read distribution names and ids. An id brings the plugin that owns it."""
    require_type("target", names, (str, list, tuple), "an id or a distribution, or a list of them")
    installed = {index.normalise(each.name): each for each in index.installed_plugins()}
    owners: list[Plugin] = []
    ids: list[str] = []
    for name in [names] if isinstance(names, str) else names:
        if (plugin := installed.get(index.normalise(str(name)))) is not None:
            owners.append(plugin)
            with suppress(PluginError):  # the check of its claims reports this
                for source in index.sources_of(plugin, index.NAMESPACES, index.ENVS):
                    ids += [] if plugin.disabled else sorted(plugins.load(source).envs)
            continue
        try:
            found = spec(name)
        except Error as error:
            if isinstance(error, PluginError):
                raise
            hint = did_you_mean(str(name), (each.name for each in installed.values()))
            raise type(error)(
                f"No installed plugin is called {name!r}.{hint} As an id: {error}"
            ) from None
        ids.append(name if ":" in name else found.id)
        owner = index.owner(*plugins.claim_for(found.namespace, found.name))
        owners += [] if owner is None or found.id in registry._own else [owner.plugin]
    return Targets(list(dict.fromkeys(owners)), list(dict.fromkeys(ids)))


def run_check(check: str, subject: Subject | Plugin) -> Outcome:
    """Run one check, and keep its warnings instead of issuing them."""
    function, advice = CHECKS[check]
    target = subject.id if isinstance(subject, Subject) else subject.name
    reason = failure = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            function(subject)
        except (NotApplicable, DeprecatedEnv, MissingArgument, SnapshotNotSupported) as why:
            reason = str(why)
        except Exception as error:
            failure = error
    notes = tuple(dict.fromkeys(str(each.message) for each in caught))
    if failure is None:
        status: Any = "passed" if reason is None else "not applicable"
        return Outcome(target, check, status, reason, warnings=notes)
    reason = str(failure) if isinstance(failure, Fault | Error) else repr(failure)
    if 'File "' not in reason:
        reason += authors_line(failure)
    if isinstance(failure, DependencyNotInstalled):
        advice = "Install what is missing, and declare it as a dependency"
    elif isinstance(failure, CompileError):
        advice = "Keep to what compiles, which the docs on compiled classes and on dynamics list"
    return Outcome(target, check, "failed", reason, advice, notes, failure)


def run_checks(
    target: str | Sequence[str], *, steps: int = 100, kwargs: Mapping[str, Any] | None = None
) -> Iterator[Outcome]:
    """Run the conformance checks, and yield each `Outcome` as it comes.

    Args:
        target: An env's id, a distribution's name, or a list of them.
        steps: The number of random steps that most checks play.
        kwargs: Arguments for `make`.
    """
    require_integer("steps", steps, 1)
    found = find_targets(target)
    for plugin in found.plugins:
        yield run_check(CLAIMS, plugin)
    for env_id in found.ids:
        subject = Subject(env_id, kwargs or {}, steps)
        for check in [each for each in CHECKS if each != CLAIMS]:
            yield run_check(check, subject)
