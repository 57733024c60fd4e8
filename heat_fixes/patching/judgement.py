# SPDX-License-Identifier: Apache-2.0
"""Decide whether an engine gets a fix, and say why."""

from __future__ import annotations

import dataclasses
import enum
from typing import Mapping

from heat_fixes import advisories, stand_ins
from heat_fixes.fix import Fix
from heat_fixes.heatlib import stock
from heat_fixes.patching import compatibility, discovery


class State(enum.Enum):
    ACTIVE = "active"  # all of it is installed
    OFF = "switched off"
    NOT_NEEDED = "not needed on this Heat"  # the bug is gone
    UNSUPPORTED = "unsupported by this Heat"  # something that it uses is gone, or is called otherwise
    DISPLACED = "displaced"  # somebody else has one of its types, or all of them
    BROKEN = "left out"  # it raises, conflicts with another fix, or its switch has a bad value
    PARTIAL = "partly active"  # it names a type that this Heat lacks, or lost a fix that it needs when it was too late
    UNMET = "not active"  # a fix that it needs is not


# In these states, the bug is gone.
FIXED = (State.ACTIVE, State.NOT_NEEDED)


@dataclasses.dataclass
class Verdict:
    state: State
    cause: str = ""
    types: list[str] = dataclasses.field(default_factory=list)
    wrapped: list[str] = dataclasses.field(default_factory=list)
    winners: dict[str, str] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    is_for_all_projects: bool = False  # `projects` is set, and cannot limit it
    is_needed_for_security: bool = False  # it is a security fix, and this Heat has the bug

    @property
    def is_installed(self) -> bool:
        return bool(self.types or self.wrapped)

    @property
    def leaves_a_security_bug(self) -> bool:
        return self.is_needed_for_security and self.state is not State.ACTIVE

    def displace(self, name: str, winner: str) -> None:
        self.types.remove(name)
        self.winners[name] = winner
        self.state = State.DISPLACED
        if not self.types:
            self.wrapped = []  # they serve the mixins

    def withdraw(self, state: State, cause: str) -> None:
        self.state, self.cause = state, cause
        self.types, self.wrapped = [], []

    def __str__(self) -> str:
        parts = []
        if self.cause:
            parts.append(f"{self.state.value}: {self.cause}")
        for name, winner in self.winners.items():
            parts.append(f"displaced on {name}, where {winner} won")
        if self.types:
            parts.append("active on " + ", ".join(self.types))
        if not parts:
            parts.append(self.state.value)
        if self.wrapped:
            parts.append("wraps " + ", ".join(self.wrapped) + " in Heat's core")
        if self.leaves_a_security_bug:
            parts.append("this Heat has the security bug that it fixes")
        return "; ".join(parts + self.notes)


def switched_off(name: str) -> Verdict:
    fix = discovery.IMPORTED.get(name)
    is_open = fix.security and may_be_needed(fix) if isinstance(fix, Fix) else advisories.is_needed(name)
    return Verdict(State.OFF, is_needed_for_security=is_open)


def lacking() -> dict[str, str]:
    """Return what to say of each fix that this build lacks, although this Heat needs it."""
    dropped = [name for name in advisories.NEEDED if name not in discovery.entry_points()]
    open_bugs = filter(advisories.is_needed, dropped)
    return dict.fromkeys(
        open_bugs, "this build of heat-fixes lacks it, and this Heat has the security bug that it fixes"
    )


def judge(fix: Fix | BaseException) -> Verdict:
    """Judge a fix that is switched on. Call this before any fix is installed."""
    if not isinstance(fix, Fix):
        return Verdict(State.BROKEN, f"it cannot be imported: {describe(fix)}")
    try:
        verdict = _judge_switched_on(fix)
    except Exception as error:
        verdict = Verdict(State.BROKEN, describe(error))
    verdict.is_needed_for_security = fix.security and verdict.state is not State.NOT_NEEDED
    return verdict


def may_be_needed(fix: Fix) -> bool:
    try:
        return _is_needed(fix)
    except Exception:
        return True


def unmet_need(fix: Fix, verdicts: Mapping[str, Verdict]) -> str | None:
    for name in fix.needs:
        if name not in verdicts:
            return f"it needs {name}, which is not installed"
        if verdicts[name].state not in FIXED:
            return f"it needs {name}, which is {verdicts[name].state.value}"
    return None


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _judge_switched_on(fix: Fix) -> Verdict:
    try:
        if not _is_needed(fix):
            return Verdict(State.NOT_NEEDED)
    except Exception:
        # A missing hook says more than the error that it causes. A security fix is needed unless proven otherwise.
        if not (fix.security or compatibility.missing(fix)):
            raise
    lacking = compatibility.missing(fix)
    if lacking:
        return Verdict(State.UNSUPPORTED, "it lacks " + ", ".join(lacking))

    verdict = Verdict(State.ACTIVE)
    verdict.types = [name for name in fix.types if name in stock.classes()]
    verdict.wrapped = [str(compatibility.choose(path)).partition(":")[2] for path in fix.wrappers]
    unknown = sorted(set(fix.types) - set(verdict.types) - set(fix.optional_types))
    if unknown:
        verdict.state, verdict.cause = State.PARTIAL, "this Heat has no type " + ", ".join(unknown)
    return verdict


def _is_needed(fix: Fix) -> bool:
    with stand_ins.registry():
        return fix.needed()
