# SPDX-License-Identifier: Apache-2.0
"""Read Heat's stacks in bulk, a few trees at a time, without writing."""

from __future__ import annotations

import collections
import dataclasses
import functools
from typing import Any, Callable, Iterator, Sequence

import sqlalchemy
from heat.common import identifier
from heat.objects import raw_template

from heat_fixes import Case, Findings
from heat_fixes.heatlib import compat, database, groups
from heat_fixes.heatlib.classes import Row, StackDefinition, Template
from heat_fixes.heatlib.database import RESOURCE, RESOURCE_DATA, STACK, fetch

TEMPLATE = compat.models.RawTemplate.__table__
TREES_AT_ONCE, IDS_IN_A_QUERY = 50, 500

_LIVE = sqlalchemy.and_(STACK.c.deleted_at.is_(None), sqlalchemy.not_(sqlalchemy.func.coalesce(STACK.c.backup, False)))
_STACK_FIELDS = ("id", "name", "tenant", "owner_id", "parent_resource_name", "raw_template_id", "action", "status")
_STACKS = sqlalchemy.select(*(STACK.c[field] for field in _STACK_FIELDS)).where(_LIVE)


@dataclasses.dataclass
class StoredResource:
    row: Row
    data: dict[str, str]

    @functools.cached_property
    def properties(self) -> dict[str, Any]:
        return database.properties_of(self.row)


@dataclasses.dataclass
class StoredStack:
    row: Row
    parent: StoredStack | None
    raw_template: Any = None
    resources: list[StoredResource] = dataclasses.field(default_factory=list)
    tree: list[StoredStack] = dataclasses.field(default_factory=list, repr=False, compare=False)  # from the top stack

    @functools.cached_property
    def definition(self) -> StackDefinition:
        """The parsed template, which is slow to make."""
        identity = identifier.HeatIdentifier(self.row.tenant, self.row.name, self.row.id)
        return StackDefinition(None, self.template, identity, {})

    @functools.cached_property
    def template(self) -> Template:
        decrypted = raw_template.RawTemplate.from_db_object(
            None, raw_template.RawTemplate(), self.raw_template._mapping
        )
        return Template.load(None, decrypted.id, decrypted)

    def type_of(self, resource: StoredResource) -> str | None:
        """Ask this last, since it loads the template."""
        return groups.type_in(self.template, resource.row.name)

    def owners(self) -> Iterator[tuple[StoredStack, str]]:
        """Yield each stack above this one, from the nearest, with its resource on the way down."""
        if self.parent:
            yield self.parent, self.row.parent_resource_name
            yield from self.parent.owners()


def findings_where(case: Case, applies: Callable[[StoredResource], Any], *types: str) -> Findings:
    """Return findings with one case, for each resource that it applies to, and that has one of the types, if any."""

    def find(stack: StoredStack) -> Iterator[tuple[str, str]]:
        for each in stack.resources:
            if applies(each) and (not types or stack.type_of(each) in types):
                yield each.row.name, case.kind

    return Findings({case.kind: case}, find)


def count(project: str | None, stack: str | None) -> int:
    return fetch(sqlalchemy.select(sqlalchemy.func.count()).where(_LIVE, *_chosen(project, stack)))[0][0]


def _chosen(project: str | None, stack: str | None) -> list[Any]:
    conditions = [STACK.c.owner_id.is_(None)]
    if project is not None:
        conditions.append(STACK.c.tenant == project)
    if stack is not None:
        conditions.append(sqlalchemy.or_(STACK.c.id == stack, STACK.c.name == stack))
    return conditions


def trees(project: str | None, stack: str | None, data_keys: Sequence[str]) -> Iterator[list[StoredStack]]:
    """Yield each top stack followed by the stacks below it, project by project. `stack` is a name or an ID."""
    tops = _STACKS.where(*_chosen(project, stack))
    for (tenant,) in fetch(tops.with_only_columns(STACK.c.tenant).distinct().order_by(STACK.c.tenant)):
        page = tops.where(STACK.c.tenant == tenant).order_by(STACK.c.id).limit(TREES_AT_ONCE)
        rows = fetch(page)
        while rows:
            yield from _load(rows, data_keys)
            rows = fetch(page.where(STACK.c.id > rows[-1].id)) if len(rows) == TREES_AT_ONCE else []


def _load(tops: Sequence[Row], data_keys: Sequence[str]) -> list[list[StoredStack]]:
    stacks = _with_descendants(tops)
    template_ids = [stack.row.raw_template_id for stack in stacks.values()]
    templates = {row.id: row for row in _fetch_in(sqlalchemy.select(TEMPLATE), TEMPLATE.c.id, template_ids)}
    for stack in stacks.values():
        stack.raw_template = templates.get(stack.row.raw_template_id)

    data = _resource_data(list(stacks), data_keys)
    for row in _fetch_in(database.resources(), RESOURCE.c.stack_id, list(stacks)):
        stacks[row.stack_id].resources.append(StoredResource(row, data.get(row.id, {})))
    return [stacks[row.id].tree for row in tops]


def _with_descendants(tops: Sequence[Row]) -> dict[str, StoredStack]:
    stacks: dict[str, StoredStack] = {}
    level = tops
    while level:
        for row in level:
            parent = stacks.get(row.owner_id)
            stack = stacks[row.id] = StoredStack(row, parent)
            stack.tree = parent.tree if parent else []
            stack.tree.append(stack)
        level = list(_fetch_in(_STACKS, STACK.c.owner_id, [row.id for row in level]))
    return stacks


def _resource_data(stack_ids: Sequence[str], keys: Sequence[str]) -> dict[int, dict[str, str]]:
    query = sqlalchemy.select(RESOURCE.c.id, RESOURCE_DATA.c.key, RESOURCE_DATA.c.value)
    query = query.join_from(RESOURCE, RESOURCE_DATA).where(RESOURCE_DATA.c.key.in_(keys))
    data: dict[int, dict[str, str]] = collections.defaultdict(dict)
    for resource_id, key, value in _fetch_in(query, RESOURCE.c.stack_id, stack_ids):
        data[resource_id][key] = value
    return data


def _fetch_in(query: Any, column: Any, values: Sequence[Any]) -> Iterator[Any]:
    for start in range(0, len(values), IDS_IN_A_QUERY):
        yield from fetch(query.where(column.in_(values[start : start + IDS_IN_A_QUERY])))
