# SPDX-License-Identifier: Apache-2.0
"""The decision, case by case."""

import pytest

from heat_fixes.fixes.groups.keep_group_ports.decision import (
    ATTACH_AGAIN,
    EC2_INSTANCE,
    KEEP,
    NO_SERVER,
    REPLACE,
    RESTORE_FIXED_IPS,
    Facts,
    Holder,
    LiveServer,
    decide,
)

ACTIVE, SUSPENDED, IN_ERROR = LiveServer(), LiveServer("SUSPENDED"), LiveServer("ERROR")
STRIPPED = {"has_expected_fixed_ips": False, "fixed_ips_can_be_restored": True}


def held(*, missed_by=(), taken_over=True, **holder):
    return Facts(
        is_attached=True, holder=Holder(**holder), servers_missing_it=missed_by, next_holders_take_it_over=taken_over
    )


CASES = {
    "free and healthy": (Facts(), KEEP),
    "marked unhealthy": (Facts(is_unhealthy=True), "unhealthy"),
    "changed": (Facts(definition_changed=True), "definition changed"),
    "rolled back": (Facts(was_stripped_and_rolled_back=True), "may have lost its floating IP"),
    "observed": (Facts(converge_would_detach_it=True), "observing it"),
    "deleted by hand": (Facts(is_gone_or_in_error=True), "gone or in ERROR"),
    "without an address": (Facts(has_expected_fixed_ips=False), "lacks an address"),
    "stripped by Heat": (Facts(**STRIPPED), RESTORE_FIXED_IPS),
    "stripped and detached": (Facts(**STRIPPED, servers_missing_it=[ACTIVE]), "stripped and detached"),
    "stripped, on a trunk that goes": (Facts(**STRIPPED, trunk_drops_it=True), "its trunk goes"),
    "held from outside the stack": (Facts(is_attached=True), KEEP),
    "on an unchanged server": (held(is_unchanged=True, keeps_the_port=True), KEEP),
    "on an unchanged interface": (held(kind=NO_SERVER, is_unchanged=True, keeps_the_port=True), KEEP),
    "on a changed interface": (held(kind=NO_SERVER, keeps_the_port=True), "is no server"),
    "on a changed, suspended server": (held(keeps_the_port=True, live=SUSPENDED), KEEP),
    "on a changed server in ERROR": (held(keeps_the_port=True, live=IN_ERROR), "would not detach"),
    "on a changed instance": (held(kind=EC2_INSTANCE, keeps_the_port=True, live=ACTIVE), KEEP),
    "on a suspended instance": (held(kind=EC2_INSTANCE, keeps_the_port=True, live=SUSPENDED), "would not detach"),
    "on a renamed server": (held(leaves=True, live=ACTIVE), KEEP),
    "on a renamed, locked server": (held(leaves=True, live=LiveServer(is_locked=True)), "would not detach"),
    "on a renamed, busy server": (held(leaves=True, live=LiveServer(task="rebooting")), "would not detach"),
    "on a server being deleted": (held(leaves=True, live=LiveServer("ERROR", task="deleting")), KEEP),
    "bound for another type": (held(leaves=True, live=ACTIVE, taken_over=False), "would not take it over"),
    "its server was just deleted": (held(leaves=True, has_let_go=True), KEEP),
    "its server vanished": (held(keeps_the_port=True), "its server is gone"),
    "detached by hand": (Facts(servers_missing_it=[ACTIVE]), ATTACH_AGAIN),
    "detached from a suspended server": (Facts(servers_missing_it=[SUSPENDED]), "was detached"),
    "detached from a vanished server": (Facts(servers_missing_it=[None]), "was detached"),
    "missed by two servers": (Facts(servers_missing_it=[ACTIVE, ACTIVE]), "was detached"),
    "moved out of the stack": (Facts(is_attached=True, servers_missing_it=[ACTIVE]), "was detached"),
    "on a failed replacement": (held(leaves=True, live=ACTIVE, missed_by=[ACTIVE]), ATTACH_AGAIN),
    "on a replacement in ERROR": (held(leaves=True, live=IN_ERROR, missed_by=[ACTIVE]), "was detached"),
    "moved to a server that stays": (held(live=ACTIVE, missed_by=[ACTIVE]), "was detached"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_decision(case):
    """What is expected is an action, or a part of the reason to replace the port."""
    facts, expected = CASES[case]
    action, reason = decide(facts)
    if expected in (KEEP, RESTORE_FIXED_IPS, ATTACH_AGAIN):
        assert (action, reason) == (expected, "")
    else:
        assert action == REPLACE and expected in reason
