# SPDX-License-Identifier: Apache-2.0
"""The switches in [heat_fixes]: one boolean for each installed fix, and the settings of some."""

from __future__ import annotations

import difflib
from typing import Sequence

from oslo_config import cfg

from heat_fixes import discovery
from heat_fixes.fix import Fix

GROUP = cfg.OptGroup("heat_fixes", help="A fix that is switched off leaves Heat's stock behaviour.")


def list_opts() -> list[tuple[cfg.OptGroup, list[cfg.Opt]]]:
    options = []
    for name, fix in discovery.installed().items():
        options += [_switch(name, fix), *_settings(fix)]
    return [(GROUP, options)]


def register() -> None:
    for group, switches in list_opts():
        cfg.CONF.register_opts(switches, group)


def is_on(name: str) -> bool:
    """Read a switch, and check its fix's settings. A bad value raises ValueError, once."""
    mistakes = []
    for setting in _settings(discovery.installed().get(name)):
        lowest = getattr(setting.type, "min", None)
        wanted = f"a valid {setting.type.type_name}" + ("" if lowest is None else f", {lowest} or more")
        mistakes += _mistakes(setting.name, wanted, setting.default)
    mistakes += _mistakes(name, "true or false", False)
    if mistakes:
        raise ValueError(" ".join(mistakes))
    return cfg.CONF[GROUP.name][name]


def _mistakes(key: str, wanted: str, instead: object) -> list[str]:
    try:
        cfg.CONF[GROUP.name][key]
    except ValueError:
        # The engine reads every option again to log it, and would stop at this one.
        cfg.CONF.set_override(key, instead, GROUP.name)
        return [f"heat.conf has a bad value. Set [heat_fixes] {key} to {wanted}."]
    return []


def misspelt() -> dict[str, str]:
    """Return the nearest real switch for each unknown key in [heat_fixes]."""
    switches = [option.name for _, options in list_opts() for option in options]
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


def _settings(fix: Fix | BaseException | None) -> Sequence[cfg.Opt]:
    return fix.options if isinstance(fix, Fix) else ()
