# SPDX-License-Identifier: Apache-2.0
"""Decide which names a group's `removal_policies` still rule out, although their members have gone."""

from __future__ import annotations

from typing import Any, Collection, Mapping

from heat_fixes.heatlib.templates import references


def ids_in(properties: Any) -> set[str]:
    """Return the entries that are no member's name."""
    return {entry for entry in _entries(properties) if not entry.isdecimal()}


def still_removed(before: Any, after: Any, remembered: Mapping[str, str], skiplist: Collection[str]) -> set[str]:
    """`remembered` has the name behind some IDs, and `skiplist` the names that the group leaves out so far."""
    listed = ids_in(after)
    names = {remembered[member_id] for member_id in listed & remembered.keys()}
    if (listed & ids_in(before)) - remembered.keys():
        # Stock Heat has removed that member, so it has one of the names that nothing else accounts for.
        names |= set(skiplist) - _entries(before) - set(remembered.values())
    return names


def _entries(properties: Any) -> set[str]:
    return {str(each) for each in references.values_at(properties.get("removal_policies"), "*", "resource_list", "*")}
