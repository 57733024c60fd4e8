# SPDX-License-Identifier: Apache-2.0
"""exact_groups."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.heat import with_package
from tests.functional import support as s


def group(count, *removed, mode="update", **others):
    definition = t.group("OS::Heat::RandomString")
    definition["properties"].update(removal_policies=[{"resource_list": removed}], removal_policies_mode=mode)
    outputs = {"members": {"value": {"get_attr": ["group", "refs_map"]}}}
    return {**t.hot(parameters={"count": count}, group=definition, **others), "outputs": outputs}


def members(stack):
    return stack.outputs()["members"]


def scaling(size, **others):
    template = s.scaling_template(size, "OS::Heat::RandomString")
    template["resources"]["group"]["properties"]["min_size"] = 0
    template["resources"].update(others)
    return template


def size(stack):
    return len(stack.nested("group").resources())


@pytest.mark.fixes("members(stack")
@pytest.mark.parametrize("first_mode", ["update", "append"])
def test_ids_are_added_to_the_list_and_taken_off_it(sandbox, first_mode):
    stack = sandbox.create(group(4))
    ids = members(stack)
    stack.update(group(3, ids["0"], mode=first_mode))
    assert members(stack.update(group(2, ids["0"], ids["1"]))) == {name: ids[name] for name in "23"}
    assert not {"added", "deleted"} & set(s.listed(stack.dry_run(nested=True)).values())
    grown = members(stack.update(group(3, ids["1"])))
    assert sorted(grown) == ["0", "2", "3"] and grown["3"] == ids["3"]


def test_a_member_that_stock_heat_has_removed_stays_out(stock, sandbox):
    stack = stock.create(group(3))
    ids = members(stack)
    stack.update(group(2, ids.pop("0")))
    assert members(s.through(sandbox, stack).update()) == ids


@pytest.mark.fixes("size(stack")
def test_a_scaling_group_goes_to_zero(sandbox):
    stack = sandbox.create(scaling(2))
    assert size(stack.update(scaling(0))) == 0


@pytest.mark.needs("true_dry_run")
def test_a_dry_run_knows_that(sandbox):
    stack = sandbox.create(scaling(2))
    assert len(stack.dry_run(scaling(0), nested=True)["deleted"]) == 2


@pytest.mark.fixes("size(stack")
def test_a_rollback_goes_to_zero(sandbox):
    stack = sandbox.create(scaling(0))
    s.roll_back(stack, scaling(2, failure=s.failure("group")))
    assert size(stack) == 0


def test_an_unchanged_update_leaves_what_a_signal_has_added(sandbox):
    stack = sandbox.create(scaling(0))
    s.scale_up(stack)
    assert size(stack.update()) == 1


@pytest.mark.fixes("shown(")
def test_each_kind_of_group_shows_its_members(sandbox):
    def shown(name):
        return sandbox.heat("GET", f"{stack.path}/resources/{name}")["resource"]["attributes"]

    template = group(2, chain=t.resource("OS::Heat::ResourceChain", resources=["OS::Heat::RandomString"]))
    template["resources"]["scaling"] = scaling(2)["resources"]["group"]
    stack = sandbox.create(template)
    assert shown("group")["refs_map"] == members(stack) and shown("group")["refs"] == list(members(stack).values())
    assert len(shown("chain")["refs"]) == 1
    assert shown("scaling")["current_size"] == len(shown("scaling")["refs"]) == 2


def test_a_dry_run_does_not_read_the_members(sandbox):
    (listed,) = sandbox.create(group(2)).dry_run()["updated"]
    assert listed["attributes"]["refs"] is None


@pytest.mark.needs("true_dry_run")
def test_nor_does_it_without_true_dry_run(own_heat):
    _, sandbox = own_heat(with_package(true_dry_run=False))
    test_a_dry_run_does_not_read_the_members(sandbox)


@pytest.mark.regression("1.2.0")
@pytest.mark.parametrize("way_back", ["rollback", "update"])
def test_going_back_to_zero_leaves_what_a_signal_had_added(sandbox, way_back):
    stack = sandbox.create(scaling(0))
    s.scale_up(stack)
    s.scale_up(stack)
    before = stack.nested("group").ids()
    (s.roll_back if way_back == "rollback" else s.fail_update)(stack, scaling(2, failure=s.failure("group")))
    assert stack.update(scaling(0)).nested("group").ids() == before
    assert size(stack.update(scaling(2)).update(scaling(0))) == 0
