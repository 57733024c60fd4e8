# SPDX-License-Identifier: Apache-2.0
"""A server that is to stay loses no ping."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s
from tests.functional.guests import support as g

pytestmark = pytest.mark.guests


def shows(fix, *symptoms):
    """Return a decorator for a test that fails on stock Heat, which lacks that fix."""
    return lambda test: pytest.mark.needs(fix)(pytest.mark.fixes("pings were lost", *symptoms, fix=fix)(test))


@shows("keep_group_ports", "Cannot update the fixed_ips", "Update to properties port of trunk")
@pytest.mark.parametrize("kind", ["port", "floating_ip", "trunk"])
def test_a_group_grows(sandbox, networks, inside, outside, kind):
    member = s.member(networks, floating=kind == "floating_ip")
    if kind == "trunk":
        member["trunk"] = t.neutron("Trunk", port=t.ref("port"))
        member["server"] = s.server(networks=[{"port": {"get_attr": ["trunk", "port_id"]}}])
    observer, name = (outside, "floating_ip") if kind == "floating_ip" else (inside, "port")
    stack = s.create_group(sandbox, 1, member)
    with observer.losing_no_ping(g.address_of(stack, f"group/0/{name}")):
        stack.update(parameters={"count": 2})
    observer.wait_for(g.address_of(stack, f"group/1/{name}"))


@shows("keep_group_ports")
def test_a_signal_grows_a_scaling_group(sandbox, networks, inside):
    stack = sandbox.create(s.scaling_template(1), files=s.member_file(s.member(networks, floating=False)))
    (port,) = stack.ids(s.PORT)
    with inside.losing_no_ping(g.address_of(stack, port)):
        s.scale_up(stack)


@shows("keep_port_attachment", "Cannot update read-only attribute")
def test_converge(sandbox, networks, inside):
    stack = sandbox.create(t.hot(port=t.neutron("Port", network=networks["network"]), server=s.server()))
    with inside.losing_no_ping(g.address_of(stack, "port")):
        stack.update(converge=True)
    assert s.attached_ports(sandbox, stack.ids()["server"]) == {stack.ids()["port"]}


@shows("own_associations")
def test_an_association_is_renamed(sandbox, networks, outside):
    def template(name):
        link = t.neutron("FloatingIPAssociation", floatingip_id=t.ref("address"), port_id=t.ref("port"))
        address = t.neutron("FloatingIP", floating_network=networks["external"])
        port = t.neutron("Port", network=networks["network"])
        # Heat deletes the old association only once its reader has the new one.
        reader = t.resource("OS::Heat::Value", value=t.ref(name))
        return t.hot(address=address, port=port, server=s.server(), reader=reader, **{name: link})

    stack = sandbox.create(template("old"))
    with outside.losing_no_ping(g.address_of(stack, "address")):
        stack.update(template("new"))


@shows("keep_trunk_ports", "fixed_ips")
def test_a_trunks_parent_cannot_be_replaced(sandbox, networks, inside):
    def template(**properties):
        server = s.server(networks=[{"port": {"get_attr": ["trunk", "port_id"]}}])
        port = t.neutron("Port", network=networks["network"], **properties)
        return t.hot(port=port, trunk=t.neutron("Trunk", port=t.ref("port")), server=server)

    stack = sandbox.create(template())
    port_id = stack.ids()["port"]
    with inside.losing_no_ping(g.address_of(stack, "port")):
        s.fail_update(stack, template(value_specs={"description": "new"}, replacement_policy="REPLACE_ALWAYS"))
    assert s.show_port(sandbox, port_id)["fixed_ips"]


def firewalled(networks, *ports, others=({"protocol": "icmp"},)):
    rules = [{"protocol": "tcp", "port_range_min": port, "port_range_max": port} for port in ports]
    firewall = t.neutron("SecurityGroup", rules=[*rules, *others])
    port = t.neutron("Port", network=networks["network"], security_groups=[t.ref("firewall")])
    return t.hot(firewall=firewall, port=port, server=g.server())


@pytest.mark.needs("keep_security_rules")
def test_a_rule_is_exchanged(sandbox, networks, inside):
    stack = sandbox.create(firewalled(networks, 22, 80))
    address = g.address_of(stack, "port")
    g.wait_to_read(inside, address, 80, "hello")
    assert inside.read(address, 443) is None
    with inside.losing_no_ping(address):
        stack.update(firewalled(networks, 22, 443))
    assert [inside.read(address, port) for port in (22, 80, 443)] == ["hello", None, "hello"]


@shows("keep_security_rules")
def test_a_rule_is_refused(sandbox, networks, inside):
    stack = sandbox.create(firewalled(networks, 22))
    address = g.address_of(stack, "port")
    g.wait_to_read(inside, address, 22, "hello")
    refused = {"protocol": "tcp", "port_range_min": 9, "port_range_max": 1}
    narrower = {"protocol": "icmp", "remote_ip_prefix": "198.18.0.0/15"}
    with inside.losing_no_ping(address):
        s.fail_update(stack, firewalled(networks, 22, 80, others=[refused, narrower]))
        assert inside.read(address, 22) == "hello"
        stack.update(firewalled(networks, 22))
    assert [inside.read(address, port) for port in (22, 80)] == ["hello", None]


@pytest.mark.needs("atomic_routes")
def test_routes_come_and_go_beside_one_that_stays(sandbox, networks, inside):
    def template(*hosts):
        next_hop = {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}
        routes = {
            f"route{host}": t.neutron(
                "ExtraRoute", router_id=networks["router"], destination=f"203.0.113.{host}/32", nexthop=next_hop
            )
            for host in hosts
        }
        port = t.neutron("Port", network=networks["network"], allowed_address_pairs=[{"ip_address": "203.0.113.0/24"}])
        script = "#!/bin/sh\nip link set lo up\nip address add 203.0.113.1/24 dev lo\n"
        script += "until ip route add 198.18.0.0/22 dev eth0; do sleep 1; done\n"
        return t.hot(port=port, server=g.server(user_data=script), **routes)

    stack = sandbox.create(template(1, 2, 3))
    inside.wait_for("203.0.113.2", "203.0.113.3")
    with inside.losing_no_ping("203.0.113.1"):
        stack.update(template(1, 4, 5))
    assert [host for host in range(1, 6) if inside.is_answered_by(f"203.0.113.{host}")] == [1, 4, 5]


@shows("failed_interfaces", "can only concatenate str")
def test_going_back_after_a_router_interface_could_not_be_deleted(sandbox, networks, outside):
    resources = {**t.private_network(), **t.router(), "port": t.neutron("Port", ["subnet"], network=t.ref("net"))}
    resources["subnet"]["properties"]["enable_dhcp"] = True
    resources["router"]["properties"]["external_gateway_info"]["network"] = networks["external"]
    stack = sandbox.create(t.hot(server=s.server(), **resources))
    by_another = t.neutron("FloatingIP", floating_network=networks["external"], port_id=stack.ids()["port"])
    with outside.losing_no_ping(g.address_of(sandbox.create(t.hot(address=by_another)), "address")):
        s.fail_update(stack, t.hot(server=s.server(), **{k: v for k, v in resources.items() if k != "interface"}))
        stack.update(t.hot(server=s.server(), **resources))
