# SPDX-License-Identifier: Apache-2.0
"""Copying a definition that leaves something out."""

import copy

from heat_fixes.probes import templates as t


def test_a_copy_leaves_out_the_same(carry):
    from heat.engine import function

    from heat_fixes import stand_ins

    carry("two_argument_if")
    value = stand_ins.resource("OS::Heat::Value", value=[{"if": [False, "a"]}, {"if": [True, "b"]}])
    assert function.resolve(copy.deepcopy(value.t)._properties) == {"value": ["b"]}


def test_the_legacy_engine_can_store_the_definition(carry):
    from heat_fixes import stand_ins

    carry("two_argument_if")
    omitted = {"if": [False, "a"]}
    value = stand_ins.resource("OS::Heat::Value", value={"key": omitted, "list": [omitted, "b"]}, type=omitted)
    assert value.t.render_hot()["properties"] == {"value": {"list": ["b"]}}


def test_scan_lists_only_an_if_without_else(bench, carry):
    fix = carry("two_argument_if")
    values = {"two": {"deep": [{"if": [True, 1]}]}, "three": {"if": [True, 1, 2]}, "other": {"if": [1, 2], "and": 3}}
    resources = {name: t.resource("OS::Heat::None", value=value) for name, value in values.items()}
    assert bench.found_by(fix, bench.create(t.hot("2021-04-16", **resources))) == ["two"]
