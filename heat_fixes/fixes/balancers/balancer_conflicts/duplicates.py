# SPDX-License-Identifier: Apache-2.0
"""Find what has a new resource's place in Octavia, decide what becomes of it, and act."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Mapping

from heat.common import exception

from heat_fixes.fixes.balancers.balancer_conflicts import pool_entries, tree
from heat_fixes.heatlib import database, deleting_first, deletions, replacements, retry, stock
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.ports import port_addresses

REQUIRES = [f"octaviaclient.api.v2.octavia:OctaviaAPI.{name}_list" for name in ("listener", "load_balancer", "member")]
WAIT, DELETE, ASK_FOR_CONSENT, REFUSE = "wait", "delete", "ask for consent", "refuse"
WAITS_FOR = "heat_fixes_waits_for"  # in the data of a resource that waits: the ID of its duplicate's row


@dataclasses.dataclass(frozen=True)
class Facts:
    """What is known of a duplicate."""

    is_being_deleted: bool = False
    is_leaving: bool = False  # it is the stack's own, and the running update replaces or drops it
    may_be_deleted: bool = False  # it is a pool's entry, it is broken, or the template consents
    may_yet_go: bool = False  # Heat has yet to get to it, and will do so while the new resource waits


def decide(facts: Facts) -> str:
    if facts.is_being_deleted:
        return WAIT
    if facts.is_leaving and facts.may_be_deleted:
        return DELETE
    if facts.may_yet_go:
        return WAIT
    return ASK_FOR_CONSENT if facts.is_leaving else REFUSE


def of(new: Resource, request: Mapping[str, Any]) -> list[Any]:
    """Return the children that Octavia allows no second one beside."""
    type_name, octavia = stock.type_of(type(new)), new.client()
    if type_name == tree.MEMBER:
        members = retry.call(octavia.member_list, new.properties[new.POOL])["members"]
        on_the_port = [each for each in members if each["protocol_port"] == request["protocol_port"]]
        return [each for each in on_the_port if port_addresses.same_address(each["address"], request["address"])]
    if type_name == tree.LISTENER:
        listeners = retry.call(octavia.listener_list, load_balancer_id=request["loadbalancer_id"])["listeners"]
        return [each for each in listeners if _socket(each) == _socket(request)]
    if type_name == tree.MONITOR:
        holder, field = tree.show(new, tree.POOL, request["pool_id"]), "healthmonitor_id"
    elif type_name == tree.POOL:
        holder, field = tree.show(new, tree.LISTENER, request.get("listener_id")), "default_pool_id"
    else:
        return []
    duplicate = holder and tree.show(new, type_name, holder[field])
    return [duplicate] if duplicate else []


def balancer_with_its_address(new: Resource) -> Any:
    subnet_id, address = new.properties[new.VIP_SUBNET], new.properties[new.VIP_ADDRESS]
    for each in retry.call(new.client().load_balancer_list, vip_subnet_id=subnet_id)["loadbalancers"]:
        if each["vip_subnet_id"] == subnet_id and port_addresses.same_address(each["vip_address"], address):
            return each
    return None


def make_room(new: Resource, duplicate: Mapping[str, Any], request: Mapping[str, Any] | None = None) -> None:
    """Return if it is worth asking Octavia again, and raise otherwise."""
    type_name = str(stock.type_of(type(new)))
    is_entry = type_name in (tree.MEMBER, tree.MONITOR)
    row = database.resource_with_id(new.root_stack_id, duplicate["id"])
    if row:
        verdict = decide(_facts(new, row, duplicate, is_entry))
    else:
        row = pool_entries.whose_place_it_fills(new, duplicate) if is_entry else None
        is_being_deleted = duplicate["provisioning_status"] == "PENDING_DELETE"
        verdict = decide(Facts(is_being_deleted, is_leaving=bool(row), may_be_deleted=True))

    cause = f"{type_name} {duplicate['id']} has this resource's place in Octavia"
    if verdict == REFUSE:
        raise exception.Error(f"{cause}, and this update does not remove it.")
    if verdict == ASK_FOR_CONSENT:
        raise deleting_first.refusal(f"{cause}, and is working.")
    if verdict == DELETE:
        if is_entry:
            pool_entries.note_displacement(new, row, request)
        else:
            _require_no_loss(new, type_name, duplicate["id"])
            deleting_first.note(new, row)
        tree.delete(new, type_name, duplicate["id"])


def _facts(new: Resource, row: Row, duplicate: Mapping[str, Any], is_entry: bool) -> Facts:
    status = duplicate["provisioning_status"]
    if status == "PENDING_DELETE" or replacements.is_going(row.id):
        return Facts(is_being_deleted=True)
    is_replaced = (new.stack.convergence and replacements.successor(new, row)) or deletions.is_leaving(new.context, row)
    is_leaving = bool(is_replaced and deletions.own_row(new, row.physical_id))
    is_stuck = not deletions.is_running(new) or deletions.waits_for(new, row) or _waits_in_a_circle(new, row)
    # The legacy engine would go back to a listener, a pool or a balancer without looking at it.
    is_allowed = is_entry or (new.stack.convergence and deleting_first.is_allowed(new, row, status == "ERROR"))
    return Facts(
        is_leaving=is_leaving,
        may_be_deleted=is_allowed,
        may_yet_go=not is_stuck and (bool(is_replaced) or not deletions.is_finished_with(new, row)),
    )


def _waits_in_a_circle(new: Resource, row: Row) -> bool:
    """Two listeners that swap their ports each wait for the other's predecessor."""
    new.data_set(WAITS_FOR, str(row.id))
    seen = set()
    blocker: Row | None = row
    while blocker and blocker.replaced_by and blocker.id not in seen:
        if blocker.replaced_by == new.id:
            return True
        seen.add(blocker.id)
        blocker = _awaited_by(new, database.resource_row(blocker.replaced_by))
    return False


def _awaited_by(new: Resource, row: Row | None) -> Row | None:
    if row and not row.physical_id:
        with contextlib.suppress(exception.NotFound), replacements.loaded(new.context, row) as other:
            return database.resource_row(int(other.data().get(WAITS_FOR, 0)))
    return None


def _require_no_loss(new: Resource, type_name: str, physical_id: str) -> None:
    tree.require_own_contents(new, type_name, physical_id)
    if type_name == tree.POOL and tree.policies_that_use(new, physical_id):
        raise exception.Error(f"Pool {physical_id} would have to be deleted first, and an L7 policy uses it.")


def _socket(listener: Mapping[str, Any]) -> tuple[str, int]:
    """Return the transport and the port, of which a balancer has each pair once."""
    transport = listener["protocol"] if listener["protocol"] in ("UDP", "SCTP") else "TCP"
    return transport, listener["protocol_port"]
