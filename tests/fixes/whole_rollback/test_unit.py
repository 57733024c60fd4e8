# SPDX-License-Identifier: Apache-2.0
"""Which resources count as left out by a rollback."""

from unittest import mock

import pytest


@pytest.mark.parametrize(
    "action, physical_id, convergence, is_replaced",
    [
        ("ROLLBACK", None, True, True),
        ("ROLLBACK", "id", True, False),
        ("ROLLBACK", None, False, False),
        ("CREATE", None, True, False),  # some types have no physical ID
    ],
)
def test_only_a_resource_that_was_never_created_is_replaced(carry, action, physical_id, convergence, is_replaced):
    from heat.engine import resource

    from heat_fixes import stand_ins

    carry("whole_rollback")
    value = stand_ins.resource("OS::Heat::Value", value="text")
    value.action, value.resource_id, value.stack.convergence = action, physical_id, convergence
    arguments = value.t, value.t.freeze(), value.properties, value.properties, None
    assert stand_ins.raises(resource.UpdateReplace, value._needs_update, *arguments) is is_replaced


@pytest.mark.parametrize("failed, completed", [("DELETE", "UPDATE"), ("CREATE", "CREATE")])
def test_an_unchanged_resource_never_completes_as_deleted(carry, failed, completed):
    from heat_fixes import stand_ins

    carry("whole_rollback")
    value = stand_ins.resource("OS::Heat::Value", value="text")
    value.action, value.status, value.stack.convergence = failed, "FAILED", True
    value.state_set = mock.Mock()
    value._persist_update_no_change(1)
    assert value.state_set.call_args.args[:2] == (completed, "COMPLETE")
