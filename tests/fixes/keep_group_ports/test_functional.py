# SPDX-License-Identifier: Apache-2.0
"""keep_group_ports: unchanged, healthy ports survive every update of a group."""

import time

import pytest

from heat_fixes.probes import expect, templates as t
from heat_fixes.probes.wiring import addresses
from tests.functional import support as s


def survive(before, after):
    return before and before.items() <= after.items()


@pytest.mark.fixes("Cannot update the fixed_ips")
@pytest.mark.quick
def test_the_report(cloud, heat, sandbox, networks):
    stack = s.create_group(sandbox, 3, s.member(networks))
    before, calls = addresses(stack), len(cloud.calls("neutron"))

    after = addresses(stack.update(parameters={"count": 4}))

    assert len(after) == 4 and survive(before, after)
    assert all(port["device_id"] and port["floating_ips"] for port in after.values())
    writes = [path for method, path, *_ in cloud.calls("neutron")[calls:] if method != "GET"]
    assert writes and not [path for path in writes for port in before.values() if port["id"] in path]
    top = f"keep_group_ports: project {sandbox.access.project_id}, top stack [{stack.show()['id']}]"
    # A resize may leave the members out. An identical update comes to each port.
    earlier = len(s.logged(heat, stack, top))
    assert addresses(stack.update()) == after and len(s.logged(heat, stack, top)) == earlier + 4
    assert all(s.logged(heat, stack, f"resource port [{port['id']}]: is kept") for port in before.values())


@pytest.mark.fixes("Cannot update the fixed_ips")
@pytest.mark.quick
def test_a_stack_that_the_bug_has_hit_recovers(stock, sandbox, networks):
    broken = s.create_group(stock, 2, s.member(networks))
    before = addresses(broken)
    failure = broken.start_update(parameters={"count": 3}).settle()
    assert "Cannot update the fixed_ips" in failure["stack_status_reason"]
    s.eventually(lambda: not any(r["resource_status"].endswith("IN_PROGRESS") for r in broken.resources().values()))

    stack = s.through(sandbox, broken).update(parameters={"count": 3})

    assert survive(before, addresses(stack))
    s.assert_wired(stack, "group/0/")
    s.assert_wired(stack, "group/2/")


@pytest.mark.fixes('survive(before, addresses(stack.update(parameters={"count": 3})))')
def test_port_as_the_member_of_an_aliased_group_up_and_down(sandbox, networks):
    group = t.group(s.PORT, network=networks["network"], replacement_policy="REPLACE_ALWAYS")
    group["type"] = "My::Group"
    aliases = {"resource_registry": {"My::Group": "OS::Heat::ResourceGroup"}}
    stack = sandbox.create(t.hot(parameters={"count": 2}, group=group), environment=aliases)
    before = addresses(stack)
    assert survive(before, addresses(stack.update(parameters={"count": 3})))
    assert addresses(stack.update(parameters={"count": 1})) == {"group/0": before["group/0"]}


@pytest.mark.fixes("Cannot update the fixed_ips")
def test_port_two_stacks_down_with_its_server_in_another(sandbox, networks):
    inner = {**t.hot(**s.member(networks, with_server=False)), "outputs": {"OS::stack_id": {"value": t.ref("port")}}}
    outer = t.hot(port=t.resource("inner.yaml"), server=s.server())
    stack = sandbox.create(s.group_template(1), files=t.files(member=outer, inner=inner))
    before = addresses(stack)
    assert survive(before, addresses(stack.update(parameters={"count": 2})))

    old = before["group/0/port/port"]
    sandbox.nova("DELETE", f"/servers/{old['device_id']}/os-interface/{old['id']}")
    s.eventually(lambda: not s.show_port(sandbox, old["id"])["device_id"])
    ids = stack.update().ids()
    assert s.attached_ports(sandbox, old["device_id"]) == {ids["group/0/port/port"]}


@pytest.mark.fixes("Cannot update the fixed_ips")
def test_batch_create(sandbox, networks):
    template = s.group_template(3)
    template["resources"]["group"]["update_policy"] = {"batch_create": {"max_batch_size": 1}}
    stack = sandbox.create(template, files=s.member_file(s.member(networks, with_server=False)))
    assert {row["resource_status"] for row in stack.resources(s.PORT).values()} == {"CREATE_COMPLETE"}
    assert [len(port["floating_ips"]) for port in addresses(stack).values()] == [1, 1, 1]


@pytest.mark.fixes("Cannot update the fixed_ips")
def test_scaling_by_signal_and_by_update(sandbox, networks):
    stack = sandbox.create(s.scaling_template(2), files=s.member_file(s.member(networks, with_server=False)))
    before = addresses(stack)
    s.scale_up(stack)
    grown = addresses(stack)
    assert len(grown) == 3 and survive(before, grown)
    shrunk = addresses(stack.update(parameters={"count": 1}))
    assert len(shrunk) == 1 and survive(shrunk, grown)


