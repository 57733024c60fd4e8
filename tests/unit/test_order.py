# SPDX-License-Identifier: Apache-2.0
"""In which order the fixes that share a method are called."""

import inspect
import itertools

import pytest

from heat_fixes import Fix
from heat_fixes.patching import discovery, order


def ordered(**runs_before):
    fixes = {name: Fix("Made up.", runs_before=list(later)) for name, later in runs_before.items()}
    return "".join(order.outermost_first(fixes))


@pytest.mark.parametrize(
    "runs_before, expected",
    [
        ({"c": "", "a": "", "b": ""}, "abc"),
        ({"a": "", "b": "", "c": "a"}, "bca"),
        ({"a": "", "b": "a", "c": "b"}, "cba"),
        ({"a": "z", "b": ""}, "ab"),
    ],
)
def test_declarations_come_before_names(runs_before, expected):
    assert ordered(**runs_before) == expected


def test_a_contradiction_is_refused():
    with pytest.raises(ValueError, match="contradicts"):
        ordered(a="b", b="a")


def methods_of(fix):
    found = dict(fix.wrappers)
    for type_name, mixin in fix.mixins.items():
        for name, function in inspect.getmembers(mixin, inspect.isfunction):
            if function.__module__.startswith("heat_fixes.fixes"):
                found[type_name, name] = function
    return found


def test_any_two_fixes_that_share_a_method_declare_their_order():
    fixes = discovery.fixes()
    methods = {name: methods_of(fix) for name, fix in fixes.items()}
    for one, other in itertools.combinations(fixes, 2):
        shared = methods[one].keys() & methods[other].keys()
        assert not shared or other in fixes[one].runs_before or one in fixes[other].runs_before, (one, other, shared)
