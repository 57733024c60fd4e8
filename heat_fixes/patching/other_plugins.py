# SPDX-License-Identifier: Apache-2.0
"""Find the other plugins and mappings that register a resource type."""

from __future__ import annotations

import inspect
import sys

from heat.common import exception

from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import Environment

LOADER_MODULE = "heat_fixes_loader"


def plugins() -> dict[str, str]:
    """Return the file of the other plugin that registers each type.

    Heat imports every plugin before it asks any of them for its mapping.
    """
    claims = {}
    modules = [sys.modules["heat.engine.plugins"]] if "heat.engine.plugins" in sys.modules else []
    for module in modules:
        for name, child in vars(module).items():
            if inspect.ismodule(child) and child.__name__ == f"{module.__name__}.{name}" and name != LOADER_MODULE:
                modules.append(child)
                claims.update(dict.fromkeys(stock.MAPPING.load_from_module(child), str(child.__file__)))
    return claims


def mapping(environment: Environment, name: str, ours: type) -> str | None:
    """Return what the finished registry has for a type in place of our class, if anything."""
    try:
        winner = environment.get_resource_info(name).value
    except exception.EntityNotFound:
        return "its removal in environment_dir"
    return None if winner is ours else f"a mapping in environment_dir to {getattr(winner, '__name__', winner)}"
