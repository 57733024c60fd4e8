# SPDX-License-Identifier: Apache-2.0
"""Install the fixes that an engine gets, hand their classes to Heat, and log the result."""

from __future__ import annotations

import collections
import functools
import logging
from typing import Any, Callable, Iterable, Mapping, cast

from heat_fixes import __version__, fix_log, opts, version
from heat_fixes.fix import Fix
from heat_fixes.fix_log import LOG
from heat_fixes.heatlib import events, stock
from heat_fixes.heatlib.classes import Environment
from heat_fixes.patching import (
    compatibility,
    composition,
    discovery,
    judgement,
    order,
    other_plugins,
    overrides_log,
    projects,
    wrappers,
)
from heat_fixes.patching.judgement import State, Verdict

# Heat calls this last while it fills the registry, so only then is it known who won each type.
LAST_STEP = "heat.engine.environment:read_global_environment"
# Each engine answers this on a queue of its own. Heat's callers only test the answer for truth.
LISTENING = "heat.engine.service:EngineListener.listening"
LOG_LEVELS = {
    State.UNSUPPORTED: logging.WARNING,
    State.DISPLACED: logging.WARNING,
    State.PARTIAL: logging.WARNING,
    State.UNMET: logging.WARNING,
    State.BROKEN: logging.ERROR,
}
# Heat is the caller of resource_mapping, so `status` can get no return value. This is empty until then.
verdicts: dict[str, Verdict] = {}


@functools.lru_cache(maxsize=None)
def resource_mapping() -> dict[str, type]:
    LOG.info("heat-fixes %s is loading", version.installed())
    opts.register()
    for name in discovery.entry_points():
        try:
            verdicts[name] = judgement.judge(discovery.load(name)) if opts.is_on(name) else judgement.switched_off(name)
        except ValueError as bad_value:
            verdicts[name] = Verdict(State.BROKEN, str(bad_value))
    claims = other_plugins.plugins()
    _yield_to_other_plugins(claims)
    _withdraw_those_that_do_not_compose()
    _withdraw_those_with_unmet_needs()
    removers = _install_wrappers()
    _install_reporting()
    classes = _compose(_installed())
    _limit_mixins()
    for name in claims:
        classes.pop(name, None)
    _when_registered(overrides_log.silence(classes), functools.partial(_report, classes, removers))
    return classes


def _installed() -> dict[str, Fix]:
    return {name: cast(Fix, discovery.load(name)) for name in active()}


def _yield_to_other_plugins(claims: Mapping[str, str]) -> None:
    """Overrides do not compose, and the operator's other plugin was there first."""
    for verdict in verdicts.values():
        for claimed in sorted(claims.keys() & verdict.types):
            verdict.displace(claimed, f"the plugin {claims[claimed]}")


def _withdraw_those_that_do_not_compose() -> None:
    accepted: dict[str, Fix] = {}
    for name, fix in _installed().items():
        try:
            _compose({**accepted, name: fix}, only=verdicts[name].types)
        except Exception as error:
            verdicts[name].withdraw(State.BROKEN, judgement.describe(error))
        else:
            accepted[name] = fix


def _withdraw_those_with_unmet_needs() -> None:
    for name, fix in _installed().items():
        cause = judgement.unmet_need(fix, verdicts)
        if cause:
            verdicts[name].withdraw(State.UNMET, cause)
            _withdraw_those_with_unmet_needs()  # an earlier one may need this one
            return


def _install_wrappers() -> dict[str, Callable[[], None]]:
    """Install the last fix's first, so that they nest as the mixins do. Return what takes each fix's out again."""
    fixes, removers, chosen = order.outermost_first(_installed()), {}, opts.projects()
    if chosen is not None:
        fixes = projects.with_limited_wrappers(fixes, chosen)
    for name, fix in reversed(fixes.items()):
        try:
            removers[name] = wrappers.install(fix.wrappers)
        except Exception as error:
            verdicts[name].withdraw(State.BROKEN, judgement.describe(error))
    return removers


def _limit_mixins() -> None:
    chosen = opts.projects()
    if chosen is not None:
        for name, fix in _installed().items():
            verdicts[name].is_for_all_projects = projects.applies_to_all(fix)
        projects.limit_mixins(_installed(), chosen)


def applies_to(name: str, project: str) -> bool:
    """Return whether `projects` lets an active fix act on a project's stacks."""
    chosen = opts.projects()
    return chosen is None or project in chosen or verdicts[name].is_for_all_projects


