# SPDX-License-Identifier: Apache-2.0
"""Say what a project holds, in terms that any project shares: paths in the stack, never IDs or random addresses."""

import collections

from tests.twins import history as histories

Thing = collections.namedtuple("Thing", "id kind facts")
# The types that make each kind of thing.
KINDS = {
    "network": {"OS::Neutron::Net"},
    "subnet": {"OS::Neutron::Subnet"},
    "router": {"OS::Neutron::Router"},
    "floatingip": {"OS::Neutron::FloatingIP"},
    "security_group": {"OS::Neutron::SecurityGroup"},
}


def kinds_in(history):
    """Return the kinds that are worth asking for after each step."""
    types = {node["type"] for _, node in histories.references(history, "type")}
    return ["port", *(kind for kind, makers in KINDS.items() if makers & types)]


def pinned_in(history):
    keys = ("ip_address", "fixed_ip", "mac_address")
    return [node[key] for key in keys for _, node in histories.references(history, key)]


def observe(project, resources, kinds, pinned=()):
    """Return {label: Thing} for the project's servers, and for some kinds of what it has in Neutron."""
    # Heat waits for the status DELETED, and a busy Nova lists such a server for some seconds more.
    live = {
        "server": [each for each in project.nova("GET", "/servers/detail")["servers"] if each["status"] != "DELETED"]
    }
    for kind in kinds:
        live[kind] = project.neutron("GET", f"/{kind.replace('_', '-')}s", project_id=project.id)[f"{kind}s"]
    labels = collections.defaultdict(lambda: "unknown", {"": None, None: None})
    labels.update({each: thing for thing, each in project.things.items()})
    labels.update({each.physical_id: each.path for each in resources if each.physical_id})

    things = {}
    for kind, found in live.items():
        for each in sorted(found, key=lambda item: str(_facts(kind, item, labels, pinned))):
            if each.get("name") == "default":
                continue  # Neutron makes this security group when it likes
            label = labels[each["id"]]
            if label == "unknown":
                label = f"{kind} of {labels[each.get('device_id')]}"
            while label in things:
                label += "'"
            things[label] = Thing(each["id"], kind, _facts(kind, each, labels, pinned))
    return things


def _facts(kind, live, labels, pinned):
    # A name that Heat or Nova made up is random.
    facts = {"name": live["name"] if live.get("name", "").startswith(("web", "meddled")) else None}
    if kind == "server":
        facts.update(status=live["status"], image=labels[live["image"]["id"]])
    elif kind == "subnet":
        facts.update(network=labels[live["network_id"]], cidr=live["cidr"], pools=live["allocation_pools"])
    elif kind == "router":
        facts["gateway"] = labels[(live["external_gateway_info"] or {}).get("network_id")]
        facts["routes"] = live["routes"]
    elif kind == "port":
        facts.update(network=labels[live["network_id"]], device=labels[live["device_id"]])
        facts["subnets"] = sorted(labels[each["subnet_id"]] for each in live["fixed_ips"])
        addresses = [live["mac_address"], *(each["ip_address"] for each in live["fixed_ips"])]
        facts["pinned"] = [each for each in addresses if each in pinned]
        facts["security_groups"] = sorted(labels[each] for each in live["security_groups"])
    elif kind == "floatingip":
        facts["port"] = labels[live["port_id"]]
    elif kind == "security_group":
        rules = live["security_group_rules"]
        facts["rules"] = sorted(f"{rule['direction']} {rule['ethertype']} {rule['protocol']}" for rule in rules)
    return facts
