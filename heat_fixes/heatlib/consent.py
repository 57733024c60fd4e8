# SPDX-License-Identifier: Apache-2.0
"""Decide whether a resource's owner has consented to its being taken out of service ahead of Heat."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from heat_fixes.heatlib import journal, marks, removal, rows
from heat_fixes.heatlib.classes import Row
from heat_fixes.heatlib.templates import ancestors

BY_TEMPLATE = "the template has delete_before_replace"
WAY_OUT = (
    "To allow that, give the new resource `metadata: {heat_fixes: {delete_before_replace: true}}`, or mark the old"
    " one unhealthy."
)


class Facts(NamedTuple):
    """What is known of the old resource. ERROR, a failed update and a failed check are not among them."""

    nearest_mark: bool | None = None  # the `delete_before_replace` at or above its successor
    is_marked_unhealthy: bool = False  # itself, or a stack above it
    has_failed_its_creation: bool = False
    took_over_in_an_unfinished_update: bool = False


def decide(facts: Facts) -> str | None:
    """Return what gives consent, or None."""
    if facts.is_marked_unhealthy:
        return "it is marked unhealthy"
    if facts.has_failed_its_creation:
        return "its creation has failed"
    if facts.took_over_in_an_unfinished_update:
        return "it took its place in an update that has not completed"
    return BY_TEMPLATE if facts.nearest_mark else None


def gather(plan: removal.Plan, servers: Sequence[Row] = ()) -> Facts:
    """`servers` are those that the resource's loss cuts off, such as the one on a port. They count as the resource."""
    stated = _marks_above_the_successor(plan)
    own = {stated[0], *(_own_mark(removal.Plan(plan.viewer, each)) for each in servers)} - {None}
    old = rows.load(plan.viewer.context, plan.row)
    return Facts(
        nearest_mark=all(own) if own else next((mark for mark in stated if mark is not None), None),
        is_marked_unhealthy=any(map(marks.is_unhealthy, [*plan.rows, *servers])),
        has_failed_its_creation=any(
            (each.action, each.status) == ("CREATE", "FAILED") for each in (plan.row, *servers)
        ),
        took_over_in_an_unfinished_update=bool(old and journal.TOOK_OVER.of(old)),
    )


def _marks_above_the_successor(plan: removal.Plan) -> list[bool | None]:
    """Return each level's mark, from the nearest. A resource that is replaced has a successor of its own."""
    viewer = plan.viewer
    if plan.fate is removal.Fate.DROPPED and viewer.action == viewer.CREATE:
        stack, levels = viewer.stack, [(viewer.stack.defn, viewer.name)]
    elif len(plan.steps) == len(plan.rows):
        stack, levels = plan.common, [(index.definition, name) for index, name in reversed(plan.steps)]
    else:
        return [None]  # its template is gone, or cannot be read
    levels += [(parent.defn, name) for parent, name in ancestors.above(stack)]
    return [marks.delete_before_replace(*level) for level in levels]


def _own_mark(plan: removal.Plan) -> bool | None:
    index, name = plan.steps[-1]
    return marks.delete_before_replace(index.definition, name) if len(plan.steps) == len(plan.rows) else None
