# SPDX-License-Identifier: Apache-2.0
"""Install the fixes that `heat-fixes export` has built into Heat."""

from __future__ import annotations

import importlib

from heat_fixes import fix_log, stand_ins, switches
from heat_fixes.fix import Fix
from heat_fixes.heatlib import schemas, stock
from heat_fixes.patching import compatibility, composition, wrappers


def resource_mapping(modules: dict[str, str]) -> dict[str, type]:
    """`modules` has each fix's module, in the order in which Heat is to call them."""
    fixes = {name: importlib.import_module(module).FIX for name, module in modules.items()}
    states = {name: _state(name, fix) for name, fix in fixes.items()}
    for name, fix in fixes.items():
        for other in fix.needs:
            if states[name] == "active" and states[other] not in ("active", "not needed on this Heat"):
                states[name] = f"not active: it needs {other}"
        fix_log.LOG.info("%s, built into Heat: %s", name, states[name])
    return _install([fix for name, fix in fixes.items() if states[name] == "active"])


def _state(name: str, fix: Fix) -> str:
    try:
        chosen = switches.chosen(name)
        for setting in fix.options:
            switches.read(setting, "a valid value", setting.default)
        if chosen is False or not (chosen or fix.default):
            return "switched off"
        with stand_ins.registry():
            if not fix.needed():
                return "not needed on this Heat"
        lacking = compatibility.missing(fix)
        if lacking:
            raise LookupError("this Heat lacks " + ", ".join(lacking))
    except Exception as error:
        fix_log.LOG.error("%s cannot be loaded: %s", name, error)
        return "left out"
    return "active"


def _install(fixes: list[Fix]) -> dict[str, type]:
    types = {name for fix in fixes for name in fix.types if name in stock.classes()}
    classes = {}
    for name in composition.with_predecessors(types):
        mixins = [fix.mixins[name] for fix in fixes if name in fix.mixins]
        cls = classes[name] = composition.subclass(stock.classes()[name], mixins)
        for fix in fixes:
            for path, edit in fix.schemas.get(name, {}).items():
                cls.properties_schema = schemas.edited(cls.properties_schema, path.split("."), edit)
    for fix in reversed(fixes):
        if fix.wrappers:
            wrappers.install(fix.wrappers)
    return classes
