# SPDX-License-Identifier: Apache-2.0
"""delete_attached_ports, with real servers."""

import contextlib

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.functional import support as s

pytestmark = pytest.mark.fixes


@contextlib.contextmanager
def outside_server(sandbox, port):
    stack = sandbox.create(t.hot(server=s.server(networks=[{"port": port}])))
    try:
        yield stack.ids()["server"]
    finally:
        stack.delete()


def test_a_group_of_ports_shrinks_under_its_server(sandbox, networks):
    nics = {"repeat": {"for_each": {"<p>": {"get_attr": ["ports", "refs"]}}, "template": {"port": "<p>"}}}
    ports = t.group(s.PORT, network=networks["network"])
    stack = sandbox.create(t.hot(parameters={"count": 2}, ports=ports, server=s.server(networks=nics)))
    ids = stack.update(parameters={"count": 1}).ids()
    assert "ports/1" not in ids and s.attached_ports(sandbox, ids["server"]) == {ids["ports/0"]}


def test_a_port_that_a_suspended_server_of_another_stack_holds(sandbox, networks):
    stack = sandbox.create(t.hot(port=t.neutron("Port", network=networks["network"])))
    port = stack.ids()["port"]
    with outside_server(sandbox, port) as server:
        s.server_action(sandbox, server, "suspend", "SUSPENDED")
        stack.delete()
        assert sandbox.neutron("GET", "/ports", id=port)["ports"] == []


def test_the_port_that_heat_makes_for_an_instance(sandbox, networks):
    instance = t.resource("AWS::EC2::Instance", ImageId=IMAGE, InstanceType=FLAVOR, SubnetId=networks["subnet"])
    stack = sandbox.create(t.hot(instance=instance))
    (port,) = s.attached_ports(sandbox, stack.ids()["instance"])
    stack.delete()
    assert sandbox.neutron("GET", "/ports", id=port)["ports"] == []
