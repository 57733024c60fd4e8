# SPDX-License-Identifier: Apache-2.0
"""No edge of ours outlives its traversal, so none can wedge a stack."""

import json

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.heat import running_commit
from tests.functional import support as s
from tests.functional.fixtures import sandbox_on

pytestmark = pytest.mark.convergence
FIRST_RELEASE = "b18d308"


@pytest.fixture(scope="module")
def first_release(cloud):
    with running_commit(cloud, FIRST_RELEASE) as heat:
        yield heat


def template(subnet_waits=False, cidr="10.0.0.0/24", fail=False, **subnet):
    """The group gets an edge to the subnet, unless the subnet waits for the group."""
    return t.hot(
        parameters={"count": 1},
        net=t.neutron("Net"),
        group=t.group("OS::Heat::Value", value=t.ref("net")),
        subnet=t.neutron("Subnet", ["group"] * subnet_waits, network=t.ref("net"), cidr=cidr, **subnet),
        last=t.resource("OS::Heat::TestResource", ["group", "subnet"], fail=fail),
    )


def stored_edges(heat, stack):
    rows = s.in_database(heat, "SELECT id, name, requires FROM resource WHERE stack_id = :id", id=stack.show()["id"])
    names = {row.id: row.name for row in rows}
    return {(row.name, names[each]) for row in rows for each in json.loads(row.requires) if each in names}


def fail_twice(sandbox):
    stack = sandbox.create(template(subnet_waits=True))
    for _ in range(2):
        assert stack.start_update(template(cidr="10.0.1.0/24", fail=True)).settle()["stack_status"] == "UPDATE_FAILED"
    return stack


def test_an_edge_is_turned_round_while_its_target_is_replaced_and_the_update_fails(sandbox):
    fail_twice(sandbox).update(template(cidr="10.0.1.0/24")).delete()


@pytest.mark.quick
def test_the_rows_have_stock_heats_edges_so_one_can_be_turned_round_after_removal(heat, sandbox, stock):
    ours, theirs = sandbox.create(template()), stock.create(template())
    for stack in (ours, theirs):
        s.mark_unhealthy(stack, "group")
    assert stored_edges(heat, ours) == stored_edges(heat, theirs)
    assert stored_edges(heat, ours.update()) == stored_edges(heat, theirs.update())

    s.through(stock, ours).update(template(subnet_waits=True, name="touched")).update().delete()


@pytest.mark.parametrize("way_out", ["update", "delete"])
def test_a_stack_that_the_first_release_has_wedged(first_release, sandbox, way_out):
    with sandbox_on(first_release) as old:
        stack = fail_twice(old)
        assert "Circular Dependency" in stack.start_update(template(cidr="10.0.1.0/24")).settle()["stack_status_reason"]
        stack = s.through(sandbox, stack)
        if way_out == "update":
            stack.update(template(cidr="10.0.1.0/24"))
        stack.delete()


@pytest.mark.parametrize("turned", [False, True])
def test_an_update_forgets_the_edges_that_the_first_release_stored(first_release, heat, sandbox, stock, turned):
    with sandbox_on(first_release) as old:
        stack = old.create(template())
        ids = stack.ids()
        assert ("group", "subnet") in stored_edges(heat, stack)

        assert s.through(sandbox, stack).update(template(subnet_waits=turned)).ids() == ids

        assert ("group", "subnet") not in stored_edges(heat, stack)
        s.through(stock, stack).update(template(subnet_waits=True, name="touched")).update().delete()


def test_a_second_subnet_waits_for_a_guest_of_the_group_in_a_nested_stack(sandbox):
    condition = t.resource("OS::Heat::WaitCondition", handle=t.ref("handle"), timeout=200)
    waiting = t.hot(handle=t.resource("OS::Heat::WaitConditionHandle"), condition=condition)
    resources = {**t.private_network(), "group": t.group(s.PORT, network=t.ref("net")), "wait": t.resource("wait.yaml")}
    resources["second"] = t.neutron("Subnet", "wait", network=t.ref("net"), cidr="10.7.0.0/24")
    stack = sandbox.start(t.hot(parameters={"count": 1}, **resources), files=t.files(wait=waiting))

    def states():
        return {path: row["resource_status"] for path, row in stack.resources().items()}

    s.eventually(lambda: {"group": "CREATE_COMPLETE", "wait/handle": "CREATE_COMPLETE"}.items() <= states().items())
    sandbox.heat("POST", stack.nested("wait").path + "/resources/handle/signal")  # as the guest would
    stack.expect("CREATE_COMPLETE")


def test_converge_reaches_a_resource_whose_only_edges_are_ours(sandbox):
    name = sandbox.unique("net")
    stack = sandbox.create(t.hot(port=t.neutron("Port", network=name, name="right"), **t.private_network(name=name)))
    port_id = stack.ids()["port"]
    sandbox.neutron("PUT", f"/ports/{port_id}", {"port": {"name": "wrong"}})
    assert s.listed(stack.dry_run(converge=True))["port"] == "updated"
    stack.update(converge=True)
    assert s.show_port(sandbox, port_id)["name"] == "right"
