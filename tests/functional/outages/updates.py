# SPDX-License-Identifier: Apache-2.0
"""The small updates that are swept. Each has its old and its new files, in the form of a history's."""

from typing import NamedTuple

from heat_fixes.probes import templates as t
from tests.histories import resource_types as rt, stacks
from tests.histories.history import MEMBER, TOP, outside, own
from tests.histories.outside import PUBLIC

NETWORK, SUBNET = outside("network:web4"), outside("subnet:web4")
ADDRESS = "10.9.0.50"


class Update(NamedTuple):
    fixes: list
    old: dict
    new: dict


def user_of(name):
    """Heat deletes an old resource only after its users have been updated."""
    return t.resource("OS::Heat::Value", value=own(name))


def floating_ips(*names):
    return dict.fromkeys(names, t.resource(rt.FLOATING_IP, floating_network=outside(PUBLIC)))


def router():
    return {"router": t.resource(rt.ROUTER), "interface": t.resource(rt.INTERFACE, router=own("router"), subnet=SUBNET)}


def server(networks, **properties):
    return t.resource(rt.SERVER, image=outside("image:web"), flavor=stacks.FLAVOR, networks=networks, **properties)


def group_of(count, type_name, **properties):
    return t.resource(rt.RESOURCE_GROUP, count=count, resource_def={"type": type_name, "properties": properties})


def rules(port):
    extra = t.resource(rt.RULE, security_group=own("firewall"), **stacks.tcp(25))
    return {TOP: {"firewall": t.resource(rt.FIREWALL, rules=[stacks.tcp(port)]), "extra": extra}}


def route_to(number):
    return {"destination": f"203.0.113.{number}/32", "nexthop": ADDRESS}


def route(number):
    resource = t.resource(rt.ROUTE, ["interface"], router_id=own("router"), **route_to(number))
    return {TOP: {"route": resource, **router()}}


def route_set(*numbers):
    resource = t.resource(rt.ROUTE_SET, ["interface"], router=own("router"), routes=list(map(route_to, numbers)))
    return {TOP: {"routes": resource, **router()}}


def association(name, floating_ip):
    link = t.resource(rt.ASSOCIATION, floatingip_id=own(floating_ip), port_id=own("port"))
    port = t.resource(rt.PORT, network=NETWORK)
    return {TOP: {"port": port, name: link, "user": user_of(name), **floating_ips("one", "two")}}


def pinned_port(name):
    port = t.resource(rt.PORT, network=NETWORK, fixed_ips=[{"ip_address": ADDRESS}])
    return {TOP: {name: {**port, "metadata": stacks.CONSENT}, "user": user_of(name)}}


def nested_port(name):
    port = t.resource(rt.PORT, network=NETWORK, mac_address=stacks.MAC_ADDRESS, tags=["blue"])
    nested = {**t.resource(MEMBER), "metadata": stacks.CONSENT}
    return {TOP: {name: nested, "user": user_of(name)}, MEMBER: {"port": port}}


def pinned_server(user_data):
    return {TOP: {"server": server([{"subnet": SUBNET, "fixed_ip": ADDRESS}], user_data=user_data)}}


def entry(**more):
    networks = [{"subnet": SUBNET, "fixed_ip": ADDRESS, "floating_ip": own("one"), **more}]
    return {TOP: {"server": server(networks), **floating_ips("one")}}


def group_of_ports(count):
    networks = [{"port": {"get_attr": ["ports", "refs", number]}} for number in range(count)]
    return {TOP: {"ports": group_of(count, rt.PORT, network=NETWORK), "server": server(networks)}}


def group_member(name):
    """A changed definition replaces the port, which has to release its floating IP first."""
    pins = [{"ip_address": ADDRESS}]
    port = t.resource(rt.PORT, network=NETWORK, name=name, replacement_policy="REPLACE_ALWAYS", fixed_ips=pins)
    link = t.resource(rt.ASSOCIATION, floatingip_id=t.param("reserved"), port_id=own("port"))
    group = group_of(1, MEMBER, reserved=own("one"))
    return {TOP: {"group": group, **floating_ips("one")}, MEMBER: {"port": port, "link": link}}


def kept_ports(count):
    return {TOP: {"group": group_of(count, rt.PORT, network=NETWORK, replacement_policy="REPLACE_ALWAYS")}}


def pool_member(monitor_port):
    member = {"address": ADDRESS, "protocol_port": 80, "monitor_port": monitor_port, "weight": 1}
    resources = {
        "balancer": t.resource(rt.BALANCER, vip_subnet=SUBNET),
        "pool": t.resource(rt.POOL, loadbalancer=own("balancer"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"),
        "member": t.resource(rt.POOL_MEMBER, pool=own("pool"), **member),
    }
    return {TOP: resources}


UPDATES = {
    "rule": Update(["keep_security_rules"], rules(22), rules(80)),
    "route": Update(["atomic_routes"], route(1), route(2)),
    "route_set": Update(["atomic_routes"], route_set(1, 2), route_set(2, 3)),
    "other_floating_ip": Update(["own_associations"], association("link", "one"), association("link", "two")),
    "renamed_association": Update(["own_associations"], association("old", "one"), association("new", "one")),
    "renamed_port": Update(["pass_on_addresses"], pinned_port("old"), pinned_port("new")),
    "renamed_stack": Update(["pass_on_addresses"], nested_port("old"), nested_port("new")),
    "replaced_server": Update(
        ["pass_on_addresses", "ports_after_server"], pinned_server("data-a"), pinned_server("data-b")
    ),
    "changed_entry": Update(["ports_after_server", "own_associations"], entry(), entry(tag="new")),
    "shrinking_ports": Update(["delete_attached_ports", "ports_after_server"], group_of_ports(2), group_of_ports(1)),
    "group_member": Update(["keep_group_ports", "own_associations"], group_member("old"), group_member("new")),
    "growing_group": Update(["keep_group_ports"], kept_ports(1), kept_ports(2)),
    "pool_member": Update(["balancer_conflicts"], pool_member(8001), pool_member(8002)),
}
