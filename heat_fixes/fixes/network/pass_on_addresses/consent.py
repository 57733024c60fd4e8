# SPDX-License-Identifier: Apache-2.0
"""Decide whether an address or a port may be taken from the resource that has it."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Iterator, Mapping, Sequence

from heat.common import exception
from neutronclient.common import exceptions as neutron_errors
from novaclient import exceptions as nova_errors

from heat_fixes.fixes.network.pass_on_addresses import pins, saved_state, transfers
from heat_fixes.heatlib import marks, replacements
from heat_fixes.heatlib.classes import RequestContext, Resource, Row
from heat_fixes.heatlib.ports import ownership

HINT = (
    "The resource that this one replaces still has it, and is working. To let heat-fixes take it from there first,"
    f" give the new resource {marks.CONSENT}."
)


@dataclasses.dataclass(frozen=True)
class Facts:
    """What is known of the old resource. A state is an action and a status."""

    is_detached_by_heat: bool = False
    has_consent: bool = False  # the new template has `delete_before_replace`
    states: Sequence[tuple[str, str]] = ()  # its own, and that of the server on its port
    states_above: Sequence[tuple[str, str]] = ()  # those of the nested stacks that go with it
    took_it_in_an_unfinished_update: bool = False  # going back must undo that, although the old template has no mark


def allows(facts: Facts) -> bool:
    """Take nothing from a resource that works, unless the template consents."""
    # A server that cannot be deleted, because it is locked for instance, is working all the same.
    has_failed = any(status == "FAILED" and action != "DELETE" for action, status in facts.states)
    # A nested stack fails its update over any one resource, which says nothing of the others.
    stack_has_failed = any(state in (("CHECK", "FAILED"), ("CREATE", "FAILED")) for state in facts.states_above)
    is_out_of_service = facts.is_detached_by_heat or has_failed or stack_has_failed
    return is_out_of_service or facts.has_consent or facts.took_it_in_an_unfinished_update


def is_given(new: Resource, transfer: transfers.Transfer) -> bool:
    if transfer.pin.kind == pins.FLOATING_IP:
        return True  # stock Heat moves that too
    old = transfer.row
    servers = ownership.holders(new.root_stack_id, transfer.port)
    marked_servers = [
        row for row in servers if row.stack_id == new.stack.id and marks.consents(new.stack.defn, row.name)
    ]
    above = replacements.rows_up_to(old, transfer.place.stack_id)[1:]
    facts = Facts(
        is_detached_by_heat=_was_detached_by_heat(new.context, old, transfer.port),
        has_consent=bool(marked_servers) or marks.consents_at_or_above(new),
        states=[(row.action, row.status) for row in (old, *servers)],
        states_above=[(row.action, row.status) for row in above],
        took_it_in_an_unfinished_update=marks.has_taken_in_an_unfinished_update(old),
    )
    return allows(facts)


def place_that_succeeds(new: Resource, row: Row, port: Mapping[str, Any]) -> replacements.Place | None:
    if (row.id, row.physical_id) == (new.replaces, port["id"]):
        return None  # Heat itself strips a port that it replaces, and restores it in a rollback
    return replacements.successor(new, row) or place_if_detached(new, row, port)


def place_if_detached(new: Resource, row: Row, port: Mapping[str, Any]) -> replacements.Place | None:
    """On stock Heat, the ports of a server whose replacement has failed are free for any resource."""
    if row.id != new.id and _was_detached_by_heat(new.context, row, port):
        return replacements.Place(new.stack.id, new.name)
    return None


@contextlib.contextmanager
def with_hint() -> Iterator[None]:
    """Add HINT to the cloud's refusal. It keeps its class, by which Heat decides whether to retry."""
    try:
        yield
    except neutron_errors.Conflict as refusal:
        raise type(refusal)(message=f"{refusal} {HINT}", status_code=refusal.status_code) from refusal
    except (nova_errors.BadRequest, nova_errors.Conflict) as refusal:
        refusal.message = f"{refusal.message} {HINT}"
        raise


def _was_detached_by_heat(context: RequestContext, row: Row, port: Mapping[str, Any]) -> bool:
    with contextlib.suppress(exception.NotFound), replacements.loaded(context, row) as server:
        state = saved_state.find(server, port["id"])
        return state is not None and saved_state.DETACHED_BY_HEAT in state.port
    return False
