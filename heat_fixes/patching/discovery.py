# SPDX-License-Identifier: Apache-2.0
"""Find the installed fixes."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from typing import Any

from stevedore import named

from heat_fixes import fix_log
from heat_fixes.fix import Fix

NAMESPACE = "heat_fixes.fixes"


@functools.lru_cache(maxsize=None)
def installed() -> dict[str, Fix | BaseException]:
    """Return each fix, or what its import raised, in the order of their names."""
    # stevedore only lists them: its own loading lets an AssertionError through.
    entry_points = named.NamedExtensionManager(NAMESPACE, names=[]).list_entry_points()
    fixes: dict[str, Fix | BaseException] = {}
    for entry_point in sorted(entry_points, key=lambda each: each.name):
        try:
            fix = entry_point.load()
            if not isinstance(fix, Fix):
                raise TypeError(f"{entry_point.value} is not a heat_fixes.Fix")
            if entry_point.value.startswith(NAMESPACE + "."):
                fix = dataclasses.replace(fix, probes=entry_point.value.replace(":FIX", ".probe:PROBES"))
            if fix.security:
                fix_log.SECURITY_FIXES.add(entry_point.name)
        except (Exception, SystemExit) as error:
            fix = error
        fixes[entry_point.name] = fix
    return fixes


def fixes() -> dict[str, Fix]:
    """Return those that could be imported."""
    return {name: fix for name, fix in installed().items() if isinstance(fix, Fix)}


def probes_of(fix: Fix) -> list[Any]:
    module, _, attribute = str(fix.probes).partition(":")
    return getattr(importlib.import_module(module), attribute)
