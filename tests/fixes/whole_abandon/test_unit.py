# SPDX-License-Identifier: Apache-2.0
"""Which nested stacks are forgotten."""

import pytest

from heat_fixes.probes import templates as t


@pytest.mark.parametrize("is_abandoned", [False, True])
def test_only_those_of_a_resource_that_is_abandoned(bench, is_abandoned):
    from heat_fixes.fixes.engine import whole_abandon
    from heat_fixes.heatlib.classes import StackRow

    files = t.files(member=t.hot(value=t.resource("OS::Heat::None")))
    stack = bench.create(t.hot(parameters={"count": 2}, group=t.group("member.yaml")), files)
    stack["group"].abandon_in_progress = is_abandoned
    list(whole_abandon.forget_the_nested_stacks(lambda resource: iter(()), stack["group"]))
    assert len(list(StackRow.get_all_by_root_owner_id(bench.context, stack.id))) == (0 if is_abandoned else 3)
