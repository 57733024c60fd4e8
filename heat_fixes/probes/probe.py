"""A probe, and the ways in which it can end."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Callable

if TYPE_CHECKING:
    from heat_fixes.probes.sandbox import Sandbox


class ProbeFailed(Exception):
    """The fix does not hold. The message says what was seen."""


class ProbeSkipped(Exception):
    """The probe cannot run here. The message says why."""


@dataclasses.dataclass(frozen=True)
class Probe:
    """`check` returns what it saw if the fix holds, and raises ProbeFailed or ProbeSkipped otherwise."""

    name: str
    check: Callable[[Sandbox], str]
    needs_admin: bool = False  # it creates an external network


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise ProbeFailed(otherwise)
