# SPDX-License-Identifier: Apache-2.0
"""pass_on_addresses. Nova refuses a server whose zone does not exist, which makes a successor fail."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = [pytest.mark.convergence, pytest.mark.needs("own_associations")]
ADDRESS, MAC_ADDRESS = "198.18.0.50", "fa:16:3e:00:00:5a"
NETWORK, SUBNET, RESERVED = t.param("network"), t.param("subnet"), t.param("reserved")
LINK = t.neutron("FloatingIPAssociation", floatingip_id=RESERVED, port_id=t.ref("port"))
# What a host has besides its server, and the server's entry in `networks`.
HOSTS = {
    "heats_port": ({}, {"subnet": SUBNET, "fixed_ip": ADDRESS, "floating_ip": RESERVED}),
    "heats_port_with_mac": ({}, {"subnet": SUBNET, "port_extra_properties": {"mac_address": MAC_ADDRESS.upper()}}),
    "novas_port": ({}, {"network": NETWORK, "fixed_ip": ADDRESS}),
    "outer_port": ({}, {"port": t.param("outer"), "floating_ip": RESERVED}),
    "port": ({"port": t.neutron("Port", network=NETWORK, fixed_ips=[{"ip_address": ADDRESS}]), "link": LINK}, None),
    "port_with_mac": ({"port": t.neutron("Port", network=NETWORK, mac_address=MAC_ADDRESS), "link": LINK}, None),
    "only_a_floating_ip": ({"port": t.neutron("Port", network=NETWORK), "link": LINK}, None),
}


def files(host, zone="nova", **more):
    others, nic = HOSTS[host]
    server = s.server(list(others), networks=[nic or {"port": t.ref("port")}], availability_zone=zone, **more)
    parameters = dict.fromkeys(["network", "subnet", "reserved", "outer"], "")
    return t.files(host=t.hot(parameters=parameters, server=server, **others))


def template(networks, name="host", marked=dict, **more):
    router = t.router()
    router["router"]["properties"]["external_gateway_info"]["network"] = networks["external"]
    wiring = {"network": t.ref("net"), **{each: t.ref(each) for each in ("subnet", "reserved", "outer")}}
    return t.hot(
        reserved=t.neutron("FloatingIP", floating_network=networks["external"]),
        outer=t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"ip_address": "198.18.0.60"}]),
        **{name: marked(t.resource("host.yaml", "interface", **wiring))},
        **t.private_network(),
        **router,
        **more,
    )


def wiring(stack, server):
    """Return a server's one port, as its guest and its clients see it."""
    ports = s.attached_ports(stack.sandbox, server)
    assert len(ports) == 1
    (port_id,) = ports
    port = s.show_port(stack.sandbox, port_id)
    floating = stack.sandbox.neutron("GET", "/floatingips", port_id=port_id)["floatingips"]
    (fixed_ip,) = port["fixed_ips"]
    return {"ip": fixed_ip["ip_address"], "mac": port["mac_address"], "floating": [each["id"] for each in floating]}


def assert_inherited(stack, host, path, old_server, before):
    server = stack.ids()[path]
    after = wiring(stack, server)
    assert server != old_server and after["floating"] == before["floating"]
    pinned = "mac" if host.endswith("mac") else "floating" if host == "only_a_floating_ip" else "ip"
    assert after[pinned] == before[pinned]
    ports = s.ports_on(stack.sandbox, stack.ids()["net"])
    assert len(ports) == (2 if host == "outer_port" else 3), "the router's, the outer one and the server's"


def user_of(name, fail=False):
    """Heat deletes an old resource only after its users have been updated."""
    return t.resource("OS::Heat::TestResource", name, fail=fail)


@pytest.mark.fixes('"availability zone" in', "len(ports) == 1")
@pytest.mark.parametrize("host", ["heats_port", "heats_port_with_mac", "novas_port", "outer_port"])
def test_a_server_fails_to_be_replaced_goes_back_and_is_replaced(sandbox, networks, host):
    stack = sandbox.create(template(networks), files=files(host))
    server = stack.ids()["host/server"]
    before = wiring(stack, server)
    assert "availability zone" in s.fail_update(stack, files=files(host, "nowhere"))
    assert wiring(stack, server) == before
    assert stack.update(files=files(host)).ids()["host/server"] == server and wiring(stack, server) == before
    stack.update(files=files(host, user_data="two"))
    assert_inherited(stack, host, "host/server", server, before)


