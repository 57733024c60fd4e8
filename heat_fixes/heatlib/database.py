# SPDX-License-Identifier: Apache-2.0
"""Query the rows of a top stack and its nested stacks, without loading each stack."""

from __future__ import annotations

import contextlib
from typing import Any, Sequence, Tuple

import sqlalchemy
from heat.common import crypt, exception, identifier
from oslo_serialization import jsonutils

from heat_fixes import DataKey
from heat_fixes.heatlib import compat
from heat_fixes.heatlib.classes import RequestContext, Row, Stack

Node = Tuple[int, bool]  # of convergence's graph: a row's ID, and whether it stands for the update or the deletion

_SERVER = "heat.engine.resources.openstack.nova.server_network_mixin:ServerNetworkMixin."
# The ports that Heat made for a server, and the others that it had when Heat last looked.
INTERNAL_PORTS = DataKey("internal_ports", _SERVER + "_data_get_ports")
EXTERNAL_PORTS = DataKey("external_ports", _SERVER + "store_external_ports")
REQUIRES = [
    ("heat.db.api:get_engine", "heat.db.sqlalchemy.api:get_engine"),
    "heat.common.crypt:decrypted_dict",
    EXTERNAL_PORTS,
    INTERNAL_PORTS,
]

EVENT = compat.models.Event.__table__
RESOURCE = compat.models.Resource.__table__
RESOURCE_DATA = compat.models.ResourceData.__table__
PROPERTIES = compat.models.ResourcePropertiesData.__table__
STACK = compat.models.Stack.__table__
PHYSICAL_ID = RESOURCE.c.nova_instance

_FIELDS = (
    "id",
    "name",
    "stack_id",
    "root_stack_id",
    "action",
    "status",
    "status_reason",
    "created_at",
    "replaces",
    "replaced_by",
    "current_template_id",
)
SUMMARY = [PHYSICAL_ID.label("physical_id"), *(RESOURCE.c[field] for field in _FIELDS)]
EXISTS = sqlalchemy.or_(RESOURCE.c.action != "DELETE", RESOURCE.c.status != "COMPLETE")
STORED_PROPERTIES = (
    PROPERTIES.c.data,
    PROPERTIES.c.encrypted,
    RESOURCE.c.properties_data,
    RESOURCE.c.properties_data_encrypted,
)
WITH_PROPERTIES = RESOURCE.outerjoin(PROPERTIES, RESOURCE.c.rsrc_prop_data_id == PROPERTIES.c.id)


def fetch(query: sqlalchemy.sql.Select) -> list[Row]:
    with compat.db_api.get_engine().connect() as connection:
        return list(connection.execute(query))


def resource_with_id(root_stack_id: str, physical_id: str) -> Row | None:
    """Return the row with a physical ID, in a top stack or below it."""
    return _first(_in_tree(root_stack_id).where(PHYSICAL_ID == physical_id))


def resources_with_id(root_stack_id: str, physical_id: str) -> list[Row]:
    return fetch(_in_tree(root_stack_id).where(PHYSICAL_ID == physical_id))


def interface_of(root_stack_id: str, port_id: str) -> Row | None:
    """Return the row of the RouterInterface that was given a port. Its physical ID is ROUTER:port_id=PORT."""
    return _first(_in_tree(root_stack_id).where(PHYSICAL_ID.endswith(f":port_id={port_id}")))


def servers_given(root_stack_id: str, port_id: str, key: DataKey = EXTERNAL_PORTS) -> list[Row]:
    """Return the rows of the Nova servers that had a port when Heat last looked, or for which Heat made it."""
    query = _in_tree(root_stack_id).add_columns(RESOURCE_DATA.c.value)
    query = query.join(RESOURCE_DATA, RESOURCE_DATA.c.resource_id == RESOURCE.c.id)
    rows = fetch(query.where(RESOURCE_DATA.c.key == key.key, RESOURCE_DATA.c.value.contains(port_id)))
    return [row for row in rows if port_id in port_ids(row.value)]


def rows_with_data(root_stack_id: str, *key_prefixes: str) -> list[Row]:
    """Return the rows that have such a key in their data, oldest first."""
    return list({row.id: row for row in _data_keys(root_stack_id, key_prefixes)}.values())


def delete_data(context: RequestContext, root_stack_id: str, *key_prefixes: str) -> None:
    for row in _data_keys(root_stack_id, key_prefixes):
        with contextlib.suppress(exception.NotFound):
            compat.db_api.resource_data_delete(context, row.id, row.key)


def _data_keys(root_stack_id: str, prefixes: Sequence[str]) -> list[Row]:
    has_key = sqlalchemy.or_(*(RESOURCE_DATA.c.key.startswith(each, autoescape=True) for each in prefixes))
    query = _in_tree(root_stack_id).add_columns(RESOURCE_DATA.c.key)
    query = query.join(RESOURCE_DATA, RESOURCE_DATA.c.resource_id == RESOURCE.c.id)
    return fetch(query.where(has_key).order_by(RESOURCE.c.id))


def data_value(row_id: int, key: str) -> str | None:
    query = sqlalchemy.select(RESOURCE_DATA.c.value)
    found = _first(query.where(RESOURCE_DATA.c.resource_id == row_id, RESOURCE_DATA.c.key == key))
    return found.value if found else None


def port_ids(resource_data: str | None) -> set[str]:
    """Read a server's `internal_ports` or `external_ports`."""
    return {port["id"] for port in jsonutils.loads(resource_data or "[]")}


