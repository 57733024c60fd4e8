# SPDX-License-Identifier: Apache-2.0
"""fast_templates: what stock Heat gives, for less work."""

import pytest

from heat_fixes.probes import Sandbox
from heat_fixes.probes import templates as t
from heat_fixes.probes.sandbox import CloudRefused


def ports(network):
    return {f"port{i}": t.neutron("Port", network=network, name=str(i)) for i in range(10)}


@pytest.mark.fixes
def test_a_network_is_looked_up_once_for_all_its_ports(cloud, sandbox):
    name = Sandbox.unique("network")
    sandbox.create(t.hot(**t.private_network(name=name)))
    sandbox.preview(t.hot(**ports(name)))
    assert len([path for _, path, *_ in cloud.calls("neutron") if f"name={name}" in path]) == 1


def test_a_network_that_is_gone_is_missed_at_the_next_request(sandbox):
    name = Sandbox.unique("network")
    owner = sandbox.create(t.hot(**t.private_network(name=name)))
    sandbox.preview(t.hot(**ports(name)))
    owner.delete()
    with pytest.raises(CloudRefused, match="Unable to find network"):
        sandbox.preview(t.hot(**ports(name)))


def test_a_preview_is_stock_heats(sandbox, stock):
    def preview(side):
        template = t.hot(**t.private_network(), **ports(t.ref("net")))
        template["resources"]["address"] = t.resource("OS::Heat::Value", value={"get_attr": ["port3", "fixed_ips"]})
        rows = side.preview(template)
        return {row["resource_name"]: (row["properties"], row["attributes"], set(row["required_by"])) for row in rows}

    assert preview(sandbox) == preview(stock)
