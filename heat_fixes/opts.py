# SPDX-License-Identifier: Apache-2.0
"""The switches in [heat_fixes]: one boolean for each installed fix."""

from __future__ import annotations

import difflib

from oslo_config import cfg

from heat_fixes import discovery
from heat_fixes.fix import Fix

GROUP = cfg.OptGroup("heat_fixes", help="A fix that is switched off leaves Heat's stock behaviour.")


def list_opts() -> list[tuple[cfg.OptGroup, list[cfg.Opt]]]:
    return [(GROUP, [_switch(name, fix) for name, fix in discovery.installed().items()])]


def register() -> None:
    for group, switches in list_opts():
        cfg.CONF.register_opts(switches, group)


def is_on(name: str) -> bool:
    """Read a switch. A bad value raises ValueError, once."""
    try:
        return cfg.CONF[GROUP.name][name]
    except ValueError:
        # The engine reads every option again to log it, and would stop at this one.
        cfg.CONF.set_override(name, False, GROUP.name)
        raise


def misspelt() -> dict[str, str]:
    """Return the nearest real switch for each unknown key in [heat_fixes]."""
    switches = list(discovery.installed())
    # oslo.config has no public way to list the keys that nobody registered.
    keys = set()
    for file in getattr(cfg.CONF._namespace, "_normalized", ()):
        keys.update(file.get(GROUP.name, ()))
    nearest = {}
    for key in sorted(keys - set(switches)):
        matches = difflib.get_close_matches(key.lower(), switches, n=1, cutoff=0)
        nearest[key] = matches[0]
    return nearest


def _switch(name: str, fix: Fix | BaseException) -> cfg.Opt:
    if isinstance(fix, Fix):
        return cfg.BoolOpt(name, default=fix.default, help=fix.summary)
    return cfg.BoolOpt(name, default=True, help="This fix cannot be imported.")
