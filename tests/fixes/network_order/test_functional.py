# SPDX-License-Identifier: Apache-2.0
"""network_order: waiting for subnets and router interfaces, and never in a circle."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.functional import support as s


def floating_ip(depends_on=(), **properties):
    return t.neutron("FloatingIP", depends_on, floating_network=t.ref("public_net"), **properties)


PORT = t.neutron("Port", network=t.ref("net"))
BEHIND_A_ROUTER = {
    "floating IP": {"port": PORT, "floating_ip": floating_ip(port_id=t.ref("port"))},
    "association": {
        "port": PORT,
        "floating_ip": floating_ip(),
        "link": t.neutron("FloatingIPAssociation", floatingip_id=t.ref("floating_ip"), port_id=t.ref("port")),
    },
    "server": {
        "floating_ip": floating_ip(),
        "server": s.server(networks=[{"subnet": t.ref("subnet"), "floating_ip": t.ref("floating_ip")}]),
    },
}


@pytest.mark.fixes("is not reachable from subnet")
@pytest.mark.convergence
@pytest.mark.parametrize("case", BEHIND_A_ROUTER)
@pytest.mark.admin
def test_waits_for_a_slow_router_interface(sandbox, case):
    resources = {**t.private_network(), **t.external_network(), **t.router("delay"), **BEHIND_A_ROUTER[case]}
    ids = sandbox.create(t.hot(delay={**t.delay(10), "depends_on": ["router", "subnet"]}, **resources)).ids()
    assert sandbox.neutron("GET", "/floatingips/" + ids["floating_ip"])["floatingip"]["router_id"] == ids["router"]


@pytest.mark.fixes('s.show_port(sandbox, port_id)["fixed_ips"]')
def test_a_scaling_group_waits_for_the_subnet_and_is_deleted_first(sandbox):
    template = s.scaling_template(1, s.PORT, network=t.ref("net"))
    template["resources"].update(delay=t.delay(10), **t.private_network("delay"))
    stack = sandbox.create(template)
    (port_id,) = stack.ids(s.PORT).values()
    assert s.show_port(sandbox, port_id)["fixed_ips"]

    stack.delete()
    events = sandbox.heat("GET", stack.path + "/events", sort_dir="asc")["events"]
    steps = [(event["resource_name"], event["resource_status"]) for event in events]
    assert steps.index(("group", "DELETE_COMPLETE")) < steps.index(("subnet", "DELETE_IN_PROGRESS"))


def two_subnets(second_waits_for=(), **others):
    second = t.neutron("Subnet", second_waits_for, network=t.ref("public_net"), cidr="10.5.0.0/24")
    address = floating_ip("public_subnet", floating_subnet=t.ref("public_subnet"))
    return t.hot(floating_ip=address, second=second, **t.external_network(), **others)


@pytest.mark.admin
def test_a_subnet_that_depends_on_the_floating_ip_closes_no_cycle(sandbox):
    stack = sandbox.create(two_subnets("floating_ip"))
    ids = stack.ids()
    assert stack.update().ids() == ids


@pytest.mark.admin
def test_a_cycle_through_one_of_heats_implicit_edges(sandbox):
    """second -> port -> (implicitly) subnet -> floating_ip, so floating_ip cannot wait for second."""
    network = sandbox.create(t.hot(net=t.neutron("Net"))).ids()["net"]
    subnet = t.neutron("Subnet", "floating_ip", network=network, cidr="10.0.0.0/24")
    stack = sandbox.create(two_subnets("port", port=t.neutron("Port", network=network), subnet=subnet))
    assert s.show_port(sandbox, stack.ids()["port"])["fixed_ips"]


@pytest.mark.quick
@pytest.mark.admin
def test_a_later_template_turns_an_added_edge_round(sandbox):
    stack = sandbox.create(two_subnets())
    ids = stack.ids()
    for template in (two_subnets("floating_ip"), two_subnets("floating_ip"), two_subnets(), two_subnets()):
        assert stack.update(template).ids() == ids


def behind_a_slow_interface(external, **resources):
    router = t.router("delay")
    router["router"]["properties"]["external_gateway_info"]["network"] = external
    return {"delay": {**t.delay(15), "depends_on": ["router", "subnet"]}, **t.private_network(), **router, **resources}


@pytest.mark.fixes("is not reachable from subnet")
@pytest.mark.parametrize("where", ["in a group's member", "on a nested stack's attribute"])
def test_a_floating_ip_waits_for_the_interface_across_stacks(sandbox, networks, where):
    member = t.hot(parameters={"network": ""}, port=t.neutron("Port", network=t.param("network")))
    address = t.neutron("FloatingIP", floating_network=networks["external"], port_id=t.ref("port"))
    if where == "in a group's member":
        member["resources"]["floating_ip"] = address
        resources = {"group": t.group("member.yaml", network=t.ref("net"))}
    else:
        member["outputs"] = {"port": {"value": t.ref("port")}}
        address["properties"]["port_id"] = {"get_attr": ["vip", "port"]}
        resources = {"vip": t.resource("member.yaml", network=t.ref("net")), "floating_ip": address}
    template = t.hot(parameters={"count": 1}, **behind_a_slow_interface(networks["external"], **resources))
    stack = sandbox.create(template, files=t.files(member=member))
    (address_id,) = stack.ids("OS::Neutron::FloatingIP").values()
    assert sandbox.neutron("GET", "/floatingips/" + address_id)["floatingip"]["router_id"] == stack.ids()["router"]


@pytest.mark.fixes("not eligible for use as a parent port")
def test_a_server_waits_for_the_trunk_on_its_port_and_is_deleted_first(sandbox, networks):
    port, trunk = t.neutron("Port", network=networks["network"]), t.neutron("Trunk", "delay", port=t.ref("port"))
    stack = sandbox.create(t.hot(port=port, delay=t.delay(8), trunk=trunk, server=s.server()))
    stack.delete()
    events = sandbox.heat("GET", stack.path + "/events", sort_dir="asc")["events"]
    steps = [(event["resource_name"], event["resource_status"]) for event in events]
    assert steps.index(("trunk", "CREATE_COMPLETE")) < steps.index(("server", "CREATE_IN_PROGRESS"))
    assert steps.index(("server", "DELETE_COMPLETE")) < steps.index(("trunk", "DELETE_IN_PROGRESS"))


def with_a_second_subnet(name):
    second = t.neutron("Subnet", network=t.ref("net"), cidr="198.18.8.0/24", enable_dhcp=False)
    ports = t.group("OS::Neutron::Port", network=t.ref("net"), fixed_ips=[{"subnet": t.ref("subnet")}])
    return {"template": t.hot(parameters={"count": 1}, ports=ports, **{name: second}, **t.private_network())}


def with_a_nested_subnet(name):
    top = with_a_second_subnet("second")["template"]
    second = top["resources"].pop("second")
    second["properties"]["network"] = t.param("network")
    top["resources"][name] = t.resource("second.yaml", network=t.ref("net"))
    return {"template": top, "files": t.files(second=t.hot(parameters={"network": ""}, second=second))}


def with_a_trunk(name):
    """Open vSwitch lets a trunk come and go only while its port is unbound, so this group has no server yet."""
    servers = t.group("OS::Nova::Server", image=IMAGE, flavor=FLAVOR, networks=[{"port": t.ref("port")}])
    resources = {
        "port": t.neutron("Port", "subnet", network=t.ref("net")),
        name: t.neutron("Trunk", port=t.ref("port")),
    }
    return {"template": t.hot(parameters={"count": 0}, servers=servers, **resources, **t.private_network())}


@pytest.mark.regression("1.1.0")
@pytest.mark.parametrize(
    "request_for",
    # The legacy engine always creates the subnet beside it first, and fails with or without the package.
    [pytest.param(with_a_second_subnet, marks=pytest.mark.convergence), with_a_nested_subnet, with_a_trunk],
)
def test_what_a_group_waits_for_can_be_renamed_as_on_stock_heat(sandbox, request_for):
    stack = sandbox.create(**request_for("old"))
    # Stock Heat races the creation of the new one with the deletion of the old, and may take a second try.
    if stack.start_update(**request_for("new")).settle()["stack_status"] != "UPDATE_COMPLETE":
        s.wait_for_workers(stack)
        stack.update()
    assert "new" in stack.ids() and "old" not in stack.ids()


@pytest.mark.fixes("is not reachable")
@pytest.mark.parametrize("holder", [pytest.param("balancer", marks=pytest.mark.octavia), "trunk", "ec2_interface"])
def test_a_floating_ip_on_the_port_of_another_type_waits_for_the_router_interface(sandbox, networks, holder):
    holders = {
        "balancer": {"balancer": t.balancer()["balancer"]},
        "trunk": {"port": t.neutron("Port", network=t.ref("net")), "trunk": t.neutron("Trunk", port=t.ref("port"))},
        "ec2_interface": {"nic": t.resource("AWS::EC2::NetworkInterface", SubnetId=t.ref("subnet"))},
    }
    ports = {"balancer": {"get_attr": ["balancer", "vip_port_id"]}, "trunk": {"get_attr": ["trunk", "port_id"]}}
    address = t.neutron("FloatingIP", floating_network=networks["external"], port_id=ports.get(holder, t.ref("nic")))
    resources = {**t.private_network(), **t.router("delay"), **holders[holder]}
    resources["router"]["properties"]["external_gateway_info"]["network"] = networks["external"]
    ids = sandbox.create(
        t.hot(address=address, delay={**t.delay(8), "depends_on": list(holders[holder])}, **resources)
    ).ids()
    assert sandbox.neutron("GET", "/floatingips/" + ids["address"])["floatingip"]["port_id"]
