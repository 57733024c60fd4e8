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


def roll_back_a_drop(sandbox, files=None, **resources):
    stack = sandbox.create(
        t.hot(switch=SWITCH, secret=t.resource("OS::Heat::RandomString"), **resources), files=files or {}
    )
    before = stack.ids()
    after = drop_all_and_roll_back(stack).ids()
    assert after["secret"]
    return stack, before, after


@pytest.mark.regression("1.2.0")
@pytest.mark.cinder
@pytest.mark.parametrize("is_nested", [False, True])
def test_no_empty_volume_takes_the_place_of_one_that_was_deleted(sandbox, is_nested):
    disk = t.resource("disk.yaml") if is_nested else t.volume()
    reader = t.resource("OS::Heat::Value", value=t.ref("disk"))
    stack, _, after = roll_back_a_drop(sandbox, t.files(disk=t.hot(volume=t.volume())), disk=disk, reader=reader)
    assert not after["disk"] and "could not restore disk, reader" in stack.show()["stack_status_reason"]
    assert [each for each in s.events(stack) if each.startswith("disk") and "would lack its data" in each]
    s.mark_unhealthy(stack, "disk")
    assert all(stack.update(stack.template(), disable_rollback=True).ids().values())


@pytest.mark.regression("1.2.0")
def test_what_is_retained_is_not_made_again(sandbox):
    stack, before, after = roll_back_a_drop(sandbox, net={**t.neutron("Net"), "deletion_policy": "Retain"})
    for network_id in filter(None, {before["net"], after["net"]}):
        sandbox.neutron("DELETE", f"/networks/{network_id}")
    assert not after["net"] and not stack.update(stack.template()).ids()["net"]


@pytest.mark.regression("1.2.0")
def test_a_port_that_was_opened_behind_a_wait_condition_is_closed(sandbox):
    def firewall(port, *depends_on):
        return t.neutron(
            "SecurityGroup",
            list(depends_on),
            rules=[{"protocol": "tcp", "port_range_min": port, "port_range_max": port}],
        )

    handle = t.resource("OS::Heat::WaitConditionHandle")
    condition = t.resource("OS::Heat::WaitCondition", handle=t.ref("handle"), timeout=20)
    stack = sandbox.start(t.hot(handle=handle, condition=condition, firewall=firewall(22, "condition"), switch=SWITCH))
    s.eventually(lambda: stack.resources().get("condition", {}).get("resource_status") == "CREATE_IN_PROGRESS")
    sandbox.heat("POST", stack.path + "/resources/handle/signal", {"status": "SUCCESS"})
    group_id = stack.expect("CREATE_COMPLETE").ids()["firewall"]
    later = t.resource("OS::Heat::TestResource", "firewall", action_wait_secs={"create": 8})
    s.try_to_roll_back(stack, t.hot(firewall=firewall(23), later=later, failure=s.failure("later"), switch=SWITCH))
    rules = sandbox.neutron("GET", "/security-group-rules", security_group_id=group_id, direction="ingress")
    assert [each["port_range_min"] for each in rules["security_group_rules"]] == [22]
    assert "could not restore condition" in stack.expect("ROLLBACK_COMPLETE").show()["stack_status_reason"]


@pytest.mark.regression("1.2.0")
def test_what_the_cloud_refuses_does_not_stop_the_rest(cloud, sandbox):
    stack = sandbox.create(
        t.hot(switch=SWITCH, net=t.neutron("Net"), later=t.resource("OS::Heat::RandomString", "net"))
    )
    with faults.failing(cloud, "^neutron POST .*/networks", sandbox=sandbox):
        after = drop_all_and_roll_back(stack).ids()
    assert after["later"] and "could not restore net" in stack.show()["stack_status_reason"]
    assert stack.update(stack.template()).ids()["net"]


def roll_back_past_a_marked_server(sandbox, server, **others):
    """The update fails before it gets to the server, so it is the rollback that replaces that."""

    def template(fail):
        return t.hot(
            first=t.resource("OS::Heat::TestResource", fail=fail), server={**server, "depends_on": "first"}, **others
        )

    stack = sandbox.create(template(False))
    old = stack.ids()["server"]
    s.mark_unhealthy(stack, "server")
    s.roll_back(stack, template(True))
    assert stack.ids()["server"] != old
    return stack, old


@pytest.mark.fixes("s.exists(sandbox, old)")
def test_a_server_that_the_rollback_has_replaced_is_deleted(sandbox, networks):
    port = t.neutron("Port", network=networks["network"])
    stack, old = roll_back_past_a_marked_server(sandbox, s.server(), port=port)
    ids = stack.ids()
    assert not s.exists(sandbox, old) and s.attached_ports(sandbox, ids["server"]) == {ids["port"]}
    assert stack.update().ids() == ids


@pytest.mark.parametrize("cause", ["Retain", "a deployment"])
def test_a_replaced_server_stays(sandbox, cause):
    server, others = s.bare_server(user_data_format="SOFTWARE_CONFIG", software_config_transport="POLL_SERVER_HEAT"), {}
    if cause == "Retain":
        server["deletion_policy"] = "Retain"
    else:  # no guest answers it
        settings = {"actions": ["DELETE"], "signal_transport": "HEAT_SIGNAL"}
        others["deployment"] = t.resource("OS::Heat::SoftwareDeployment", server=t.ref("server"), **settings)
    stack, old = roll_back_past_a_marked_server(sandbox, server, **others)
    is_there = s.exists(sandbox, old)
    for each in (old, stack.ids()["server"]):
        sandbox.nova("DELETE", f"/servers/{each}")
    assert is_there


def test_the_rollback_completes_although_the_replaced_server_cannot_be_deleted(cloud, sandbox):
    with faults.failing(cloud, "^nova DELETE .*/servers/", sandbox=sandbox):
        stack, old = roll_back_past_a_marked_server(sandbox, s.bare_server())
    new = stack.ids()["server"]
    assert s.exists(sandbox, old) and stack.update().ids()["server"] == new and not s.exists(sandbox, old)
