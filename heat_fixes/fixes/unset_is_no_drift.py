# SPDX-License-Identifier: Apache-2.0
"""`stack update --converge` sends nothing that the template did not ask for.

Symptoms: "Invalid input for description", or for `stateful`. A subnet loses its pools and its gateway.
Cause: the cloud fills in what a template leaves unset. Heat takes that for drift, and sends None to undo it.

A list or a map that the cloud does not fill in is still emptied, as on stock Heat.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Mapping

from heat_fixes import Fix, FixLog, Origin, runs, schemas, stand_ins, stock
from heat_fixes.helpers import patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Properties, Resource, Schema

LOG = FixLog("unset_is_no_drift")
# The lists and maps that the cloud, or another resource, fills in.
FILLED_IN = (
    "allocation_pools",
    "availability_zone_hints",
    "dhcp_agent_ids",
    "external_gateway_info",
    "fixed_ips",
    "hosts",
    "l3_agent_ids",
    "networks",
    "tenants",
    "value_specs",
)


def compare_what_is_set(
    original: Callable[..., None], resource: Resource, resource_properties: Properties, live_properties: Any
) -> None:
    """One wrapper serves all types of Neutron and Nova, whichever of them this release has."""
    with LOG.guard(resource):
        if (stock.type_of(type(resource)) or "").startswith(("OS::Neutron::", "OS::Nova::")):
            ignored = _filled_in(resource, resource_properties, live_properties)
            live_properties = {key: value for key, value in live_properties.items() if key not in ignored}
            if ignored and runs.is_real(resource.stack):
                LOG.changed(resource, "is not changed for what the template leaves unset in " + ", ".join(ignored))
    original(resource, resource_properties, live_properties)


def _filled_in(resource: Resource, stored: Properties, live: Mapping[str, Any]) -> list[str]:
    """Return the properties that differ only in what the template leaves unset."""
    found = []
    for key in sorted(live):
        if key not in stored or stored[key] == live[key]:
            continue
        # A default such as `admin_state_up: true` is a value, which Heat sent. An empty one stands for none.
        is_unset = stored.get_user_value(key) is None and stored[key] in (None, "", [], {})
        schema = stored.props[key].schema
        if is_unset:
            is_drift = _was_added(resource, key, schema, live[key])
        else:
            is_drift = not _has_all(schema, stored[key], live[key])
        if not is_drift:
            found.append(key)
    return found


def _was_added(resource: Resource, key: str, schema: Schema, live: Any) -> bool:
    """Return whether somebody has put something into an unset property, and Heat can take it out again."""
    if key == "security_groups" and isinstance(live, list):
        return bool(live) and live != _default_groups(resource)
    # Neutron refuses None for nearly each single value.
    can_be_emptied = schema.type in (schema.LIST, schema.MAP) or key == "qos_policy"
    return bool(live) and can_be_emptied and key not in FILLED_IN


def _default_groups(resource: Resource) -> list[str] | None:
    """Heat only logs an error in observing. Taken for drift, the groups are looked up again by the update."""
    try:
        return patience.insist(resource.client_plugin("neutron").get_secgroup_uuids, ["default"])
    except Exception:
        return None


def _has_all(schema: Schema, wanted: Any, live: Any) -> bool:
    """Return whether a live value has each part of a property that is set."""
    if wanted is None:
        return True
    if not schema.schema:  # a single value, or a free map such as metadata, where another key is drift
        return bool(wanted == live)
    if isinstance(wanted, Mapping) and isinstance(live, Mapping):
        return all(_has_all(schema.schema[key], value, live.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list) and len(wanted) == len(live):
        item = schema.schema[schemas.EACH_ITEM]
        return all(_has_all(item, one, other) for one, other in zip(wanted, live))
    return False


def _unset_is_drift() -> bool:
    subnet = stand_ins.resource("OS::Neutron::Subnet", network="n", cidr="10.0.0.0/24")
    stored = subnet.t.freeze().properties(subnet.properties_schema, subnet.context)
    subnet._update_properties_with_live_state(stored, {"gateway_ip": "10.0.0.1"})
    return stored["gateway_ip"] is not None


FIX = Fix(
    "With --converge or observe_on_update, a property that the template leaves unset is no drift.",
    origin=Origin("--converge sends None for each property that the cloud has filled in"),
    wrappers={"heat.engine.resource:Resource._update_properties_with_live_state": compare_what_is_set},
    requires=[
        "heat.engine.clients.os.neutron:NeutronClientPlugin.get_secgroup_uuids",
        "heat.engine.properties:Properties.get_user_value",
        "heat.engine.properties:Properties.props",
        runs,
    ],
    needed=_unset_is_drift,
    probes="heat_fixes.probes.unset_is_no_drift:PROBES",
)
