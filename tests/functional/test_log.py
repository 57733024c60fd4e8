# SPDX-License-Identifier: Apache-2.0
"""What an operator finds in the engine's log."""

import pytest

from heat_fixes.probes import Sandbox, templates as t
from tests.functional import support as s

FIXES = ("group_template_version", "network_order", "same_stack_names")


@pytest.mark.convergence
@pytest.mark.needs(*FIXES)
def test_each_line_has_the_top_stack_and_an_update_that_changes_nothing_adds_none(heat, sandbox):
    name = Sandbox.unique("name")
    groups = {"by_name": t.group(s.PORT, network=name), "by_reference": t.group(s.PORT, network=t.ref("net"))}
    stack = sandbox.create(t.hot(parameters={"count": 2}, **groups, **t.private_network(name=name)))
    lines, top_id = s.logged(heat, stack, ""), stack.show()["id"]
    assert all(any(f"] {fix}: " in line for line in lines) for fix in FIXES)
    assert all(f"project {sandbox.access.project_id}, " in line and top_id in line for line in lines)
    messages = [line.partition("] ")[2] for line in lines]
    assert sorted(messages) == sorted(set(messages))
    assert s.logged(heat, stack.update(), "") == lines
