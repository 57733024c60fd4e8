# SPDX-License-Identifier: Apache-2.0
"""The switches in [heat_fixes]: one boolean for each installed fix, and the settings of some."""

from __future__ import annotations

import difflib
from typing import Sequence

from oslo_config import cfg

from heat_fixes.fix import Fix
from heat_fixes.patching import discovery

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
    switches, keys = _names(), _written().get(GROUP.name, set())
    nearest = {}
    for key in sorted(keys - set(switches)):
        matches = difflib.get_close_matches(key.lower(), switches, n=1, cutoff=0)
        nearest[key] = matches[0]
    return nearest


def misplaced() -> dict[str, str]:
    """Return what to do about each section that resembles [heat_fixes], and each switch in [DEFAULT]."""
    written, found = _written(), {}
    for section in sorted(written.keys() - {GROUP.name}):
        if difflib.get_close_matches(section, [GROUP.name], cutoff=0.8):
            found[f"[{section}]"] = "This section is ignored. Call it [heat_fixes]."
    for key in sorted(written.get("DEFAULT", set()) & set(_names())):
        found[f"[DEFAULT] {key}"] = "It is ignored there. Move it to [heat_fixes]."
    return found


def _names() -> list[str]:
    return [option.name for _, options in list_opts() for option in options]


def _written() -> dict[str, set[str]]:
    """Return the keys in each section of the files. oslo.config has no public way to list those that nobody knows."""
    sections: dict[str, set[str]] = {}
    for file in getattr(cfg.CONF._namespace, "_normalized", ()):
        for section, keys in file.items():
            sections.setdefault(section, set()).update(keys)
    return sections


def _switch(name: str, fix: Fix | BaseException) -> cfg.Opt:
    if isinstance(fix, Fix):
        first_paragraph = str(fix.summary).partition("\n\n")[0]
        return cfg.BoolOpt(name, default=fix.default, help=" ".join(first_paragraph.split()))
    return cfg.BoolOpt(name, default=True, help="This fix cannot be imported.")


def _settings(fix: Fix | BaseException | None) -> Sequence[cfg.Opt]:
    return fix.options if isinstance(fix, Fix) else ()