def for_all_projects() -> list[str]:
    """Return the active fixes that `projects` is set for in vain."""
    return [name for name in active() if verdicts[name].is_for_all_projects]


def description() -> dict[str, Any]:
    """Return what engines must agree on."""
    chosen = opts.projects()
    limit = None if chosen is None else sorted(chosen)
    return {"version": __version__, "commit": version.commit(), "fixes": active(), "projects": limit}


def failures() -> dict[str, str]:
    """Return what to say of each mistake in heat.conf that costs a fix, and of each fix that this build lacks."""
    found = {**opts.failures(), **judgement.lacking()}
    for name in getattr(stock.built_in(), "FIXES", ()):
        if name not in verdicts:
            found[name] = "this Heat has it built in, but leaves all fixes to this build of heat-fixes, which lacks it"
    return found


def active() -> list[str]:
    """Return the names of the fixes of which anything is installed."""
    return [name for name, verdict in verdicts.items() if verdict.is_installed]


def _install_reporting() -> None:
    """Tell tenants what the fixes do, and `heat-fixes engines` which of them this engine has."""
    if all(map(compatibility.choose, events.REQUIRES)):
        fix_log.OBSERVERS.append(events.add)
    if compatibility.choose(LISTENING):
        wrappers.install({LISTENING: _describe_the_engine})


def _describe_the_engine(original: Callable[..., Any], listener: Any, *args: Any, **kwargs: Any) -> Any:
    if not original(listener, *args, **kwargs):
        return False
    errors, interventions = sum(fix_log.ERRORS.copy().values()), dict(fix_log.INTERVENTIONS)
    return {**description(), "errors": errors, "interventions": interventions}


def _compose(fixes: Mapping[str, Fix], only: Iterable[str] | None = None) -> dict[str, type]:
    mixins = collections.defaultdict(list)
    edits: dict[str, list[composition.Edit]] = collections.defaultdict(list)
    for name, fix in order.outermost_first(fixes).items():
        for type_name in verdicts[name].types:
            if only is not None and type_name not in only:
                continue
            if type_name in fix.mixins:
                mixins[type_name].append(fix.mixins[type_name])
            edits[type_name] += fix.schemas.get(type_name, {}).items()
    return composition.compose(mixins, edits)


def _when_registered(end_silence: Callable[[], None], report: Callable[[Environment], None]) -> None:
    def last_step(original: Callable[..., None], environment: Environment, *args: Any, **kwargs: Any) -> None:
        remove()
        end_silence()
        original(environment, *args, **kwargs)
        try:
            report(environment)
        except Exception:
            LOG.exception("Cannot report on the fixes")

    remove = wrappers.install({LAST_STEP: last_step})


def _report(classes: Mapping[str, type], removers: Mapping[str, Callable[[], None]], environment: Environment) -> None:
    for name in _installed():
        verdict = verdicts[name]
        for type_name in list(verdict.types):
            winner = other_plugins.mapping(environment, type_name, classes[type_name])
            if winner:
                verdict.displace(type_name, winner)
        if not verdict.is_installed:
            removers[name]()
    for name, fix in _installed().items():
        _note_other_fixes(verdicts[name], fix)
    for name, verdict in verdicts.items():
        level = logging.ERROR if verdict.leaves_a_security_bug else LOG_LEVELS.get(verdict.state, logging.INFO)
        LOG.log(level, "%s: %s", name, verdict)
    for key, nearest in opts.misspelt().items():
        LOG.warning("[heat_fixes] has no switch %s. Did you mean %s?", key, nearest)
    for place, advice in {**opts.misplaced(), **opts.overruled()}.items():
        LOG.warning("%s: %s", place, advice)
    for place, advice in failures().items():
        LOG.error("%s: %s", place, advice)
    if opts.projects() is not None:
        LOG.info("[heat_fixes] projects: %s", scope())


def scope() -> str:
    chosen = ", ".join(sorted(opts.projects() or ())) or "no project"
    others = ", ".join(for_all_projects()) or "none"
    return f"The fixes apply only to the stacks of {chosen}. These apply to all projects: {others}."


def _note_other_fixes(verdict: Verdict, fix: Fix) -> None:
    cause = judgement.unmet_need(fix, verdicts)
    if cause:  # its classes are registered by now
        verdict.state, verdict.cause = State.PARTIAL, cause
    for other, what in fix.borrows.items():
        if other in verdicts and verdicts[other].state not in judgement.FIXED:
            verdict.notes.append(f"although {other} is {verdicts[other].state.value}, {what}")
