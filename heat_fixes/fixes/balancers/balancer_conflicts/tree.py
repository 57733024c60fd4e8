# SPDX-License-Identifier: Apache-2.0
"""Find a child's load balancer and what each part of one holds, and delete a part."""

from __future__ import annotations

from typing import Any

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.heatlib import database, gate, journal, removal, retry, rows, stock, verdicts
from heat_fixes.heatlib.classes import Resource

LOG = FixLog("balancer_conflicts")
BALANCER, LISTENER, POOL = "OS::Octavia::LoadBalancer", "OS::Octavia::Listener", "OS::Octavia::Pool"
MEMBER, MONITOR = "OS::Octavia::PoolMember", "OS::Octavia::HealthMonitor"
POLICY, RULE = "OS::Octavia::L7Policy", "OS::Octavia::L7Rule"
# The start of the client's methods for each type.
PREFIXES = {
    BALANCER: "load_balancer",
    LISTENER: "listener",
    POOL: "pool",
    MONITOR: "health_monitor",
    POLICY: "l7policy",
}
# The properties by which a child names its parent, and the fields in which Octavia lists each kind of child.
PARENTS = {"loadbalancer": BALANCER, "listener": LISTENER, "pool": POOL, "l7policy": POLICY}
CHILDREN = {
    BALANCER: {"listeners": LISTENER, "pools": POOL},
    LISTENER: {"l7policies": POLICY},
    POLICY: {"rules": RULE},
    POOL: {"members": MEMBER},
}
_CLIENT = "octaviaclient.api.v2.octavia:OctaviaAPI."
REQUIRES = [
    *(f"{_CLIENT}{prefix}_{verb}" for prefix in PREFIXES.values() for verb in ("show", "delete")),
    _CLIENT + "l7policy_list",
    _CLIENT + "member_delete",
]


def show(resource: Resource, type_name: str, physical_id: str | None) -> Any:
    """Return what Octavia has, or None."""
    method = getattr(resource.client(), PREFIXES[type_name] + "_show")
    return retry.find(resource.client_plugin(), method, physical_id) if physical_id else None


def balancer_of(resource: Resource) -> Any:
    if stock.type_of(type(resource)) == BALANCER:
        return show(resource, BALANCER, resource.resource_id)
    key = next((key for key in PARENTS if resource.properties.get(key)), None)
    found = show(resource, PARENTS[key], resource.properties[key]) if key else None
    if found and key == "l7policy":
        found = show(resource, LISTENER, found["listener_id"])
    if found and key != "loadbalancer":
        found = show(resource, BALANCER, found["loadbalancers"][0]["id"])
    return found


def is_idle(resource: Resource) -> bool:
    """Return whether a conflict has another cause than a busy balancer. Raise if the balancer is in ERROR."""
    balancer = balancer_of(resource)
    if balancer and balancer["provisioning_status"] == "ERROR":
        raise _in_error(balancer)
    return bool(balancer) and balancer["provisioning_status"] == "ACTIVE"


def get_past_refused_deletion(child: Resource) -> None:
    """Octavia deletes no child of a balancer in ERROR, and that balancer only with its children."""
    balancer = balancer_of(child)
    status = balancer and balancer["provisioning_status"]
    if status == "ERROR":
        row = database.resource_with_id(child.root_stack_id, balancer["id"])
        if row is None or not removal.is_removed(child, row):
            raise _in_error(balancer)
        verdict = verdicts.on_taking(child, row, contents=contents(child, BALANCER, balancer["id"]))
        if verdict.is_due():
            journal.DELETED.record(rows.load(child.context, row))
            delete(verdict, BALANCER, balancer["id"])
    elif status == "ACTIVE" and stock.type_of(type(child)) == POOL:
        for policy_id in policies_that_use(child, child.resource_id):
            if database.resource_with_id(child.root_stack_id, policy_id) is None:
                raise exception.Error(f"L7 policy {policy_id}, which is not this stack's, uses the pool. Delete that.")


def policies_that_use(resource: Resource, pool_id: str) -> list[str]:
    policies = retry.call(resource.client().l7policy_list, redirect_pool_id=pool_id)["l7policies"]
    return [each["id"] for each in policies if each["redirect_pool_id"] == pool_id]


def delete(verdict: verdicts.Verdict, type_name: str, physical_id: str) -> None:
    """Ask once. If the balancer is busy, the caller comes here again."""
    resource = verdict.resource
    if type_name == MEMBER:
        is_accepted = gate.delete_in_octavia(verdict, "member", resource.properties[resource.POOL], physical_id)
    elif type_name == BALANCER:
        is_accepted = gate.delete_in_octavia(verdict, PREFIXES[BALANCER], physical_id, cascade=True)
    else:
        is_accepted = gate.delete_in_octavia(verdict, PREFIXES[type_name], physical_id)
    if is_accepted:
        LOG.changed(resource, f"deletes {type_name} {physical_id} first, since {verdict.reason}")


def contents(resource: Resource, type_name: str, physical_id: str) -> list[str]:
    """Return the IDs of all that Octavia deletes with a balancer, a listener or a pool."""
    live = show(resource, type_name, physical_id) if type_name in CHILDREN else None
    if live is None:
        return []
    found = [live["healthmonitor_id"]] if live.get("healthmonitor_id") else []
    for field, kind in CHILDREN[type_name].items():
        for child in live[field]:
            found += [child["id"], *contents(resource, kind, child["id"])]
    return found


def _in_error(balancer: Any) -> Exception:
    return exception.Error(
        f"Load balancer {balancer['id']} is in ERROR, so Octavia takes no change to it. Have it failed over, or mark"
        " its resource unhealthy to replace it."
    )