def possible_users(root_stack_id: str, *texts: str) -> list[Row]:
    """Return the rows, other than nested stacks, whose properties may have an ID. The caller must check each."""
    stored = sqlalchemy.type_coerce(PROPERTIES.c.data, sqlalchemy.Text)
    unsearchable = sqlalchemy.or_(PROPERTIES.c.encrypted, RESOURCE.c.rsrc_prop_data_id.is_(None))
    is_stack = sqlalchemy.exists().where(STACK.c.id == PHYSICAL_ID)
    return fetch(_in_tree(root_stack_id).where(sqlalchemy.or_(*map(stored.contains, texts), unsearchable), ~is_stack))


def properties_of(row: Row) -> dict[str, Any]:
    values, encrypted = row.data, row.encrypted
    if not values:  # rows from before Ocata hold their properties themselves
        values, encrypted = row.properties_data, row.properties_data_encrypted
    if values and encrypted:
        values = crypt.decrypted_dict(values)
    return values or {}


def resource_row(row_id: int) -> Row | None:
    return _first(resources().where(RESOURCE.c.id == row_id))


def rows_by_id(row_ids: Sequence[int]) -> dict[int, Row]:
    return {row.id: row for row in fetch(resources().where(RESOURCE.c.id.in_(row_ids)))}


def is_locked(row_id: int) -> bool:
    row = _first(sqlalchemy.select(RESOURCE.c.engine_id).where(RESOURCE.c.id == row_id))
    return row is not None and row.engine_id is not None


def resources_of(stack_id: str) -> list[Row]:
    return fetch(resources().where(RESOURCE.c.stack_id == stack_id))


def rows_named(stack_id: str, name: str) -> list[Row]:
    return fetch(resources().where(RESOURCE.c.stack_id == stack_id, RESOURCE.c.name == name))


def rows_in_progress(root_stack_id: str) -> list[Row]:
    return fetch(_in_tree(root_stack_id).where(RESOURCE.c.status == "IN_PROGRESS"))


def added_by_last_update(stack_id: str) -> set[str]:
    """Return the names of the resources that a stack has gained since its last update began."""
    began = sqlalchemy.select(STACK.c.updated_at).where(STACK.c.id == stack_id).scalar_subquery()
    query = sqlalchemy.select(RESOURCE.c.name).where(RESOURCE.c.stack_id == stack_id, RESOURCE.c.created_at >= began)
    return {row.name for row in fetch(query)}


def id_of(stack: Stack) -> str:
    """The copy of a stack that an update validates has its ID only as a parameter: in CloudFormation, an ARN."""
    text = stack.id or stack.parameters[stack.parameters.PARAM_STACK_ID]
    return identifier.HeatIdentifier.from_arn(text).stack_id if text.startswith("arn:") else text


def stack_row(stack_id: str | None) -> Row | None:
    fields = (
        "id",
        "action",
        "status",
        "owner_id",
        "parent_resource_name",
        "raw_template_id",
        "current_traversal",
    )
    return _first(sqlalchemy.select(*(STACK.c[field] for field in fields)).where(STACK.c.id == stack_id))


def graph_of(stack_id: str) -> dict[Node, set[Node]]:
    """Return what each node of a stack's last traversal waits for."""
    stack = _first(sqlalchemy.select(STACK.c.current_deps).where(STACK.c.id == stack_id))
    graph: dict[Node, set[Node]] = {}
    for node, needed in (stack and stack.current_deps or {}).get("edges", ()):
        graph.setdefault((node[0], node[1]), set())
        if needed:
            graph.setdefault((needed[0], needed[1]), set())
            graph[node[0], node[1]].add((needed[0], needed[1]))
    return graph


def current_row(stack_id: str, name: str, template_id: int) -> Row | None:
    """Return a resource's current row. During a replacement or a rollback, it has several."""
    exists = (RESOURCE.c.stack_id == stack_id, RESOURCE.c.name == name, PHYSICAL_ID.isnot(None))
    rows = fetch(resources().add_columns(RESOURCE.c.updated_at).where(*exists))
    rows.sort(key=lambda row: (row.current_template_id == template_id, not row.replaced_by, row.id))
    return rows[-1] if rows else None


def physical_ids(stack_id: str) -> dict[str, list[str]]:
    """Return the physical IDs of each of a stack's resources, oldest first. One that is being replaced has several."""
    backups = fetch(sqlalchemy.select(STACK.c.id).where(STACK.c.owner_id == stack_id, STACK.c.backup))
    stacks = RESOURCE.c.stack_id.in_([stack_id, *(backup.id for backup in backups)])
    query = sqlalchemy.select(RESOURCE.c.name, PHYSICAL_ID).where(stacks, PHYSICAL_ID.isnot(None))
    by_name: dict[str, list[str]] = {}
    for name, physical_id in fetch(query.order_by(RESOURCE.c.id)):
        by_name.setdefault(name, []).append(physical_id)
    return by_name


def _first(query: sqlalchemy.sql.Select) -> Row | None:
    return next(iter(fetch(query)), None)


def _in_tree(root_stack_id: str) -> sqlalchemy.sql.Select:
    return resources().where(RESOURCE.c.root_stack_id == root_stack_id)


def resources() -> sqlalchemy.sql.Select:
    """Return the query for all resources that exist, with their properties."""
    return sqlalchemy.select(*SUMMARY, *STORED_PROPERTIES).select_from(WITH_PROPERTIES).where(EXISTS)
