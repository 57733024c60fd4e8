# SPDX-License-Identifier: Apache-2.0
"""Find the installed fixes, and import each when it is first asked for."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from typing import Any

from stevedore import named

from heat_fixes import fix_log
from heat_fixes.fix import Fix

NAMESPACE = "heat_fixes.fixes"
IMPORTED: dict[str, Fix | BaseException] = {}


@functools.lru_cache(maxsize=None)
def entry_points() -> dict[str, Any]:
    """Return each fix's entry point, in the order of their names."""
    # stevedore only lists them: its own loading lets an AssertionError through.
    found = named.NamedExtensionManager(NAMESPACE, names=[]).list_entry_points()
    return {each.name: each for each in sorted(found, key=lambda each: each.name)}


def load(name: str) -> Fix | BaseException:
    """Return a fix, or what its import raised."""
    if name not in IMPORTED:
        try:
            IMPORTED[name] = _import(name)
        except (Exception, SystemExit) as error:
            IMPORTED[name] = error
    return IMPORTED[name]


def _import(name: str) -> Fix:
    entry_point = entry_points()[name]
    fix = entry_point.load()
    if not isinstance(fix, Fix):
        raise TypeError(f"{entry_point.value} is not a heat_fixes.Fix")
    if fix.security:
        fix_log.SECURITY_FIXES.add(name)
    if is_own(name):
        return dataclasses.replace(fix, probes=entry_point.value.replace(":FIX", ".probe:PROBES"))
    return fix


def is_own(name: str) -> bool:
    return bool(entry_points()[name].value.startswith(NAMESPACE + "."))


def installed() -> dict[str, Fix | BaseException]:
    """Import every fix. An engine never calls this."""
    return {name: load(name) for name in entry_points()}


def fixes() -> dict[str, Fix]:
    """Import every fix, and return those for which that works."""
    return {name: fix for name, fix in installed().items() if isinstance(fix, Fix)}


def probes_of(fix: Fix) -> list[Any]:
    module, _, attribute = str(fix.probes).partition(":")
    return getattr(importlib.import_module(module), attribute)
