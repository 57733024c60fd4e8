"""Decide which fixes an engine gets, hand their classes to Heat, and log the result."""

from __future__ import annotations

import dataclasses
import enum
import functools
import logging
from typing import Any, Callable

from heat_fixes import composition, discovery, hooks, opts, rivals, stock, wrappers
from heat_fixes.fix import Fix
from heat_fixes.fix_log import LOG

# Heat calls this last while it fills the registry, so only then is it known who won each type.
LAST_STEP = "heat.engine.environment:read_global_environment"


class State(enum.Enum):
    ACTIVE = "active"
    OFF = "switched off"
    NOT_NEEDED = "not needed on this Heat"
    UNSUPPORTED = "unsupported by this Heat"
    DISPLACED = "displaced"
    BROKEN = "left out"


@dataclasses.dataclass
class Verdict:
    state: State
    cause: str = ""
    types: list[str] = dataclasses.field(default_factory=list)
    wrapped: list[str] = dataclasses.field(default_factory=list)
    winners: dict[str, str] = dataclasses.field(default_factory=dict)

    def displace(self, name: str, winner: str) -> None:
        self.types.remove(name)
        self.winners[name] = winner
        self.state = State.DISPLACED

    def __str__(self) -> str:
        parts = [f"{self.state.value}: {self.cause}"] if self.cause else []
        parts += [f"displaced on {name}, where {winner} won" for name, winner in self.winners.items()]
        if self.types:
            parts.append("active on " + ", ".join(self.types))
        if self.wrapped:
            parts.append(("" if parts else "active; ") + "wraps " + ", ".join(self.wrapped) + " in Heat's core")
        return "; ".join(parts) or self.state.value


LOG_LEVELS = {State.UNSUPPORTED: logging.WARNING, State.DISPLACED: logging.WARNING, State.BROKEN: logging.ERROR}
verdicts: dict[str, Verdict] = {}  # empty until Heat loads the package


@functools.lru_cache(maxsize=None)
def resource_mapping() -> dict[str, type]:
    opts.register()
    claims = rivals.plugins()
    mixins: dict[str, list[type]] = {}
    classes: dict[str, type] = {}
    for name, fix in discovery.installed().items():
        try:
            verdict = _judge(name, fix)
            if verdict.state is State.ACTIVE and isinstance(fix, Fix):
                # Overrides do not compose, and the operator's other plugin was there first.
                for claimed in [each for each in verdict.types if each in claims]:
                    verdict.displace(claimed, f"the plugin {claims[claimed]}")
                extended = {**mixins, **{each: [*mixins.get(each, ()), fix.mixins[each]] for each in verdict.types}}
                composed = composition.compose(extended)
                wrappers.install(fix.wrappers)
                mixins, classes = extended, composed
        except Exception as error:
            verdict = Verdict(State.BROKEN, f"{type(error).__name__}: {error}")
        verdicts[name] = verdict

    classes = {name: cls for name, cls in classes.items() if name not in claims}
    _report_when_registered(classes)
    return classes


def _judge(name: str, fix: Fix | BaseException) -> Verdict:
    try:
        if not opts.is_on(name):
            return Verdict(State.OFF)
    except ValueError as error:
        return Verdict(State.BROKEN, f"{error}. Set [heat_fixes] {name} to true or false.")
    if not isinstance(fix, Fix):
        return Verdict(State.BROKEN, f"it cannot be imported: {type(fix).__name__}: {fix}")
    lacking = hooks.missing(fix)
    if lacking:
        return Verdict(State.UNSUPPORTED, "it lacks " + ", ".join(lacking))
    if not fix.needed():
        return Verdict(State.NOT_NEEDED)
    types = sorted(each for each in fix.mixins if each in stock.classes())
    return Verdict(State.ACTIVE, types=types, wrapped=[path.partition(":")[2] for path in fix.wrappers])


def _report_when_registered(classes: dict[str, type]) -> None:
    def last_step(original: Callable[..., None], environment: Any, *args: Any, **kwargs: Any) -> None:
        remove()
        original(environment, *args, **kwargs)
        try:
            _report(environment, classes)
        except Exception:
            LOG.exception("Cannot report on the fixes")

    remove = wrappers.install({LAST_STEP: last_step})


def _report(environment: Any, classes: dict[str, type]) -> None:
    for name, verdict in verdicts.items():
        for each in list(verdict.types):
            winner = rivals.mapping(environment, each, classes[each])
            if winner:
                verdict.displace(each, winner)
        LOG.log(LOG_LEVELS.get(verdict.state, logging.INFO), "%s: %s", name, verdict)
    for key, nearest in opts.misspelt().items():
        LOG.warning("[heat_fixes] has no switch %s. Did you mean %s?", key, nearest)
