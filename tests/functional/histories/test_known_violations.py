# SPDX-License-Identifier: Apache-2.0
"""Bugs of Heat's that a seed has shown in a stack which stock Heat cannot get as far with, so that nothing waives them.

Each is written anew as a small history. Where stock Heat can play that, it must commit the violation too.
"""

import pytest

from heat_fixes.probes import templates as t
from tests.functional.histories.known import PORT, StillViolated, history_of
from tests.histories import checker, resource_types as rt, stacks
from tests.histories.history import TOP, own

pytestmark = [pytest.mark.convergence, pytest.mark.without_a_broker]
SLOW_FAILURE = t.resource(rt.FAILURE, ["port"], fail=True)  # by then, Heat has dropped what nothing depends on
# For each: the resources, the steps, and the violation's invariant, resource and kind.
KNOWN = {
    "an EC2 instance whose update has failed is replaced": (
        {"port": PORT, "server": stacks.holder(rt.INSTANCE, own("port"))},
        [
            {"edits": [["rename", [TOP, "port"], "other"]], "fault": {"kind": "503", "calls": "^nova DELETE"}},
            {"edits": []},
        ],
        (3, "server", "is replaced or lost"),
    ),
    "--converge does not repair a member's network": (
        {"net": t.resource(rt.NET, name="web-net")},
        [{"edits": [], "meddle": ["rename", "net"], "converge": True}],
        (2, "net", "has the wrong name"),
    ),
    "a server is leaked if the reply to its creation is lost": (
        {"port": PORT},
        [
            {
                "edits": [["set", [TOP, "server"], stacks.holder(rt.SERVER, own("port"))]],
                "fault": {"kind": "lost", "calls": "^nova POST .*/servers$"},
            }
        ],
        (4, "a server called web-web1", "belongs to no resource"),
    ),
    "a rule is leaked if the reply to its creation is lost": (
        {"firewall": t.resource(rt.FIREWALL, rules=[])},
        [
            {
                "edits": [
                    ["set", [TOP, "rule"], t.resource(rt.RULE, security_group=own("firewall"), **stacks.tcp(25))]
                ],
                "fault": {"kind": "lost", "calls": "^neutron POST .*/security-group-rules"},
                "rollback": True,
            }
        ],
        (2, "firewall", "has the wrong rules"),
    ),
    "a rollback cannot bring back a retained resource": (
        {"spare": {**PORT, "deletion_policy": "Retain"}, "port": PORT},
        [
            {
                "edits": [["drop", [TOP, "spare"]], ["set", [TOP, "failure"], SLOW_FAILURE]],
                "rollback": True,
            }
        ],
        (2, "spare", "is not in the cloud"),
    ),
    "going back makes a subnet anew although the old one is still there": (
        {
            "net": t.resource(rt.NET),
            "subnet": t.resource(rt.SUBNET, network=own("net"), cidr="10.1.0.0/24"),
            "router": t.resource(rt.ROUTER),
            "interface": t.resource(rt.INTERFACE, router=own("router"), subnet=own("subnet")),
        },
        [{"edits": [["rename", [TOP, "net"], "other"]]}, {"edits": [], "back": True}],
        (5, "subnet", "fails"),
    ),
}


@pytest.mark.xfail(strict=True, raises=StillViolated)
@pytest.mark.parametrize("name", KNOWN)
def test_it_is_fixed(pair, name):
    resources, steps, key = KNOWN[name]
    verdict = checker.check(pair, history_of(resources, steps))
    assert verdict.violations == []
    if key in [each.key for each in verdict.waived]:
        raise StillViolated(name)
