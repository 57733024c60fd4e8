# SPDX-License-Identifier: Apache-2.0
"""The options in [heat_fixes]: `only`, a switch for each installed fix, and the settings of some."""

from __future__ import annotations

import difflib
import re
from typing import Sequence

from oslo_config import cfg

from heat_fixes.fix import Fix
from heat_fixes.patching import discovery

GROUP = cfg.OptGroup("heat_fixes", help="A fix that is switched off leaves Heat's stock behaviour.")
# A list option would split a comment at its commas, and could take a part of it for a name.
ONLY = cfg.StrOpt(
    "only",
    help="The fixes to switch on, separated by commas. Each other one is off, also one that is installed later."
    " `heat-fixes status --pin` prints this line for the fixes that are active now.",
)


def list_opts() -> list[tuple[cfg.OptGroup, list[cfg.Opt]]]:
    options = [ONLY]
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
    named = only()
    if named is None or (name in named and _is_set(name)):
        return cfg.CONF[GROUP.name][name]
    return name in named


def only() -> list[str] | None:
    """Return the names in `only`, or None if that is unset."""
    text = cfg.CONF[GROUP.name].only
    return None if text is None else re.findall(r"[^\s,\"'\[\]]+", re.sub("[#;].*", "", text.lower()))


def mistakes_in_only() -> list[str]:
    named, names = only(), list(discovery.installed())
    if named == []:
        return ["It names no fix, so each one is off. Name some, or delete the line."]
    unknown = [name for name in named or () if name not in names]
    return [f"There is no fix {name}. Did you mean {_nearest(name, names)}?" for name in unknown]


def overruled() -> dict[str, str]:
    """Return what to do about each switch that is true in vain."""
    named, found = only(), {}
    for name in discovery.installed():
        if named is not None and name not in named and _is_set(name) and cfg.CONF[GROUP.name][name]:
            found[f"[heat_fixes] {name} = true"] = "It is off, since `only` does not name it. Add it there."
    return found


def _is_set(name: str) -> bool:
    return bool(cfg.CONF.get_location(name, GROUP.name).location is not cfg.Locations.opt_default)


def _nearest(text: str, names: Sequence[str]) -> str:
    return difflib.get_close_matches(text.lower(), names, n=1, cutoff=0)[0]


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
    return {key: _nearest(key, switches) for key in sorted(keys - set(switches))}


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
        return cfg.BoolOpt(name, default=fix.default, help=fix.headline)
    return cfg.BoolOpt(name, default=True, help="This fix cannot be imported.")


def _settings(fix: Fix | BaseException | None) -> Sequence[cfg.Opt]:
    return fix.options if isinstance(fix, Fix) else ()
