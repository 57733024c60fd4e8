# SPDX-License-Identifier: Apache-2.0
"""fast_templates: resources that have the same nested template read it once, and each gets what stock Heat gives it."""

import pytest

from heat_fixes.probes import templates as t
from tests.fixes.fast_templates.test_unit import calls_of, outcome, switched_off

MEMBER = """
heat_template_version: 2018-08-31
parameters:
  size: &size {type: number, default: 1, constraints: [{range: {max: 5}}]}
  other_size: *size
  labels: {type: json, default: {1: one}}
outputs:
  size: {value: {get_param: size}}
"""
FILES = {
    "member.yaml": MEMBER,
    "other.yaml": MEMBER.replace("labels", "tags"),
    "broken.yaml": "{",
    "unknown_version.yaml": "heat_template_version: 1999-01-01",
}
ALIASES = {"My::Member": "member.yaml", "resources": {"r2": {"My::Member": "other.yaml"}}}


def of_types(*types, **properties):
    return t.hot(**{f"r{number}": t.resource(each, **properties) for number, each in enumerate(types)})


def described(resource):
    schema = {name: dict(each) for name, each in resource.properties_schema.items()}
    return schema, set(resource.attributes), outcome(resource.child_template), repr(resource.validation_exception)


@pytest.mark.parametrize("defaults", [{}, {"size": 3, "labels": {"from": "the environment"}}])
@pytest.mark.parametrize(
    "source",
    [
        of_types("member.yaml", "My::Member", "My::Member", "other.yaml", "member.yaml"),
        of_types("member.yaml", "member.yaml", size=9),
        of_types("broken.yaml", "broken.yaml"),
        of_types("missing.yaml", "missing.yaml"),
        of_types("unknown_version.yaml", "unknown_version.yaml"),
    ],
)
def test_each_resource_is_as_on_stock_heat(parse, source, defaults):
    def answers():
        stack = parse(source, {"resource_registry": ALIASES, "parameter_defaults": defaults}, dict(FILES))
        resources = outcome(lambda: {name: described(each) for name, each in stack.items()})
        return resources, outcome(stack.validate), stack.env.user_env_as_dict()

    with switched_off():
        expected = answers()
    assert answers() == expected


def test_a_template_is_read_once_for_all_its_resources(parse):
    stack = parse(of_types(*["member.yaml", "other.yaml"] * 10), files=FILES)
    path = "heat.engine.hot.template:HOTemplate20130523.param_schemata"
    first = parse(of_types("member.yaml", "other.yaml"), files=FILES)
    assert calls_of(path, lambda: stack.resources) == calls_of(path, lambda: first.resources) > 0


def test_an_edit_of_one_resources_template_does_not_reach_the_others(parse):
    resources = parse(of_types(*["member.yaml"] * 3), files=FILES).values()
    for each in resources:
        each.child_template()["parameters"]["size"]["default"] += 1
    assert [each.child_template()["parameters"]["size"]["default"] for each in resources] == [2, 2, 2]


def test_a_file_that_changes_later_is_read_again(parse):
    stack = parse(of_types("member.yaml", "member.yaml"), files=dict(FILES))
    resource = stack["r0"]
    stack.t.files = {"member.yaml": FILES["other.yaml"]}
    resource.regenerate_info_schema(resource.t)
    assert "tags" in resource.properties_schema
