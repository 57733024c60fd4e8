# SPDX-License-Identifier: Apache-2.0
"""Heat's own resource classes, by type name."""

from __future__ import annotations

import functools
import pkgutil
from typing import Any

from heat.common import plugin_loader
from heat.engine import plugin_manager, resources

MAPPING = plugin_manager.PluginMapping(["available_resource", "resource"])
BUILT_IN = resources.__name__ + ".patched"  # the module by which Heat loads the patch from `heat-fixes export`


@functools.lru_cache(maxsize=None)
def classes() -> dict[str, Any]:
    """Ask Heat's resource modules, since the registry cannot be read while it is being filled."""
    prefix = resources.__name__ + "."
    try:
        # From Heat 22 a loaded module is an attribute of its package and not in sys.modules.
        # Importing it would make a second copy of its classes.
        modules = [
            functools.reduce(getattr, found.name[len(prefix) :].split("."), resources)
            for found in pkgutil.walk_packages(resources.__path__, prefix)
        ]
    except AttributeError:  # outside an engine, where nothing has loaded them yet
        modules = list(plugin_loader.load_modules(resources))
    modules = [module for module in modules if module.__name__ != BUILT_IN]
    return {name: cls for module in modules for name, cls in MAPPING.load_from_module(module).items()}


def built_in() -> Any:
    """Return the module of an exported patch, if this Heat has one."""
    return getattr(resources, BUILT_IN.rpartition(".")[2], None)


def type_of(cls: type) -> str | None:
    """Return the stock type that a class is or extends, whatever a template calls it."""
    names = _type_names()
    return next(filter(None, (names.get((base.__module__, base.__name__)) for base in cls.__mro__)), None)


@functools.lru_cache(maxsize=None)
def _type_names() -> dict[tuple[str, str], str]:
    return {(cls.__module__, cls.__name__): name for name, cls in classes().items()}
