# SPDX-License-Identifier: Apache-2.0
"""Decide whether an address or a port may be taken from the resource that has it."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Iterator, Mapping

import sqlalchemy
from heat.common import exception
from neutronclient.common import exceptions as neutron_exceptions
from novaclient import exceptions as nova_exceptions
from oslo_utils import strutils

from heat_fixes import compat
from heat_fixes.fixes.pass_on_addresses import loans, needs, ownership, taking
from heat_fixes.helpers import ancestors, database, references, succession

if TYPE_CHECKING:
    from heat_fixes.heat_classes import RequestContext, Resource, Row, StackDefinition

REQUIRES = ["heat.engine.rsrc_defn:ResourceDefinition._metadata", ancestors, taking]
HINT = (
    "The resource that this one replaces still has it, and is working. To let heat-fixes take it from there first,"
    " give the new resource `metadata: {heat_fixes: {delete_before_replace: true}}`."
)
HAS_TAKEN = "heat_fixes_has_taken"  # in the data of each resource that has taken something from another
EVENT = compat.models.Event.__table__


def right_of_new(new: Resource, row: Row, port: Mapping[str, Any]) -> succession.Place | None:
    if (row.id, row.physical_id) == (new.replaces, port["id"]):
        return None  # Heat itself strips a port that it replaces, and restores it in a rollback
    return succession.successor(new, row) or right_to_what_heat_detached(new, row, port)


def right_to_what_heat_detached(new: Resource, row: Row, port: Mapping[str, Any]) -> succession.Place | None:
    """On stock Heat, the ports of a server whose replacement has failed are free for any resource."""
    if row.id != new.id and _was_detached_by_heat(new.context, row, port):
        return succession.Place(new.stack.id, new.name)
    return None


def allows(new: Resource, claim: taking.Claim) -> bool:
    """Return whether the old resource is cut off already, or has failed, or the template consents."""
    old, port, place = claim.row, claim.port, claim.place
    # Stock Heat moves a floating IP too.
    if claim.need.kind == needs.FLOATING_IP or _was_detached_by_heat(new.context, old, port):
        return True
    servers = ownership.holders(new.root_stack_id, port)
    if _is_marked_at_or_above(new):
        return True
    if any(row.stack_id == new.stack.id and is_marked(new.stack.defn, row.name) for row in servers):
        return True
    # A server that cannot be deleted, because it is locked for instance, is working all the same.
    if any(row.status == "FAILED" and row.action != "DELETE" for row in (old, *servers)):
        return True
    # A nested stack fails its update over any one resource, which says nothing of the others.
    above = succession.rows_up_to(old, place.stack_id)[1:]
    if any(row.status == "FAILED" and row.action in ("CHECK", "CREATE") for row in above):
        return True
    return _took_it_in_an_unfinished_update(old)


def is_marked(definition: StackDefinition, name: str) -> bool:
    if name not in definition.enabled_rsrc_names():
        return False
    metadata = definition.resource_definition(name)._metadata  # its other keys may need data that is not at hand
    return bool(strutils.bool_from_string(references.constant_at(metadata, "heat_fixes", "delete_before_replace")))


@contextlib.contextmanager
def naming_the_mark() -> Iterator[None]:
    """Add the way out to a refusal. It keeps its class, by which Heat decides whether to retry."""
    try:
        yield
    except neutron_exceptions.Conflict as refusal:
        raise type(refusal)(message=f"{refusal} {HINT}", status_code=refusal.status_code) from refusal
    except (nova_exceptions.BadRequest, nova_exceptions.Conflict) as refusal:
        refusal.message = f"{refusal.message} {HINT}"
        raise


def _was_detached_by_heat(context: RequestContext, row: Row, port: Mapping[str, Any]) -> bool:
    with contextlib.suppress(exception.NotFound), succession.loaded(context, row) as server:
        loan = loans.find(server, port["id"])
        return loan is not None and loans.DETACHED_BY_HEAT in loan.port
    return False


def _is_marked_at_or_above(new: Resource) -> bool:
    if is_marked(new.stack.defn, new.name):
        return True
    return any(is_marked(stack.defn, name) for stack, name in ancestors.above(new.stack))


def _took_it_in_an_unfinished_update(row: Row) -> bool:
    """Going back must be able to undo such an update, although the old template has no mark."""
    if row.id not in [each.id for each in database.rows_with_data(row.root_stack_id, HAS_TAKEN)]:
        return False
    completions = sqlalchemy.select(EVENT.c.id).where(
        EVENT.c.stack_id == row.root_stack_id,
        EVENT.c.physical_resource_id == row.root_stack_id,
        EVENT.c.resource_action.in_(["UPDATE", "ROLLBACK"]),
        EVENT.c.resource_status == "COMPLETE",
        EVENT.c.created_at >= row.created_at,
    )
    return not database.fetch(completions.limit(1))
