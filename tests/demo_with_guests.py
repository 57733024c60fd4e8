# SPDX-License-Identifier: Apache-2.0
"""Play the first report on both Heats with real guests, and count the pings that the old servers do not answer."""

import prettytable

from heat_fixes.probes import templates as t
from tests import packets
from tests.cloud.heat import running_pair
from tests.cloud.processes import say
from tests.cloud.services import running_cloud
from tests.functional import support as s


def grow_while_pinging(heat):
    """Return how the update has ended, the old servers' pings, and how many of those servers answer afterwards."""
    sandbox = heat.sandbox("admin")
    icmp = t.neutron("SecurityGroup", rules=[{"protocol": "icmp"}])
    ids = sandbox.create(t.hot(icmp=icmp, **packets.routed_networks())).ids()
    member = s.member({"network": ids["net"]}, floating=False, security_groups=[ids["icmp"]])
    stack = s.create_group(sandbox, 3, member)
    old = [s.show_port(sandbox, port)["fixed_ips"][0]["ip_address"] for port in stack.ids(s.PORT).values()]
    with packets.observer(heat.cloud, ids["net"]) as observer:
        with observer.pinging(*old) as results:
            status = stack.start_update(parameters={"count": 4}).settle()["stack_status"]
        return status, packets.Pings(*map(sum, zip(*results.values()))), sum(map(observer.is_answered_by, old))


def main():
    table = prettytable.PrettyTable(
        ["Grow a group of 3 servers to 4", "Update", "Pings lost", "Old addresses that answer"]
    )
    table.align = "l"
    lost = []
    with running_cloud(extras=["guests"]) as cloud, running_pair(cloud) as heats:
        for label, heat in zip(["Stock Heat", "With heat-fixes"], heats):
            say(f"{label}: growing the group while its servers are pinged")
            status, pings, answering = grow_while_pinging(heat)
            table.add_row([label, status, f"{pings.lost} of {pings.sent}", f"{answering} of 3"])
            lost.append(bool(pings.lost))
    print(table)
    return lost != [True, False]
