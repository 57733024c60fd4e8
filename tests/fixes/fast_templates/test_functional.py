# SPDX-License-Identifier: Apache-2.0
"""fast_templates: what stock Heat gives, for less work."""

import pytest

from heat_fixes.probes import Sandbox, templates as t
from heat_fixes.probes.sandbox import CloudRefused
from tests.cloud.heat import plugin_dir, running_heat
from tests.cloud.processes import SITE
from tests.functional import support as s

VALUE, LIMIT = "OS::Heat::Value", "Maximum number of threads reached"


def ports(network):
    return {f"port{i}": t.neutron("Port", network=network, name=str(i)) for i in range(10)}


@pytest.mark.fixes('len([path for _, path, *_ in cloud.calls("neutron") if f"name={name}" in path])')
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


@pytest.mark.fixes("500 Internal Server Error")
def test_a_stack_outlives_more_events_than_it_may_have_threads(request, cloud):
    directories = [str(SITE.with_name("plugins")), *([] if request.config.getoption("--stock") else [plugin_dir()])]
    with running_heat(cloud, {"DEFAULT": {"plugin_dirs": ",".join(directories)}}, THREAD_LIMIT="20") as heat:
        stack = heat.sandbox().create(t.hot(parameters={"text": "0"}, value=t.resource(VALUE, value=t.param("text"))))
        for number in range(1, 8):
            stack.start_update(parameters={"text": str(number)})
            # Stock Heat leaves the stack in progress for good.
            s.eventually(lambda: LIMIT in heat.log() or stack.show()["stack_status"] == "UPDATE_COMPLETE")
            assert LIMIT not in heat.log()
