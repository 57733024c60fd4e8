# SPDX-License-Identifier: Apache-2.0
"""What gives consent, and what the gate refuses all the same."""

import pytest

from heat_fixes.probes import templates as t

PORT = t.neutron("Port", network="network")


def marked(mark):
    return {**PORT, "metadata": {"heat_fixes": {"delete_before_replace": mark}}}


@pytest.mark.parametrize(
    "facts, reason",
    [
        ({}, None),
        ({"nearest_mark": False}, None),
        ({"nearest_mark": True}, "the template has delete_before_replace"),
        ({"nearest_mark": False, "is_marked_unhealthy": True}, "it is marked unhealthy"),
        ({"has_failed_its_creation": True}, "its creation has failed"),
        ({"took_over_in_an_unfinished_update": True}, "it took its place in an update that has not completed"),
    ],
)
def test_the_four_rules(registry, facts, reason):
    from heat_fixes.heatlib import consent

    assert consent.decide(consent.Facts(**facts)) == reason


def verdict_on(bench, old=PORT, new=PORT, state=("CREATE", "COMPLETE", ""), **others):
    from heat_fixes.heatlib import database, verdicts

    stack = bench.create(t.hot(old=old, new=PORT))
    stack["old"].state_set(*state)
    successor = bench.in_update(stack["new"], t.hot(new=new, **others))
    stack.store()
    return verdicts.on_taking(successor, database.resource_row(stack["old"].id))


@pytest.mark.parametrize(
    "mark, is_allowed",
    [(True, True), ("yes", True), (False, False), ("perhaps", False), ({"get_attr": ["other", "name"]}, False)],
)
def test_a_mark_that_cannot_be_read_is_no_consent(bench, mark, is_allowed):
    assert verdict_on(bench, new=marked(mark), other=PORT).is_allowed is is_allowed


@pytest.mark.parametrize(
    "state",
    [
        ("UPDATE", "FAILED", ""),
        ("DELETE", "FAILED", ""),
        ("CHECK", "FAILED", "Error: resources.scratch-disk: error"),
        ("CHECK", "FAILED", "state changed by resource_mark_unhealthy api"),
    ],
)
def test_no_state_and_no_reason_is_consent(bench, state):
    verdict = verdict_on(bench, state=state)
    assert not verdict.is_allowed and "delete_before_replace" in verdict.reason


def test_a_refusal_keeps_the_gate_from_making_its_call(bench):
    from heat.common import exception

    from heat_fixes.heatlib import gate

    verdict = verdict_on(bench, old={**PORT, "deletion_policy": "Retain"}, new=marked(True))
    with pytest.raises(exception.Error, match="Retain"):
        gate.set_fixed_ips(verdict, "port", [])
    bench.neutron.update_port.assert_not_called()
