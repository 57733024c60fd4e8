# SPDX-License-Identifier: Apache-2.0
"""Read what heat.conf says of a fix, which does not take its import."""

from __future__ import annotations

import re

from oslo_config import cfg

GROUP = "heat_fixes"
# A list option would split a comment at its commas, and could take a part of it for a name.
ONLY = cfg.StrOpt(
    "only",
    help="The fixes to switch on, separated by commas. Each other one is off, also one that is installed later.",
)


def read(option: cfg.Opt, wanted: str, instead: object) -> object:
    """Return an option's value. A bad one raises ValueError, once."""
    cfg.CONF.register_opt(option, GROUP)
    try:
        return cfg.CONF[GROUP][option.name]
    except ValueError:
        # The engine reads every option again to log it, and would stop at this one.
        cfg.CONF.set_override(option.name, instead, GROUP)
        raise ValueError(f"heat.conf has a bad value. Set [heat_fixes] {option.name} to {wanted}.") from None


def listed(option: cfg.StrOpt) -> list[str] | None:
    """Return the words of an option, or None if it is unset."""
    text = read(option, "a list", "")
    return None if text is None else re.findall(r"[^\s,\"'\[\]]+", re.sub("[#;].*", "", str(text).lower()))


def own_switch(name: str) -> bool | None:
    value = read(cfg.BoolOpt(name), "true or false", False)
    return None if value is None else bool(value)


def chosen(name: str) -> bool | None:
    """Return whether heat.conf has a fix on, or None if that leaves it to the fix's default."""
    switch, named = own_switch(name), listed(ONLY)
    return switch if named is None else name in named and switch is not False
