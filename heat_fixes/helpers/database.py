"""Queries that Heat's own database API could only answer by loading a whole tree of stacks."""

from __future__ import annotations

from typing import Any

import sqlalchemy

from heat_fixes import compat

RESOURCE = compat.models.Resource.__table__
RESOURCE_DATA = compat.models.ResourceData.__table__
STACK = compat.models.Stack.__table__
PHYSICAL_ID = RESOURCE.c.nova_instance

_FIELDS = ("id", "name", "stack_id", "action", "status", "replaced_by")
SUMMARY = [PHYSICAL_ID.label("physical_id"), *(RESOURCE.c[field] for field in _FIELDS)]
EXISTS = sqlalchemy.or_(RESOURCE.c.action != "DELETE", RESOURCE.c.status != "COMPLETE")


def fetch(query: Any) -> list[Any]:
    with compat.db_api.get_engine().connect() as connection:
        return list(connection.execute(query))


def resource_with_id(root_stack_id: str, physical_id: str) -> Any:
    """Return the row of the resource that stands for a physical one, in a tree of stacks."""
    rows = fetch(_in_tree(root_stack_id).where(PHYSICAL_ID == physical_id))
    return rows[0] if rows else None


def servers_given(root_stack_id: str, port_id: str) -> list[Any]:
    """Return the rows of the servers that had a port when Heat last looked."""
    query = _in_tree(root_stack_id).join_from(RESOURCE, RESOURCE_DATA)
    return fetch(query.where(RESOURCE_DATA.c.key == "external_ports", RESOURCE_DATA.c.value.contains(port_id)))


def physical_ids(stack_id: str) -> list[str]:
    """Return what a stack has created, oldest first, with the resources that it is replacing."""
    backups = fetch(sqlalchemy.select(STACK.c.id).where(STACK.c.owner_id == stack_id, STACK.c.backup))
    stacks = RESOURCE.c.stack_id.in_([stack_id, *(backup.id for backup in backups)])
    return [row[0] for row in fetch(sqlalchemy.select(PHYSICAL_ID).where(stacks).order_by(RESOURCE.c.id))]


def _in_tree(root_stack_id: str) -> Any:
    return sqlalchemy.select(*SUMMARY).where(RESOURCE.c.root_stack_id == root_stack_id, EXISTS)
