# SPDX-License-Identifier: Apache-2.0
"""The decision, case by case."""

import dataclasses

import pytest

from heat_fixes.fixes.groups.keep_group_ports.decision import Facts, reason_to_replace

REASONS = {
    "is_unhealthy": "unhealthy",
    "definition_changed": "definition changed",
    "converge_would_detach_it": "observing it",
    "is_gone_or_in_error": "gone or in ERROR",
    "lacks_an_address": "lacks an address",
    "changes_its_holder": "takes it from the server",
    "holder_may_go_with_it": "would not release it",
    "cannot_return_to_its_server": "cannot be attached again",
}


def test_a_healthy_and_unchanged_port_is_kept():
    assert reason_to_replace(Facts()) is None


@pytest.mark.parametrize("fact", [field.name for field in dataclasses.fields(Facts)])
def test_each_fact_alone_has_it_replaced(fact):
    assert REASONS[fact] in reason_to_replace(Facts(**{fact: True}))
