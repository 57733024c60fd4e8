# SPDX-License-Identifier: Apache-2.0
"""pass_on_addresses, where a resource is retyped to or from one of EC2's."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.fixes.pass_on_addresses.test_functional import ADDRESS, user_of
from tests.functional import support as s

pytestmark = pytest.mark.convergence
PORT = t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"ip_address": ADDRESS}])
INTERFACE = t.resource("AWS::EC2::NetworkInterface", SubnetId=t.ref("subnet"), PrivateIpAddress=ADDRESS)
NICS = {"plain": t.ref("port"), "indexed": {"NetworkInterfaceId": t.ref("port"), "DeviceIndex": 0}}


def instance(nic=NICS["plain"], **more):
    return t.resource("AWS::EC2::Instance", ImageId=IMAGE, InstanceType=FLAVOR, NetworkInterfaces=[nic], **more)


def template(**resources):
    return t.hot(**resources, **t.private_network())


def holder_of_the_address(stack):
    query = {"network_id": stack.ids()["net"], "fixed_ips": f"ip_address={ADDRESS}"}
    ports = stack.sandbox.neutron("GET", "/ports", **query)["ports"]
    return next((port["device_id"] or port["id"] for port in ports), None)


@pytest.mark.fixes("holder_of_the_address(stack) == server")
@pytest.mark.parametrize("nic", NICS)
def test_an_instance_takes_the_port_that_went_back_to_a_server(sandbox, nic):
    stack = sandbox.create(template(port=PORT, host=s.server()))
    server = stack.ids()["host"]
    s.fail_update(stack, template(port=PORT, host=s.server(availability_zone="nowhere")))
    assert holder_of_the_address(stack) == server
    stack.update(template(port=PORT, host=instance(NICS[nic])))
    assert holder_of_the_address(stack) == stack.ids()["host"] != server


@pytest.mark.fixes("holder_of_the_address(stack) == server")
def test_an_interface_takes_the_address_that_went_back_to_a_server(sandbox):
    nics = [{"subnet": t.ref("subnet"), "fixed_ip": ADDRESS}]
    stack = sandbox.create(template(host=s.server(networks=nics)))
    server = stack.ids()["host"]
    s.fail_update(stack, template(host=s.server(networks=nics, availability_zone="nowhere")))
    assert holder_of_the_address(stack) == server
    stack.update(template(host=INTERFACE))
    assert holder_of_the_address(stack) == stack.ids()["host"] != server


def test_a_server_keeps_its_port_when_the_instance_fails(sandbox):
    stack = sandbox.create(template(port=PORT, host=s.server()))
    server = stack.ids()["host"]
    s.fail_update(stack, template(port=PORT, host=instance(AvailabilityZone="nowhere")))
    assert holder_of_the_address(stack) == server


@pytest.mark.parametrize(
    "old, new, others",
    [(s.server(), instance(), {"port": PORT}), (INTERFACE, PORT, {}), (PORT, INTERFACE, {})],
    ids=["server_to_instance", "interface_to_port", "port_to_interface"],
)
def test_a_rollback_after_the_successor_is_up(sandbox, old, new, others):
    stack = sandbox.create(template(host=old, user=user_of("host"), **others))
    host = stack.ids()["host"]
    s.roll_back(stack, template(heir=s.consenting(new), user=user_of("heir", fail=True), **others))
    assert holder_of_the_address(stack) == stack.ids()["host"] == host