@pytest.mark.fixes("Cannot update the fixed_ips")
def test_rollback_of_a_failed_resize(sandbox, networks):
    stack = s.create_group(sandbox, 2, s.member(networks, with_server=False))
    before = addresses(stack)
    doomed = s.group_template(3, failure=t.resource("OS::Heat::TestResource", "group", fail=True))
    s.roll_back(stack, doomed)
    assert addresses(stack) == before


@pytest.mark.fixes("Cannot update the fixed_ips")
@pytest.mark.convergence
def test_overlapping_resizes(sandbox, networks):
    stack = s.create_group(sandbox, 2, {**s.member(networks, with_server=False), "slow": t.delay(6)})
    before, group = addresses(stack), stack.nested("group")
    stack.start_update(parameters={"count": 3})
    s.eventually(lambda: "2" in group.template()["resources"])
    # The second cancels the first. As on stock Heat, it may report that as its own failure.
    if stack.start_update(parameters={"count": 4}).settle()["stack_status"] != "UPDATE_COMPLETE":
        reason = stack.show()["stack_status_reason"]
        expect("cancelled" in reason, reason)
        s.wait_for_workers(stack)
        stack.update()
    after = addresses(stack)
    assert len(after) == 4 and survive(before, after)


@pytest.mark.fixes('survive(before, addresses(stack.update(parameters={"count": 2})))')
def test_ports_that_need_no_address(sandbox):
    ports = t.group(s.PORT, network=t.ref("net"), replacement_policy="REPLACE_ALWAYS")
    stack = sandbox.create(t.hot(parameters={"count": 1}, net=t.neutron("Net"), group=ports))
    before = addresses(stack)
    assert survive(before, addresses(stack.update(parameters={"count": 2})))


def test_outside_a_group_the_policy_still_replaces(sandbox, networks):
    resources = s.member(networks, with_server=False, floating=False)
    stack = sandbox.create(t.hot(nested=t.resource("member.yaml"), **resources), files=s.member_file(resources))
    before = stack.ids(s.PORT)
    after = stack.update().ids(s.PORT)
    assert len(after) == 2 and not set(before.values()) & set(after.values())


@pytest.mark.fixes("IP updates for port")
def test_a_port_that_a_router_holds(sandbox, networks):
    resources = s.member(networks, with_server=False, floating=False)
    resources["router"] = t.neutron("Router")
    resources["interface"] = t.neutron("RouterInterface", router=t.ref("router"), port=t.ref("port"))
    stack = s.create_group(sandbox, 1, resources)
    before = addresses(stack)
    assert addresses(stack.update()) == before


def test_a_rolling_update_with_a_spare_member_ends_with_the_new_definition(sandbox, networks):
    """Stock Heat replaces the old port beside the spare one, and then keeps whichever seems newer."""

    def template(name):
        port = {"name": name, "network": networks["network"], "replacement_policy": "REPLACE_ALWAYS"}
        scaling = s.scaling_template(1, s.PORT, **port)
        scaling["resources"]["group"]["properties"]["rolling_updates"] = {"min_in_service": 1}
        return scaling

    stack = sandbox.create(template("old"))
    time.sleep(1)  # Heat tells its members' ages in whole seconds
    ports = stack.update(template("new")).ids(s.PORT).values()
    assert [s.show_port(sandbox, each)["name"] for each in ports] == ["new"]


@pytest.mark.parametrize(
    "way",
    [
        pytest.param("trunk", marks=[pytest.mark.quick, pytest.mark.regression("1.2.0")]),
        pytest.param("nested trunk", marks=pytest.mark.regression("1.2.0")),
        "value",
    ],
)
def test_growing_keeps_a_port_that_reaches_its_server_by_way_of_another_resource(sandbox, networks, way):
    def users(port):
        carrier = t.resource("OS::Heat::Value", value=port) if way == "value" else t.neutron("Trunk", port=port)
        given = {"get_attr": ["carrier", "value" if way == "value" else "port_id"]}
        return {"carrier": carrier, "server": s.server(networks=[{"port": given}])}

    beside = {"host": t.resource("host.yaml", port=t.ref("port"))} if "nested" in way else users(t.ref("port"))
    member = t.hot(**s.member(networks, with_server=False, floating=False), **beside)
    files = t.files(member=member, host=t.hot(parameters={"port": ""}, **users(t.param("port"))))
    stack = sandbox.create(s.group_template(1), files=files)
    before = addresses(stack)
    assert survive(before, addresses(stack.update(parameters={"count": 2})))
