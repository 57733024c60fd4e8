# SPDX-License-Identifier: Apache-2.0
"""Find what has a new resource's place in Octavia, and make room."""

from __future__ import annotations

from typing import Any, Mapping

from heat.common import exception

from heat_fixes.fixes.balancers.balancer_conflicts import pool_entries, tree
from heat_fixes.heatlib import database, journal, retry, rows, stock, verdicts, waiting
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.ports import port_addresses

REQUIRES = [f"octaviaclient.api.v2.octavia:OctaviaAPI.{name}_list" for name in ("listener", "load_balancer", "member")]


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
    if duplicate["provisioning_status"] == "PENDING_DELETE" or (row and waiting.may_yet_go(new, row)):
        return
    if row:
        verdict = verdicts.on_taking(
            new, row, contents=tree.contents(new, type_name, duplicate["id"]), is_given_back=is_entry
        )
    else:
        row = pool_entries.whose_place_it_fills(new, duplicate) if is_entry else None
        verdict = verdicts.on_undoing(new)
    cause = f"{type_name} {duplicate['id']} has this resource's place in Octavia"
    if row is None:
        raise exception.Error(f"{cause}, and this update does not remove it.")
    if not verdict.is_due():
        return
    if is_entry:
        pool_entries.record_displacement(new, row, duplicate, request)
    elif not new.stack.convergence:
        raise exception.Error(f"{cause}. The legacy engine could not go back to it, so it is not deleted first.")
    elif type_name == tree.POOL and tree.policies_that_use(new, duplicate["id"]):
        raise exception.Error(f"{cause}, and an L7 policy uses it.")
    else:
        journal.TOOK_OVER.record(new)
        journal.DELETED.record(rows.load(new.context, row))
    tree.delete(verdict, type_name, duplicate["id"])


def _socket(listener: Mapping[str, Any]) -> tuple[str, int]:
    """Return the transport and the port, of which a balancer has each pair once."""
    transport = listener["protocol"] if listener["protocol"] in ("UDP", "SCTP") else "TCP"
    return transport, listener["protocol_port"]
