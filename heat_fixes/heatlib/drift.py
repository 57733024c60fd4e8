# SPDX-License-Identifier: Apache-2.0
"""Tell a change that somebody has made in the cloud from a value that the cloud has filled in by itself."""

from __future__ import annotations

from typing import Any, Collection, Mapping

from heat_fixes.heatlib import retry, schemas
from heat_fixes.heatlib.classes import Properties, Resource, Schema

REQUIRES = [
    "heat.engine.clients.os.neutron:NeutronClientPlugin.get_secgroup_uuids",
    "heat.engine.properties:Properties.get_user_value",
    "heat.engine.properties:Properties.props",
]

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


GROUPS = "security_groups"


def filled_in(resource: Resource, stored: Properties, live: Mapping[str, Any]) -> list[str]:
    """Return the live properties that differ only in what the template leaves unset."""
    found = []
    for key in sorted(live):
        if key not in stored or stored[key] == live[key]:
            continue
        # A default such as `admin_state_up: true` is a value, which Heat sent. An empty one stands for none.
        is_unset = stored.get_user_value(key) is None and stored[key] in (None, "", [], {})
        wanted = None if is_unset else stored[key]
        default_groups = _default_groups(resource) if is_unset and key == GROUPS and live[key] else None
        if not is_drift(key, stored.props[key].schema, wanted, live[key], default_groups):
            found.append(key)
    return found


def is_drift(key: str, schema: Schema, wanted: Any, live: Any, default_groups: list[str] | None) -> bool:
    """Decide whether Heat should repair a live value. `wanted` is None if the template leaves it unset."""
    if wanted is not None:
        return not _has_all(schema, wanted, live)
    if key == GROUPS and isinstance(live, list):
        return bool(live) and live != default_groups
    # Neutron refuses None for nearly each single value.
    can_be_emptied = schema.type in (schema.LIST, schema.MAP) or key == "qos_policy"
    return bool(live) and can_be_emptied and key not in FILLED_IN


def without(live: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """Hide properties from Heat's comparison."""
    return {key: value for key, value in live.items() if key not in keys}


def _default_groups(resource: Resource) -> list[str] | None:
    """Heat would only log an error here. With None, the groups count as drift, and the update looks them up again."""
    try:
        return retry.call(resource.client_plugin("neutron").get_secgroup_uuids, ["default"])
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
