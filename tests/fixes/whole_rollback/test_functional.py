# SPDX-License-Identifier: Apache-2.0
"""whole_rollback: what a failed update had already deleted is there again after its rollback."""

import pytest

from heat_fixes.fixes.engine.whole_rollback.probe import SWITCH, drop_all_and_roll_back
from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

pytestmark = pytest.mark.convergence
FILES = t.files(member=t.hot(secret=t.resource("OS::Heat::RandomString")))


def template(networks):
    port = t.neutron("Port", network=networks["network"])
    reader = t.resource("OS::Heat::Value", value={"get_attr": ["port", "mac_address"]})
    outputs = {"mac": {"value": {"get_attr": ["reader", "value"]}}}
    return {**t.hot(switch=SWITCH, port=port, reader=reader, nested=t.resource("member.yaml")), "outputs": outputs}


def assert_whole(stack):
    ids = stack.ids()
    assert ids["port"] and ids.get("nested/secret")
    assert stack.outputs() == {"mac": s.show_port(stack.sandbox, ids["port"])["mac_address"]}


@pytest.mark.fixes('ids["port"] and')
def test_a_port_its_reader_and_a_nested_stack_come_back(sandbox, networks):
    assert_whole(drop_all_and_roll_back(sandbox.create(template(networks), files=FILES)))


@pytest.mark.fixes("all(repaired.values())")
def test_the_next_update_repairs_what_stock_heat_has_rolled_back(stock, sandbox, networks):
    stack = s.through(sandbox, drop_all_and_roll_back(stock.create(template(networks), files=FILES)))
    assert not stack.ids()["port"]
    repaired = stack.update(template(networks), files=FILES).ids()
    assert all(repaired.values())
    assert_whole(stack)
    assert stack.update().ids() == repaired


@pytest.mark.fixes("stack.ids() == ids")
@pytest.mark.parametrize("by_rollback", [False, True])
def test_a_resource_whose_deletion_has_failed_stays_in_the_stack(cloud, sandbox, by_rollback):
    network = t.hot(**t.private_network())
    stack = sandbox.create(network)
    ids = stack.ids()
    with faults.failing(cloud, f"neutron DELETE .*/subnets/{ids['subnet']}"):
        (s.roll_back if by_rollback else s.fail_update)(stack, t.hot())
    if not by_rollback:
        stack.update(network)
    s.eventually(lambda: "DELETE_COMPLETE" not in [row["resource_status"] for row in stack.resources().values()])
    assert stack.ids() == ids
    assert stack.update(network).ids() == ids