@pytest.mark.fixes('"availability zone" in', "is already in use", "wiring(stack, server) == before")
@pytest.mark.parametrize("host", ["heats_port", "novas_port", "port", "port_with_mac", "only_a_floating_ip"])
def test_an_unhealthy_stack_fails_to_be_replaced_and_then_is(sandbox, networks, host):
    stack = sandbox.create(template(networks), files=files(host))
    server = stack.ids()["host/server"]
    before = wiring(stack, server)
    s.mark_unhealthy(stack, "host")
    assert "availability zone" in s.fail_update(stack, files=files(host, "nowhere"))
    assert wiring(stack, server) == before
    assert_inherited(stack.update(files=files(host)), host, "host/server", server, before)


@pytest.mark.parametrize("host", ["outer_port", "port", "port_with_mac"])
def test_a_renamed_stack_is_rolled_back_after_its_successor_is_up(sandbox, networks, host):
    stack = sandbox.create(template(networks, user=user_of("host")), files=files(host))
    server = stack.ids()["host/server"]
    before = wiring(stack, server)
    s.roll_back(stack, template(networks, "heir", s.consenting, user=user_of("heir", fail=True)))
    assert stack.ids()["host/server"] == server and wiring(stack, server) == before
    assert stack.update().ids()["host/server"] == server and wiring(stack, server) == before


@pytest.mark.parametrize("zone", ["nova", "nowhere"])
def test_a_servers_replacement_is_rolled_back(sandbox, networks, zone):
    def with_server(zone="nova", fail=False):
        nics = [{"subnet": t.ref("subnet"), "fixed_ip": ADDRESS}]
        server = s.server(networks=nics, availability_zone=zone, user_data=str(fail))
        return t.hot(server=server, user=user_of("server", fail), **t.private_network())

    stack = sandbox.create(with_server())
    server = stack.ids()["server"]
    before = wiring(stack, server)
    s.roll_back(stack, with_server(zone, fail=True))
    assert stack.ids()["server"] == server and wiring(stack, server) == before


@pytest.mark.fixes("MacAddressInUse")
def test_a_member_whose_server_is_in_error_passes_on_both_addresses(cloud, sandbox):
    port = t.neutron("Port", network=NETWORK, mac_address=MAC_ADDRESS, fixed_ips=[{"ip_address": ADDRESS}])
    member = t.hot(parameters={"network": ""}, port=port, server=s.server())
    group = t.group("member.yaml", "subnet", network=t.ref("net"))
    top = t.hot(parameters={"count": 1}, group=group, **t.private_network())
    stack = sandbox.create(top, files=t.files(member=member))
    server = stack.ids()["group/0/server"]
    before = wiring(stack, server)
    cloud.call("POST", "nova", f"/v2.1/servers/{server}/action", json={"os-resetState": {"state": "error"}})
    s.mark_unhealthy(stack, "group/0")
    heir = stack.update().ids()["group/0/server"]
    assert heir != server and wiring(stack, heir) == before


def test_nothing_is_taken_from_a_resource_that_stays(sandbox):
    port = t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"ip_address": ADDRESS}])
    stack = sandbox.create(t.hot(port=port, **t.private_network()))
    assert "already allocated" in s.fail_update(stack, t.hot(port=port, rival=port, **t.private_network()))
    assert s.show_port(sandbox, stack.ids()["port"])["fixed_ips"]
    renamed = stack.update(t.hot(heir=port, **t.private_network())).ids()["heir"]
    assert [each["ip_address"] for each in s.show_port(sandbox, renamed)["fixed_ips"]] == [ADDRESS]


@pytest.mark.fixes('"failure" in')
def test_a_rollback_that_overtakes_the_deletion_of_the_lenders(sandbox):
    """The old ports' deletion starts together with the failure. With several, the rollback meets one that is going."""
    addresses = [f"198.18.0.{number}" for number in range(50, 56)]

    def ports(prefix, **more):
        pinned = {
            f"{prefix}{number}": s.consenting(
                t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"ip_address": address}])
            )
            for number, address in enumerate(addresses)
        }
        return t.hot(user=user_of(list(pinned)), **pinned, **t.private_network(), **more)

    stack = sandbox.create(ports("old"))
    network = stack.ids()["net"]
    s.try_to_roll_back(stack, ports("new", failure=user_of("user", fail=True)))
    s.wait_for_workers(stack)
    assert "failure" in {event["resource_name"] for event in sandbox.heat("GET", stack.path + "/events")["events"]}
    # Stock Heat often fails here, or makes a resource twice. But it knows each port that it has made.
    stack.delete()
    assert sandbox.neutron("GET", "/networks", id=network)["networks"] == []
