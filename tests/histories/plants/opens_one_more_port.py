# SPDX-License-Identifier: Apache-2.0
"""Make each rule of a security group one port wider than it is written."""

from heat_fixes import Fix


def widen(original, client, body=None):
    for rule in body.get("security_group_rules") or [body["security_group_rule"]]:
        if rule.get("port_range_max"):
            rule["port_range_max"] = int(rule["port_range_max"]) + 1
    return original(client, body)


FIX = Fix(__doc__, wrappers={"neutronclient.v2_0.client:Client.create_security_group_rule": widen})
