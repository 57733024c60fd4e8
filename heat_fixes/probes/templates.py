# SPDX-License-Identifier: Apache-2.0
"""Build the probes' templates."""

from __future__ import annotations

import json
from typing import Any, Dict, Mapping

Snippet = Dict[str, Any]


def hot(version: str = "2018-08-31", parameters: Snippet | None = None, **resources: Any) -> Snippet:
    """Return a template. Parameters are given as their defaults, and take their types from them."""
    kinds = {int: "number", str: "string", bool: "boolean"}
    schema = {name: {"type": kinds.get(type(v), "json"), "default": v} for name, v in (parameters or {}).items()}
    return {"heat_template_version": version, "parameters": schema, "resources": resources}


def files(**templates: Snippet) -> dict[str, str]:
    return {f"{name}.yaml": json.dumps(template) for name, template in templates.items()}


def resource(type_name: str, depends_on: Any = (), /, **properties: Any) -> Snippet:
    return {"type": type_name, "depends_on": depends_on or [], "properties": properties}


def neutron(short_name: str, depends_on: Any = (), /, **properties: Any) -> Snippet:
    return resource(f"OS::Neutron::{short_name}", depends_on, **properties)


def octavia(short_name: str, depends_on: Any = (), /, **properties: Any) -> Snippet:
    return resource(f"OS::Octavia::{short_name}", depends_on, **properties)


def volume(**properties: Any) -> Snippet:
    return resource("OS::Cinder::Volume", **{"size": 1, **properties})


def boot_from_volume(image_and_flavor: Mapping[str, str] | None, size: int = 20, **properties: Any) -> Snippet:
    """Return a server with no network, and its root volume."""
    given = dict(image_and_flavor or {})
    root = volume(size=size, image=given.pop("image"))
    mappings = [{"volume_id": ref("root")}]
    return {
        "root": root,
        "server": server(given, {"allocate_network": "none"}, block_device_mapping_v2=mappings, **properties),
    }


def ref(name: str) -> Snippet:
    return {"get_resource": name}


def param(name: str) -> Snippet:
    return {"get_param": name}


def server(image_and_flavor: Mapping[str, str] | None, *networks: Snippet, **properties: Any) -> Snippet:
    return resource("OS::Nova::Server", networks=list(networks), **(image_and_flavor or {}), **properties)


def delay(seconds: int = 4) -> Snippet:
    """Return a resource that makes a race certain, when the loser depends on it."""
    return resource("OS::Heat::TestResource", action_wait_secs={"create": seconds})


def group(member_type: str, depends_on: Any = (), /, **properties: Any) -> Snippet:
    """Return a group whose size is the parameter `count`."""
    member = {"type": member_type, "properties": properties}
    return resource("OS::Heat::ResourceGroup", depends_on, count=param("count"), resource_def=member)


def private_network(depends_on: Any = (), **properties: Any) -> Snippet:
    return {
        "net": neutron("Net", **properties),
        "subnet": neutron("Subnet", depends_on, network=ref("net"), cidr="198.18.0.0/22", enable_dhcp=False),
    }


def external_network(depends_on: Any = (), **properties: Any) -> Snippet:
    """Return an external network that needs no physical one."""
    return {
        "public_net": neutron("Net", value_specs={"router:external": True}, **properties),
        "public_subnet": neutron(
            "Subnet", depends_on, network=ref("public_net"), cidr="198.19.0.0/22", enable_dhcp=False
        ),
    }


def router(depends_on: Any = ()) -> Snippet:
    """Return a router between the two networks above."""
    return {
        "router": neutron("Router", external_gateway_info={"network": ref("public_net")}),
        "interface": neutron("RouterInterface", depends_on, router=ref("router"), subnet=ref("subnet")),
    }


def balancer() -> Snippet:
    """Return a load balancer on the private network, with an empty pool."""
    return {
        "balancer": octavia("LoadBalancer", vip_subnet=ref("subnet")),
        "pool": octavia("Pool", loadbalancer=ref("balancer"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"),
    }
