# SPDX-License-Identifier: Apache-2.0
"""The small updates that are swept. Each has its old and its new resources, with what the cloud has for them."""

from typing import NamedTuple

from heat_fixes.probes import templates as t
from tests.functional import support as s

NET, SUBNET, ROUTER, POOL, ONE, TWO = map(t.param, ["net", "subnet", "router", "pool", "one", "two"])
GIVEN = dict.fromkeys(["net", "subnet", "router", "pool", "one", "two"], "")
ADDRESS, OTHER_ADDRESS, MAC_ADDRESS = "198.18.3.50", "198.18.3.51", "02:00:00:00:00:50"


class Side(NamedTuple):
    resources: dict
    facts: list
    files: dict = {}

    @property
    def request(self):
        files = {name: t.hot(parameters=GIVEN, **resources) for name, resources in self.files.items()}
        return {"template": t.hot(parameters=GIVEN, **self.resources), "files": t.files(**files)}


class Update(NamedTuple):
    fixes: list
    old: Side
    new: Side
    needs: str = ""  # beside a network: "router" with the floating IPs `one` and `two`, or "pool"


def surroundings(needs, external):
    """Return the resources of another stack, whose IDs an update's stack is given."""
    resources = t.private_network()
    resources["subnet"]["properties"]["allocation_pools"] = [{"start": "198.18.0.2", "end": "198.18.2.254"}]
    if needs == "router":
        resources.update(
            t.router(), **dict.fromkeys(["one", "two"], t.neutron("FloatingIP", floating_network=external))
        )
        resources["router"]["properties"]["external_gateway_info"]["network"] = external
    return {**resources, **t.balancer()} if needs == "pool" else resources


def user_of(name):
    """Heat deletes an old resource only after its users have been updated."""
    return t.resource("OS::Heat::Value", value=t.ref(name))


def rules(port):
    def tcp(number):
        return {"protocol": "tcp", "port_range_min": number, "port_range_max": number}

    extra = t.neutron("SecurityGroupRule", security_group=t.ref("firewall"), **tcp(25))
    return Side(
        {"firewall": t.neutron("SecurityGroup", rules=[tcp(port)]), "extra": extra}, [f"rule {port}", "rule 25"]
    )


def route(number):
    properties = {"destination": f"203.0.113.{number}/32", "nexthop": ADDRESS}
    return Side({"route": t.neutron("ExtraRoute", router_id=ROUTER, **properties)}, [f"route 203.0.113.{number}/32"])


def route_set(*numbers):
    routes = [{"destination": f"203.0.113.{number}/32", "nexthop": ADDRESS} for number in numbers]
    facts = [f"route {each['destination']}" for each in routes]
    return Side({"routes": t.neutron("ExtraRouteSet", router=ROUTER, routes=routes)}, facts)


def association(name, floating_ip):
    link = t.neutron("FloatingIPAssociation", floatingip_id=t.param(floating_ip), port_id=t.ref("port"))
    resources = {"port": t.neutron("Port", network=NET), name: link, "user": user_of(name)}
    return Side(resources, [f"port port any {floating_ip} on nothing"])


def pinned_port(name):
    port = s.consenting(t.neutron("Port", network=NET, fixed_ips=[{"ip_address": ADDRESS}]))
    resources = {name: port, "user": user_of(name)}
    return Side(resources, [f"port {name} {ADDRESS} on nothing"])


def nested_port(name):
    port = t.neutron("Port", network=NET, mac_address=MAC_ADDRESS, tags=["blue"])
    resources = {name: s.consenting(t.resource("host.yaml", net=NET)), "user": user_of(name)}
    return Side(resources, [f"port {name}/port any {MAC_ADDRESS} blue on nothing"], {"host": {"port": port}})


def server(user_data="", floating_ip=None, address=ADDRESS, **more):
    entry = {"subnet": SUBNET, "fixed_ip": address, **more}
    if floating_ip:
        entry["floating_ip"] = t.param(floating_ip)
    port = " ".join(filter(None, ["port unnamed", address, floating_ip, "on server"]))
    return Side({"server": s.server(networks=[entry], user_data=user_data)}, ["server server", port])


def group_of_ports(count):
    ports = t.resource(
        "OS::Heat::ResourceGroup", count=count, resource_def={"type": s.PORT, "properties": {"network": NET}}
    )
    nics = {"repeat": {"for_each": {"<p>": {"get_attr": ["ports", "refs"]}}, "template": {"port": "<p>"}}}
    facts = ["server server", *(f"port ports/{number} any on server" for number in range(count))]
    return Side({"ports": ports, "server": s.server(networks=nics)}, facts)


def group_member(name):
    """A changed definition replaces the port, which has to release its floating IP first."""
    port = t.neutron(
        "Port", network=NET, name=name, replacement_policy="REPLACE_ALWAYS", fixed_ips=[{"ip_address": ADDRESS}]
    )
    link = t.neutron("FloatingIPAssociation", floatingip_id=ONE, port_id=t.ref("port"))
    definition = {"type": "member.yaml", "properties": {"net": NET, "one": ONE}}
    group = t.resource("OS::Heat::ResourceGroup", count=1, resource_def=definition)
    return Side(
        {"group": group}, [f"port group/0/port {ADDRESS} one on nothing"], {"member": {"port": port, "link": link}}
    )


def kept_ports(count):
    port = {"type": s.PORT, "properties": {"network": NET, "replacement_policy": "REPLACE_ALWAYS"}}
    group = t.resource("OS::Heat::ResourceGroup", count=count, resource_def=port)
    return Side({"group": group}, [f"port group/{number} any on nothing" for number in range(count)])


def pool_member(monitor_port):
    member = t.octavia("PoolMember", pool=POOL, address=ADDRESS, protocol_port=80, monitor_port=monitor_port)
    return Side({"member": member}, [f"member member checked at {monitor_port}"])


UPDATES = {
    "rule": Update(["keep_security_rules"], rules(22), rules(80)),
    "route": Update(["atomic_routes"], route(1), route(2), "router"),
    "route_set": Update(["atomic_routes"], route_set(1, 2), route_set(2, 3), "router"),
    "other_floating_ip": Update(["own_associations"], association("link", "one"), association("link", "two"), "router"),
    "renamed_association": Update(["own_associations"], association("old", "one"), association("new", "one"), "router"),
    "renamed_port": Update(["pass_on_addresses"], pinned_port("old"), pinned_port("new")),
    "renamed_stack": Update(["pass_on_addresses"], nested_port("old"), nested_port("new")),
    "replaced_server": Update(["pass_on_addresses", "ports_after_server"], server("one"), server("two")),
    "changed_entry": Update(
        ["ports_after_server", "own_associations"],
        server(floating_ip="one"),
        server(floating_ip="one", tag="new"),
        "router",
    ),
    "shrinking_ports": Update(["delete_attached_ports", "ports_after_server"], group_of_ports(2), group_of_ports(1)),
    "group_member": Update(
        ["keep_group_ports", "own_associations"], group_member("old"), group_member("new"), "router"
    ),
    "growing_group": Update(["keep_group_ports"], kept_ports(1), kept_ports(2)),
    "pool_member": Update(["balancer_conflicts"], pool_member(8001), pool_member(8002), "pool"),
}
