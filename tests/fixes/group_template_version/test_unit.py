# SPDX-License-Identifier: Apache-2.0
"""Whatever the data and the version, a member gets stock Heat's values or stock Heat's error."""

import random

import pytest

from heat_fixes.probes import templates as t

ARGUMENTS = [
    "eth0",
    ["a", ["a"]],
    ["-", ["a", "b"]],
    ["sha1", "x"],
    [{"a": 1}, {"b": 2}],
    {"expression": "1", "data": {}},
]


@pytest.fixture(scope="module")
def versions(registry):
    from heat.engine import template

    manager = template._get_template_extension_manager()
    return {each.name.partition(".")[2]: each.plugin for each in manager if each.name.startswith("heat_template")}


def data(chance, function):
    """Return data with a map that looks like a call, at some depth."""
    value = {function: chance.choice(ARGUMENTS)}
    for _ in range(chance.randint(0, 2)):
        value = chance.choice([[value, 1], {"key": value}, {"a": value, "b": 2}])
    return value


def groups():
    member = {"type": "OS::Heat::Value", "properties": {"value": t.param("data")}}
    return {
        "group": t.resource("OS::Heat::ResourceGroup", resource_def=member),
        "scaling": t.resource("OS::Heat::AutoScalingGroup", resource=member, min_size=1, max_size=1),
        # Its members' names are the keys of a map in the nested stack's outputs.
        "deployments": t.resource("OS::Heat::SoftwareDeploymentGroup", config="c", servers=t.param("servers")),
    }


def meaning(group, nested):
    """Return all that the nested stack would make of a template."""
    from heat.engine import function, stk_defn

    try:
        definition = stk_defn.StackDefinition(group.context, nested, group.stack.identifier(), {})
        members = [
            definition.resource_definition(name).freeze().render_hot() for name in definition.enabled_rsrc_names()
        ]
        return members, {key: function.resolve(out._value) for key, out in nested.outputs(definition).items()}
    except Exception as error:
        return type(error), str(error)


@pytest.mark.slow
def test_every_function_name_under_every_version(parse, versions):
    from heat.engine import environment

    chance, labels = random.Random(3), set()
    functions = sorted({name for cls in versions.values() for name in [*cls.functions, *cls.condition_functions]})
    assert len(functions) > 30 and len(versions) > 12
    for version in sorted(versions):
        for function in [*functions, "harmless"]:
            parameters = {"data": {"x": data(chance, function), "y": 0}, "servers": {function: "id"}}
            stack = parse(t.hot(version, parameters, **groups()))
            for group in stack.values():
                source, env = group.child_template(), environment.Environment()
                ours = group._parse_child_template(source, env)
                stock = group.stock_class._parse_child_template(group, source, env)
                assert meaning(group, ours) == meaning(group, stock), (version, function, group.name)
                assert ours.version[1] in ([version] if function == "harmless" else [version, "2015-04-30"])
                labels.add((version, function, ours.version[1]))
    assert {("wallaby", "if", "2015-04-30"), ("wallaby", "get_file", "wallaby")} <= labels


def test_the_legacy_engine_keeps_the_stock_label(parse):
    stack = parse(t.hot("wallaby", {"data": "x", "servers": {}}, **groups()), convergence=False)
    assert stack["group"]._parse_child_template(stack["group"].child_template(), None).version[1] == "2015-04-30"
