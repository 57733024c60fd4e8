"""What an entry point in `heat_fixes.fixes` names."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Mapping, Sequence


@dataclasses.dataclass(frozen=True)
class Fix:
    """A repair of Heat. The entry point's name is the name of the fix and of its switch.

    :param summary: One sentence, for the sample config.
    :param mixins: A mixin for each resource type. A type that this Heat lacks is passed over.
        Each method of a mixin must exist in the stock class, or the fix is unsupported.
    :param adds: The methods of the mixins that the stock classes need not have.
    :param wrappers: For code that no registered type reaches: a function for each
        "module:Class.method" of Heat's core. It gets the original method, then its arguments.
    :param requires: Other names of Heat's that the fix leans on, as "module:Class.name".
    :param needed: Whether this Heat still has the bug.
    :param default: The switch's default.
    :param convergence_only: It leaves the legacy engine's stacks alone, which `status` points out.
    :param probes: Where `heat-fixes verify` finds the list of probes, as "module:name".
    """

    summary: str
    mixins: Mapping[str, type] = dataclasses.field(default_factory=dict)
    adds: Sequence[str] = ()
    wrappers: Mapping[str, Callable[..., Any]] = dataclasses.field(default_factory=dict)
    requires: Sequence[str] = ()
    needed: Callable[[], bool] = lambda: True
    default: bool = True
    convergence_only: bool = False
    probes: str | None = None
