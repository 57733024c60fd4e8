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
    """Return the class and the name of each. The journal's wrappers belong to no fix, and any order suits them."""
    from heat_fixes.heatlib import upkeep
    from heat_fixes.patching import compatibility

    paths = [
        compatibility.choose(path) for path, wrapper in fix.wrappers.items() if wrapper not in upkeep.WRAPPERS.values()
    ]
    found = [compatibility.locate(path) for path in paths if path]
    for type_name, mixin in fix.mixins.items():
        for name, function in inspect.getmembers(mixin, inspect.isfunction):
            if function.__module__.startswith("heat_fixes.fixes"):
                found.append((type_name, name))
    return found


def is_or_inherits(holder, other):
    return holder == other or (inspect.isclass(holder) and other in holder.__mro__)


def test_any_two_fixes_that_share_a_method_declare_their_order(registry):
    """A wrapper on a subclass is around one on its base, whatever is declared, so it must declare just that."""
    fixes = discovery.fixes()
    methods = {name: methods_of(fix) for name, fix in fixes.items()}
    for one, other in itertools.permutations(fixes, 2):
        for (holder, name), (other_holder, other_name) in itertools.product(methods[one], methods[other]):
            if name == other_name and is_or_inherits(holder, other_holder):
                is_second = holder == other_holder and one in fixes[other].runs_before
                assert other in fixes[one].runs_before or is_second, (one, other, name)
