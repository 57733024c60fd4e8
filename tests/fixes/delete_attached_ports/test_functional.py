# SPDX-License-Identifier: Apache-2.0
"""delete_attached_ports, with real servers."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.functional import support as s

NICS = {"repeat": {"for_each": {"<p>": {"get_attr": ["ports", "refs"]}}, "template": {"port": "<p>"}}}


def group_under_a_server(sandbox, networks, **definition):
    ports, server = t.group(s.PORT, network=networks["network"]), {**s.server(networks=NICS), **definition}
    stack = sandbox.create(t.hot(parameters={"count": 2}, ports=ports, server=server))
    return stack, stack.ids()


@pytest.mark.fixes("delete_port is disallowed by policy")
def test_a_group_of_ports_shrinks_under_its_server(sandbox, networks):
    stack, ids = group_under_a_server(sandbox, networks)
    assert "ports/1" not in stack.update(parameters={"count": 1}).ids()
    assert s.attached_ports(sandbox, ids["server"]) == {ids["ports/0"]}


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("then", ["update", "delete"])
def test_a_port_that_was_replaced_in_a_failed_update(sandbox, networks, is_nested, then):
    """The legacy engine has moved the old port to a backup stack, and deletes it before it comes to the server."""

    def request(network, fails=False):
        gate = t.resource("OS::Heat::TestResource", "port", fail=fails)
        inner = t.hot(port=t.neutron("Port", network=network), gate=gate, server={**s.server(), "depends_on": "gate"})
        template = t.hot(server=t.resource("inner.yaml")) if is_nested else inner
        return {"template": template, "files": t.files(inner=inner)}

    other = sandbox.create(t.hot(**t.private_network())).ids()["net"]
    stack = sandbox.create(**request(networks["network"]))
    (old_port,) = stack.ids(s.PORT).values()
    (server,) = stack.ids(s.SERVER).values()
    s.fail_update(stack, **request(other, fails=True))
    assert s.show_port(sandbox, old_port)["device_id"] == server
    if then == "update":
        stack.update(**request(other))
        assert s.attached_ports(sandbox, server) == set(stack.ids(s.PORT).values())
    else:
        stack.delete()
    assert sandbox.neutron("GET", "/ports", id=old_port)["ports"] == []


@pytest.mark.regression("1.1.0")
@pytest.mark.parametrize("is_external", [False, True])
def test_a_server_of_another_stack_keeps_its_port(sandbox, networks, is_external):
    ports = {"port": t.neutron("Port", network=networks["network"])}
    stack = sandbox.create(t.hot(**ports))
    port = stack.ids()["port"]
    server = sandbox.create(t.hot(server=s.server(networks=[{"port": port}]))).ids()["server"]
    others = {"server": {"type": s.SERVER, "external_id": server}} if is_external else {}
    stack.update(t.hot(**ports, **others))
    assert "disallowed by policy" in s.fail_update(stack, t.hot(**others))
    assert s.attached_ports(sandbox, server) == {port}


@pytest.mark.regression("1.1.0")
@pytest.mark.parametrize("pins", [False, True])
def test_a_server_keeps_a_dropped_port_that_stands_for_its_network(sandbox, networks, pins):
    stack = sandbox.create(t.hot(port=t.neutron("Port", network=networks["network"]), server=s.server()))
    ids = stack.ids()
    address = {"fixed_ip": s.show_port(sandbox, ids["port"])["fixed_ips"][0]["ip_address"]} if pins else {}
    template = t.hot(server=s.server(networks=[{"network": networks["network"], **address}]))
    assert "disallowed by policy" in s.fail_update(stack, template)
    assert s.attached_ports(sandbox, ids["server"]) == {ids["port"]}
    stack.update(t.hot())


@pytest.mark.regression("1.1.0")
def test_a_locked_server_keeps_its_port(sandbox, networks):
    stack, ids = group_under_a_server(sandbox, networks)
    with s.locked(sandbox, ids["server"]):
        assert "disallowed by policy" in s.fail_update(stack, parameters={"count": 1})
        assert s.attached_ports(sandbox, ids["server"]) == {ids["ports/0"], ids["ports/1"]}


@pytest.mark.regression("1.2.0")
def test_a_paused_server_is_not_asked_to_let_go(sandbox, networks):
    stack, ids = group_under_a_server(sandbox, networks)
    s.server_action(sandbox, ids["server"], "pause", "PAUSED")
    assert "is paused" in s.fail_update(stack, parameters={"count": 1})
    actions = sandbox.nova("GET", f"/servers/{ids['server']}/os-instance-actions")["instanceActions"]
    assert "detach_interface" not in [each["action"] for each in actions]

    s.server_action(sandbox, ids["server"], "unpause", "ACTIVE")
    stack.update(parameters={"count": 1})
    assert s.attached_ports(sandbox, ids["server"]) == {ids["ports/0"]}


@pytest.mark.fixes("delete_port is disallowed by policy")
def test_the_port_that_heat_makes_for_an_instance(sandbox, networks):
    instance = t.resource("AWS::EC2::Instance", ImageId=IMAGE, InstanceType=FLAVOR, SubnetId=networks["subnet"])
    stack = sandbox.create(t.hot(instance=instance))
    (port,) = s.attached_ports(sandbox, stack.ids()["instance"])
    stack.delete()
    assert sandbox.neutron("GET", "/ports", id=port)["ports"] == []


@pytest.mark.regression("1.2.0")
@pytest.mark.slow
@pytest.mark.without_a_broker
def test_a_port_that_its_guest_does_not_let_go_of_is_not_deleted(sandbox, networks):
    deaf = s.server(networks=NICS, metadata={"embedded_guest": "deaf"})
    stack, ids = group_under_a_server(sandbox, networks, **deaf)
    assert "Failed to detach" in s.fail_update(stack, parameters={"count": 1})
    assert s.attached_ports(sandbox, ids["server"]) == {ids["ports/0"], ids["ports/1"]}
    assert not [each for each in s.events(stack) if "took a port" in each]
    assert [each for each in s.events(stack.update(parameters={"count": 2})) if "a hard reboot" in each]
