# SPDX-License-Identifier: Apache-2.0
"""A program that was written against a release keeps working."""

import importlib
import importlib.util
import inspect
from pathlib import Path

from heat_fixes import discovery

LINES = Path(__file__).with_name("names_of_1.0.0.txt").read_text().splitlines()[1:]
FIXES = [line.split()[0].rpartition(".")[2] for line in LINES if line.startswith("heat_fixes.fixes.")]
MOVED = {
    "heat_fixes.helpers.forecast": "true_dry_run",
    "heat_fixes.helpers.name_history": "same_stack_names",
    "heat_fixes.helpers.port_holders": "keep_group_ports",
    "heat_fixes.helpers.predictions": "true_dry_run",
}


def is_dropped(module):
    """Return whether a packager has deleted the fix that a module belongs to."""
    fix = MOVED.get(module, module.rpartition(".")[2])
    return fix in FIXES and importlib.util.find_spec(f"heat_fixes.fixes.{fix}") is None


def check(holder, entry):
    path, is_function, arguments = entry.rstrip(")").partition("(")
    *above, name = path.split(".")
    for step in above:
        holder = getattr(holder, step)
    assert hasattr(holder, name) or name in getattr(holder, "__annotations__", ()), entry
    if is_function:
        taken = [each for each in inspect.signature(getattr(holder, name)).parameters if each not in ("self", "cls")]
        expected = arguments.split(",") if arguments else []
        assert taken[: len(expected)] == expected, entry


def test_each_name_imports_and_takes_its_arguments(registry):
    assert len(LINES) > 50
    for line in LINES:
        module, *entries = line.split()
        if not is_dropped(module):
            for entry in entries:
                check(importlib.import_module(module), entry)


def test_each_fix_has_its_entry_point(registry):
    for name in FIXES:
        if not is_dropped(f"heat_fixes.fixes.{name}"):
            assert discovery.installed()[name] is importlib.import_module(f"heat_fixes.fixes.{name}").FIX
