# SPDX-License-Identifier: Apache-2.0
"""default_addresses."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s


def subnets_of(stack, name):
    ids = stack.ids()
    paths = {physical_id: path for path, physical_id in ids.items()}
    return sorted(paths[each["subnet_id"]] for each in s.show_port(stack.sandbox, ids[name])["fixed_ips"])


def subnet(cidr, *depends_on, **properties):
    return t.neutron(
        "Subnet", list(depends_on), network=t.ref("net"), cidr=cidr, **{"enable_dhcp": False, **properties}
    )


@pytest.mark.fixes('subnets_of(stack, "port")')
def test_a_port_gets_what_a_new_one_gets_and_can_go_back(sandbox):
    slaac = {"ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac", "enable_dhcp": True}
    subnets = {
        "full": subnet("10.1.0.0/24", allocation_pools=[{"start": "10.1.0.9", "end": "10.1.0.9"}]),
        "free": subnet("10.2.0.0/24", "full"),
        "slaac": subnet("fd00:1::/64", **slaac),
    }
    filler = t.neutron("Port", network=t.ref("net"), fixed_ips=[{"subnet": t.ref("full")}])

    def template(**properties):
        port, new = (t.neutron("Port", "filler", network=t.ref("net"), **each) for each in (properties, {}))
        return t.hot(net=t.neutron("Net"), filler=filler, port=port, new=new, **subnets)

    stack = sandbox.create(template(no_fixed_ips=True))
    ids = stack.ids()
    stack.update(template())
    assert subnets_of(stack, "port") == subnets_of(stack, "new") == ["free", "slaac"] and stack.ids() == ids
    assert "free" not in subnets_of(stack.update(template(no_fixed_ips=True)), "port")


def test_the_addresses_of_the_template_come_first_and_a_network_may_have_no_subnet(sandbox):
    def template(no_fixed_ips, **pin):
        bare = t.neutron("Port", network=t.ref("bare"), no_fixed_ips=no_fixed_ips)
        port = t.neutron("Port", network=t.ref("net"), no_fixed_ips=no_fixed_ips, **pin)
        subnets = {"four": subnet("10.1.0.0/24"), "six": subnet("fd00:1::/64", ip_version=6)}
        return t.hot(net=t.neutron("Net"), bare=t.neutron("Net"), port=port, other=bare, **subnets)

    stack = sandbox.create(template(True)).update(template(False, fixed_ips=[{"subnet": t.ref("six")}]))
    assert (subnets_of(stack, "port"), subnets_of(stack, "other")) == (["six"], [])
