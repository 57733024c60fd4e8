# SPDX-License-Identifier: Apache-2.0
"""Put the fixes into the order in which a method that they share calls them."""

from __future__ import annotations

from typing import Mapping

from heat_fixes.fix import Fix


def outermost_first(fixes: Mapping[str, Fix]) -> dict[str, Fix]:
    """Sort by `runs_before`, and then by name. Raise ValueError if that is circular."""
    waiting, ordered = dict(fixes), {}
    while waiting:
        later = {name for fix in waiting.values() for name in fix.runs_before}
        ready = waiting.keys() - later
        if not ready:
            raise ValueError("its runs_before contradicts that of another fix")
        first = min(ready)
        ordered[first] = waiting.pop(first)
    return ordered
