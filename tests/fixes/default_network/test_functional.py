# SPDX-License-Identifier: Apache-2.0
"""default_network, in a project of its own."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.functional import support as s

SERVER = t.resource(s.SERVER, image=IMAGE, flavor=FLAVOR)


def networks_of(stack, name):
    return [port["network_id"] for port in stack.sandbox.neutron("GET", "/ports", device_id=stack.ids()[name])["ports"]]


@pytest.mark.fixes("nics are required")
def test_a_server_and_an_instance_get_the_only_network(alone):
    network = alone.create(t.hot(**t.private_network())).ids()["net"]
    stack = alone.create(
        t.hot(server=SERVER, instance=t.resource("AWS::EC2::Instance", ImageId=IMAGE, InstanceType=FLAVOR))
    )
    assert networks_of(stack, "server") == networks_of(stack, "instance") == [network]


@pytest.mark.fixes("nics are required")
def test_with_no_network_none_is_made(alone):
    assert networks_of(alone.create(t.hot(server=SERVER)), "server") == []
    assert alone.neutron("GET", "/networks", project_id=alone.access.project_id)["networks"] == []


@pytest.mark.regression("1.1.0")
@pytest.mark.fixes("nics are required")
def test_a_network_that_is_down_counts_as_none(alone):
    alone.create(t.hot(**t.private_network(admin_state_up=False)))
    assert networks_of(alone.create(t.hot(server=SERVER)), "server") == []
