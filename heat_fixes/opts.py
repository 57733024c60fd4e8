# SPDX-License-Identifier: Apache-2.0
"""The options in [heat_fixes], and the mistakes that people make in them."""

from __future__ import annotations

import difflib
from typing import Sequence

from oslo_config import cfg
from oslo_utils import uuidutils

from heat_fixes import switches
from heat_fixes.fix import Fix
from heat_fixes.patching import discovery

GROUP = cfg.OptGroup(switches.GROUP, help="A fix that is switched off leaves Heat's stock behaviour.")
PROJECTS = cfg.StrOpt(
    "projects",
    help="The IDs of the projects whose stacks get the fixes, separated by commas. If this is unset, all projects get"
    " them. `heat-fixes status` names the fixes that apply to all projects in any case.",
)


def list_opts() -> list[tuple[cfg.OptGroup, list[cfg.Opt]]]:
    options = [switches.ONLY, PROJECTS]
    for name, fix in discovery.installed().items():
        options += [_switch(name, fix), *_settings(fix)]
    return [(GROUP, options)]


def register() -> None:
    """A switch has no default here, since only its fix knows that."""
    cfg.CONF.register_opts([switches.ONLY, PROJECTS, *map(cfg.BoolOpt, discovery.entry_points())], GROUP)


def is_on(name: str) -> bool:
    """Import a fix unless heat.conf has it off, and check its settings. A bad value raises ValueError, once."""
    chosen = switches.chosen(name)
    if chosen is False:
        return False
    fix = discovery.load(name)
    mistakes = [mistake for setting in _settings(fix) for mistake in _mistakes_in(setting)]
    if mistakes:
        raise ValueError(" ".join(mistakes))
    return bool(chosen or _switch(name, fix).default)


def _mistakes_in(setting: cfg.Opt) -> list[str]:
    lowest = getattr(setting.type, "min", None)
    wanted = f"a valid {setting.type.type_name}" + ("" if lowest is None else f", {lowest} or more")
    try:
        switches.read(setting, wanted, setting.default)
    except ValueError as mistake:
        return [str(mistake)]
    return []


def projects() -> frozenset[str] | None:
    """Return the IDs in `projects`, or None if that is unset. Keystone's own IDs have no dashes."""
    ids = switches.listed(PROJECTS)
    if ids is None:
        return None
    return frozenset([*ids, *(each.replace("-", "") for each in ids if uuidutils.is_uuid_like(each))])


def failures() -> dict[str, str]:
    """Return what to do about each mistake in `only` and `projects`."""
    found = {"[heat_fixes] only": _mistakes_in_only(), "[heat_fixes] projects": _mistakes_in_projects()}
    return {place: " ".join(mistakes) for place, mistakes in found.items() if mistakes}


def _mistakes_in_only() -> list[str]:
    named, names = switches.listed(switches.ONLY), list(discovery.entry_points())
    if named == []:
        return ["It names no fix, so each one is off. Name some, or delete the line."]
    unknown = [name for name in named or () if name not in names]
    return [f"There is no fix {name}. Did you mean {_nearest(name, names)}?" for name in unknown]


def _mistakes_in_projects() -> list[str]:
    ids = switches.listed(PROJECTS)
    if ids == []:
        return ["It names no project, so none gets the fixes. Name some, or delete the line."]
    names = [each for each in ids or () if not uuidutils.is_uuid_like(each)]
    return [f"{name} is not a project's ID. `openstack project list` shows the IDs." for name in names]


def overruled() -> dict[str, str]:
    """Return what to do about each switch that is true in vain."""
    in_vain = [name for name in discovery.entry_points() if switches.own_switch(name) and not switches.chosen(name)]
    return {
        f"[heat_fixes] {name} = true": "It is off, since `only` does not name it. Add it there." for name in in_vain
    }


def _nearest(text: str, names: Sequence[str]) -> str:
    return difflib.get_close_matches(text.lower(), names, n=1, cutoff=0)[0]


def misspelt() -> dict[str, str]:
    """Return the nearest real switch for each unknown key in [heat_fixes]."""
    # The settings of a fix that is not imported are unknown. Each begins with the name of its fix.
    prefixes = tuple(f"{name}_" for name in discovery.entry_points() if name not in discovery.IMPORTED)
    unknown = _written().get(GROUP.name, set()) - set(_names())
    return {key: _nearest(key, _names()) for key in sorted(unknown) if not key.startswith(prefixes)}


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
    settings = [setting.name for fix in discovery.IMPORTED.values() for setting in _settings(fix)]
    return [switches.ONLY.name, PROJECTS.name, *discovery.entry_points(), *settings]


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


def _settings(fix: Fix | BaseException) -> Sequence[cfg.Opt]:
    return fix.options if isinstance(fix, Fix) else ()
