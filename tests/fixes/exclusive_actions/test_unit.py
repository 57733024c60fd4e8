# SPDX-License-Identifier: Apache-2.0
"""Which action is refused in which state."""

from unittest import mock

import pytest


@pytest.mark.parametrize(
    "state, action, has_timed_out, is_refused",
    [
        ("UPDATE IN_PROGRESS", "CHECK", False, True),
        ("UPDATE IN_PROGRESS", "CHECK", True, False),
        ("CREATE IN_PROGRESS", "SUSPEND", False, True),
        ("ROLLBACK IN_PROGRESS", "RESUME", False, True),
        ("CHECK IN_PROGRESS", "CHECK", False, False),
        ("UPDATE FAILED", "CHECK", False, False),
        ("SUSPEND COMPLETE", "CHECK", False, True),
        ("SUSPEND COMPLETE", "RESUME", False, False),
    ],
)
def test_refusals(registry, monkeypatch, state, action, has_timed_out, is_refused):
    from heat.common import exception

    from heat_fixes import stand_ins
    from heat_fixes.fixes.engine import exclusive_actions

    stacks = mock.Mock()
    stacks.load().has_timed_out.return_value = has_timed_out
    monkeypatch.setattr(exclusive_actions, "Stack", stacks)
    row = mock.Mock(action=state.split()[0], status=state.split()[1], backup=False)
    assert (
        stand_ins.raises(exception.HeatException, exclusive_actions.refuse_if_in_the_way, None, row, action)
        is is_refused
    )
