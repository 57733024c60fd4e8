# SPDX-License-Identifier: Apache-2.0
"""ports_after_server."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.backport


def template(*entries):
    return t.hot(
        server=s.server(networks=[{"subnet": t.ref("subnet"), **each} for each in entries]), **t.private_network()
    )


def test_an_entry_is_dropped_from_a_stopped_server_which_is_then_deleted(sandbox):
    stack = sandbox.create(template({"fixed_ip": "198.18.0.7"}, {"fixed_ip": "198.18.0.8"}))
    ids = stack.ids()
    s.server_action(sandbox, ids["server"], "os-stop", "SHUTOFF")
    stack.update(template({"fixed_ip": "198.18.0.8"}))
    (port,) = sandbox.neutron("GET", "/ports", network_id=ids["net"])["ports"]
    assert port["fixed_ips"][0]["ip_address"] == "198.18.0.8" and s.attached_ports(sandbox, ids["server"]) == {
        port["id"]
    }


def test_a_server_that_cannot_be_deleted_keeps_its_port(sandbox):
    stack = sandbox.create(template({}))
    server = stack.ids()["server"]
    ports = s.attached_ports(sandbox, server)
    s.nova(sandbox, "POST", f"/servers/{server}/action", {"lock": None})
    try:
        assert "locked" in s.fail_update(stack, t.hot(**t.private_network()))
        assert ports and s.attached_ports(sandbox, server) == ports
    finally:
        s.nova(sandbox, "POST", f"/servers/{server}/action", {"unlock": None})
