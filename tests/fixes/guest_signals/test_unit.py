# SPDX-License-Identifier: Apache-2.0
"""Which signals a wait condition reads."""

import pytest


@pytest.mark.parametrize(
    "reported, expected",
    [([], ["FAILURE", "SUCCESS"]), ([["ready", "1"]], ["SUCCESS"]), ([["other", "1"]], ["FAILURE", "SUCCESS"])],
)
def test_only_a_failure_that_its_predecessor_has_reported_is_ignored(registry, reported, expected):
    from heat_fixes import stand_ins
    from heat_fixes.fixes.servers.guest_signals import wait_conditions
    from heat_fixes.heatlib import journal

    stack = stand_ins.stack(handle={"type": "OS::Heat::WaitConditionHandle"}, ready={"type": "OS::Heat::WaitCondition"})
    handle = stack["handle"]
    handle.metadata_get = lambda refresh=False: {"1": {"status": "FAILURE"}, "2": {"status": "SUCCESS"}}
    journal.REPORTED.record_each(handle, [(item, None) for item in reported])
    assert wait_conditions.Unreported(handle, stack["ready"]).get_status() == expected
