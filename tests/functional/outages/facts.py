# SPDX-License-Identifier: Apache-2.0
"""Describe what a project has in the cloud, in lines that a person can write down from a template."""

from tests.functional import support as s

# The addresses that the updates pin lie outside the subnet's pool.
PINNED_IP, PINNED_MAC = "198.18.3.", "02:00:"


def in_the_cloud(sandbox, names):
    """`names` has the resource's name for each physical ID. What no resource stands for is called "unnamed"."""
    project = {"project_id": sandbox.access.project_id}

    def listed(collection):
        return sandbox.neutron("GET", "/" + collection.replace("_", "-"), **project)[collection]

    def name(physical_id):
        return names.get(physical_id, "unnamed") if physical_id else "nothing"

    found = [f"server {name(each['id'])}" for each in s.nova(sandbox, "GET", "/servers")["servers"]]
    floating_ips = listed("floatingips")
    for port in listed("ports"):
        if not port["device_owner"].startswith(("network:", "Octavia")):
            floating = sorted(name(each["id"]) for each in floating_ips if each["port_id"] == port["id"])
            words = [
                "port",
                name(port["id"]),
                *_addresses(port),
                *port["tags"],
                *floating,
                "on",
                name(port["device_id"]),
            ]
            found.append(" ".join(words))
    if "firewall" in names.values():
        found += [f"rule {each['port_range_min']}" for each in listed("security_group_rules") if each["port_range_min"]]
    if "router" in names.values():
        found += [f"route {route['destination']}" for router in listed("routers") for route in router["routes"]]
    for pool in [physical_id for physical_id in names if names[physical_id] == "pool"]:
        for each in s.octavia(sandbox, "GET", f"/pools/{pool}/members")["members"]:
            found.append(f"member {name(each['id'])} checked at {each['monitor_port']}")
    return sorted(found)


def _addresses(port):
    addresses = [each["ip_address"] for each in port["fixed_ips"]]
    found = [each if each.startswith(PINNED_IP) else "any" for each in addresses] or ["none"]
    return [*found, port["mac_address"]] if port["mac_address"].startswith(PINNED_MAC) else found
