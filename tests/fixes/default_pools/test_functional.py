# SPDX-License-Identifier: Apache-2.0
"""default_pools: the pool is the one that Neutron gives a new subnet."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.heat import with_package

SUBNETS = {
    "middle": ({"cidr": "10.1.0.0/24", "gateway_ip": "10.1.0.77"}, "10.1.0.9"),
    "no_gateway": ({"cidr": "10.2.0.0/24", "gateway_ip": None}, "10.2.0.9"),
    "six": ({"cidr": "fd00:1::/64", "ip_version": 6}, "fd00:1::9"),
    "link": ({"cidr": "10.3.0.0/31", "gateway_ip": None, "enable_dhcp": False}, "10.3.0.1"),
}


@pytest.fixture
def may_be_empty(cloud):
    """On OVN, Neutron refuses to leave the IPv6 subnet without a pool."""
    return [name for name in SUBNETS if name != "six" or "ovn" not in cloud.extras]


def template(pools, names=SUBNETS):
    subnets = {
        name: t.neutron("Subnet", network=t.ref("net"), **properties, **pools(address))
        for name, (properties, address) in SUBNETS.items()
        if name in names
    }
    return t.hot(net=t.neutron("Net"), **subnets)


def pools_of(stack):
    """Neutron lists a subnet's pools in no fixed order."""

    def pools(subnet_id):
        subnet = stack.sandbox.neutron("GET", "/subnets/" + subnet_id)["subnet"]
        return {(each["start"], each["end"]) for each in subnet["allocation_pools"]}

    return {name: pools(each) for name, each in stack.ids().items() if name in SUBNETS}


@pytest.mark.fixes("pools_of(stack.update(default))")
def test_dropped_pools_are_as_on_a_create(request, own_heat, may_be_empty):
    _, sandbox = own_heat({} if request.config.getoption("--stock") else with_package(default_pools=True))
    default = template(lambda _: {})
    stack = sandbox.create(default)
    as_created = pools_of(stack)
    stack.update(template(lambda address: {"allocation_pools": [{"start": address, "end": address}]}))
    assert pools_of(stack.update(default)) == as_created
    emptied = stack.update(template(lambda _: {"allocation_pools": []}, may_be_empty))
    assert pools_of(emptied) == {name: set() for name in may_be_empty}


@pytest.mark.regression("1.1.0")
def test_by_default_no_pool_is_left_as_heat_tempest_plugin_expects(sandbox, may_be_empty):
    stack = sandbox.create(template(lambda address: {"allocation_pools": [{"start": address, "end": address}]}))
    assert pools_of(stack.update(template(lambda _: {}, may_be_empty))) == {name: set() for name in may_be_empty}
