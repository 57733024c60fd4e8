# SPDX-License-Identifier: Apache-2.0
"""group_template_version: the label follows the parent, and members get stock's values."""

import pytest

from heat_fixes.probes import templates as t
from heat_fixes.probes.sandbox import CloudRefused
from tests.functional import support as s

STOCK_LABEL, VALUE = "2015-04-30", "OS::Heat::Value"


def label(stack, path="group"):
    return stack.nested(path).template()["heat_template_version"]


def values(stack):
    group = stack.nested("group")
    return [stack.sandbox.heat("GET", f"{group.path}/resources/0")["resource"]["attributes"]["value"]]


def holding(data):
    return t.hot("2021-04-16", {"count": 1, "data": data}, group=t.group(VALUE, value=t.param("data")))


@pytest.mark.fixes("{name: label(stack, name) for name in groups}")
@pytest.mark.convergence
@pytest.mark.parametrize("version", ["2013-05-23", "rocky", "wallaby"])
def test_every_kind_of_group(sandbox, version):
    member = {"type": VALUE, "properties": {"value": "x"}}
    deployment = {"config": t.ref("config"), "servers": {"one": "id"}, "signal_transport": "NO_SIGNAL"}
    groups = {
        "group": t.resource("OS::Heat::ResourceGroup", resource_def=member),
        "scaling": t.resource("OS::Heat::AutoScalingGroup", resource=member, min_size=1, max_size=1),
        "chain": t.resource("OS::Heat::ResourceChain", resources=[VALUE], resource_properties={"value": "x"}),
        "software": t.resource("OS::Heat::SoftwareDeploymentGroup", **deployment),
        "structured": t.resource("OS::Heat::StructuredDeploymentGroup", **deployment),
    }
    template = t.hot(version, config=t.resource("OS::Heat::StructuredConfig", config={"a": "b"}), **groups)
    template["outputs"] = {"values": {"value": {"get_attr": ["group", "value"]}}}
    stack = sandbox.create(template)
    assert {name: label(stack, name) for name in groups} == dict.fromkeys(groups, version)
    assert stack.outputs() == {"values": ["x"]}


@pytest.mark.convergence
@pytest.mark.quick
def test_data_that_looks_like_a_function_arrives_unchanged(sandbox):
    stack = sandbox.create(holding({"if": "eth0"}))
    assert (label(stack), values(stack)) == (STOCK_LABEL, [{"if": "eth0"}])
    for data in ({"plain": 1}, {"contains": ["a", ["a"]]}, {"yaql": {"expression": "1 + 1", "data": {}}}):
        assert values(stack.update(parameters={"data": data})) == [data]


def test_stock_heats_own_evaluation_and_errors_stay(sandbox, stock):
    assert values(sandbox.create(holding({"list_join": ["-", ["a", "b"]]}))) == ["a-b"]
    messages = []
    for side in (sandbox, stock):
        with pytest.raises(CloudRefused) as caught:
            side.start(holding({"Ref": "x"}))
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_cloudformation_parent_keeps_the_stock_label(sandbox):
    group = {"Type": "OS::Heat::ResourceGroup", "Properties": {"resource_def": {"type": "OS::Heat::None"}}}
    assert (
        label(sandbox.create({"HeatTemplateFormatVersion": "2012-12-12", "Resources": {"group": group}})) == STOCK_LABEL
    )


@pytest.mark.fixes("(installed.update().ids(), label(installed))")
@pytest.mark.convergence
def test_installing_and_removing_replaces_no_member(sandbox, stock):
    group = t.group("OS::Heat::RandomString")
    group["update_policy"] = {"rolling_update": {"max_batch_size": 1}}
    on_stock = stock.create(t.hot(parameters={"count": 2}, group=group))
    ids, installed = on_stock.ids(), s.through(sandbox, on_stock)
    assert (installed.update().ids(), label(installed)) == (ids, "2018-08-31")
    assert (on_stock.update().ids(), label(on_stock)) == (ids, STOCK_LABEL)


def test_moving_from_a_deprecated_type_to_its_successor_replaces_nothing(sandbox):
    def template(type_name):
        group = t.resource(type_name, config=t.ref("config"), servers={"one": "id"}, signal_transport="NO_SIGNAL")
        return t.hot(config=t.resource("OS::Heat::SoftwareConfig"), group=group)

    stack = sandbox.create(template("OS::Heat::SoftwareDeployments"))
    ids = stack.ids()
    assert stack.update(template("OS::Heat::SoftwareDeploymentGroup")).ids() == ids
