# SPDX-License-Identifier: Apache-2.0
"""Give Nova two networks to choose from. Its refusal shows that it was asked, and no server lands on a stranger's."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def choose(sandbox: Sandbox) -> str:
    server = t.resource("OS::Nova::Server", ["one", "other"], **(sandbox.server or {}))
    outcome = sandbox.start(t.hot(one=t.neutron("Net"), other=t.neutron("Net"), server=server)).settle()
    reason = outcome["stack_status_reason"]
    expect("Multiple possible networks" in reason, reason)
    return "Nova was asked to choose a network"


PROBES = [Probe("server without networks", choose, needs_server=True)]
