# SPDX-License-Identifier: Apache-2.0
"""Each worker has a project whose default security group lets pings in, its networks, and a host on each of those."""

import pytest

from heat_fixes.probes import Sandbox, templates as t
from tests import packets
from tests.functional.fixtures import sandbox_on


@pytest.fixture(scope="package")
def user(cloud, stock_heat):
    name = Sandbox.unique("guests")
    cloud.add_member(name)
    sandbox = stock_heat.sandbox(name)
    (default,) = sandbox.neutron("GET", "/security-groups", name="default")["security_groups"]
    for protocol in ("icmp", "tcp"):
        rule = {"security_group_id": default["id"], "direction": "ingress", "protocol": protocol}
        sandbox.neutron("POST", "/security-group-rules", {"security_group_rule": rule})
    return name


@pytest.fixture(scope="package")
def networks(stock_heat, user):
    resources = packets.routed_networks()
    public = {name: resources.pop(name) for name in ("public_net", "public_subnet")}
    with sandbox_on(stock_heat, "admin") as admin, sandbox_on(stock_heat, user) as member:
        external = admin.create(t.hot(**public)).ids()["public_net"]
        resources["router"]["properties"]["external_gateway_info"]["network"] = external
        ids = member.create(t.hot(**resources)).ids()
        yield {"network": ids["net"], "subnet": ids["subnet"], "external": external, "router": ids["router"]}


@pytest.fixture(scope="package")
def inside(cloud, networks):
    with packets.observer(cloud, networks["network"]) as observer:
        yield observer


@pytest.fixture(scope="package")
def outside(cloud, networks):
    with packets.observer(cloud, networks["external"]) as observer:
        yield observer
