# SPDX-License-Identifier: Apache-2.0
"""Read a group's members, and all that is in them, with two queries for each level of nesting."""

from __future__ import annotations

import collections
import dataclasses
from typing import Iterator

import sqlalchemy

from heat_fixes.heatlib import compat, database
from heat_fixes.heatlib.classes import Row
from heat_fixes.heatlib.database import PROPERTIES, RESOURCE, STACK

TEMPLATE = compat.models.RawTemplate.__table__
ATTRIBUTES = PROPERTIES.alias()


@dataclasses.dataclass
class Node:
    """A member, or a resource in one."""

    row: Row
    nested: Row | None = None  # its stack, with the text of that stack's template
    children: list[Node] = dataclasses.field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


def read(stack_id: str) -> list[Node]:
    top = level = _resources_in([stack_id])
    while level:
        stacks = {row.id: row for row in _stacks_below({node.row.stack_id for node in level})}
        below = _resources_in(list(stacks))
        by_stack = collections.defaultdict(list)
        for node in below:
            by_stack[node.row.stack_id].append(node)
        for node in level:
            node.nested, node.children = stacks.get(node.row.physical_id), by_stack[node.row.physical_id]
        level = below
    return top


def _resources_in(stack_ids: list[str]) -> list[Node]:
    """Their properties are left out, since those can hold long scripts."""
    columns = [*database.SUMMARY, RESOURCE.c.engine_id, RESOURCE.c.updated_at, ATTRIBUTES.c.data.label("attributes")]
    query = sqlalchemy.select(*columns).outerjoin_from(RESOURCE, ATTRIBUTES, RESOURCE.c.attr_data_id == ATTRIBUTES.c.id)
    return [Node(row) for row in database.fetch(query.where(RESOURCE.c.stack_id.in_(stack_ids)))] if stack_ids else []


def _stacks_below(owner_ids: set[str]) -> list[Row]:
    # Most members have the same template, so it is decoded once for each text.
    text = sqlalchemy.type_coerce(TEMPLATE.c.template, sqlalchemy.Text).label("template")
    own = [STACK.c[name] for name in ("id", "action", "status", "updated_at", "user_creds_id", "raw_template_id")]
    query = sqlalchemy.select(*own, text, TEMPLATE.c.environment, TEMPLATE.c.files_id)
    query = query.join_from(STACK, TEMPLATE, STACK.c.raw_template_id == TEMPLATE.c.id)
    return database.fetch(query.where(STACK.c.owner_id.in_(owner_ids), STACK.c.deleted_at.is_(None)))
