# SPDX-License-Identifier: Apache-2.0
"""Drop a subnet's pools."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def drop(sandbox: Sandbox) -> str:
    narrow = t.private_network()
    narrow["subnet"]["properties"]["allocation_pools"] = [{"start": "198.18.0.100", "end": "198.18.0.150"}]
    stack = sandbox.create(t.hot(**narrow)).update(t.hot(**t.private_network()))
    pools = sandbox.neutron("GET", "/subnets/" + stack.ids()["subnet"])["subnet"]["allocation_pools"]
    expect(pools == [{"start": "198.18.0.2", "end": "198.18.3.254"}], f"the subnet has the pools {pools}")
    return "the subnet has the default pool"


PROBES = [Probe("drop a subnet's pools", drop)]
