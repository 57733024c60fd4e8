# SPDX-License-Identifier: Apache-2.0
"""Stacks that have failed under releases 1.1.0 and 1.2.0 are repaired from what those have stored."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.cloud.heat import running_commit
from tests.functional import support as s, test_consent as consent

NEEDED = ("pass_on_addresses", "release_volumes", "keep_security_rules", "keep_trunk_ports", "atomic_routes")
pytestmark = [pytest.mark.slow, pytest.mark.convergence, pytest.mark.needs(*NEEDED)]
COMMITS = {"1.1.0": "e28ede6", "1.2.0": "9b27c13"}
ADDRESS = "198.18.0.50"


@pytest.fixture
def released(request, cloud, sandbox):
    """A sandbox on an earlier release, whose stacks today's Heat deletes."""
    with running_commit(cloud, COMMITS[getattr(request, "param", "1.2.0")]) as heat:
        earlier = heat.sandbox()
        try:
            yield earlier
        finally:
            sandbox.adopt_stacks(earlier)


@pytest.mark.parametrize("released", COMMITS, indirect=True)
def test_a_lent_address_comes_back(heat, sandbox, released):
    def template(name, **others):
        port = t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"ip_address": ADDRESS}])
        server = s.server(list(others), networks=[{"port": t.ref(name)}])
        return t.hot(server=server, **{name: s.consenting(port)}, **t.private_network(), **others)

    stack = released.create(template("port"))
    ids = stack.ids()
    s.fail_update(stack, template("renamed", failure=s.failure("renamed")))
    assert f"heat_fixes_lent_{ids['port']}" in s.data_keys(heat, stack)
    assert s.through(sandbox, stack).update(template("port")).ids() == ids
    assert [each["ip_address"] for each in s.show_port(sandbox, ids["port"])["fixed_ips"]] == [ADDRESS]
    assert s.data_keys(heat, stack) == []


def test_what_was_attempted_is_undone(cloud, heat, sandbox, released):
    def template(number):
        rules = [{"protocol": "tcp", "port_range_min": number, "port_range_max": number}]
        subport = {"port": t.ref(f"port{number}"), "segmentation_type": "vlan", "segmentation_id": number}
        routes = [{"destination": f"10.{number}.0.0/24", "nexthop": ADDRESS}]
        return t.hot(
            firewall=t.neutron("SecurityGroup", rules=rules),
            trunk=t.neutron("Trunk", port=t.ref("port"), sub_ports=[subport]),
            router=t.neutron("Router"),
            interface=t.neutron("RouterInterface", router=t.ref("router"), subnet=t.ref("subnet")),
            routes=t.neutron("ExtraRouteSet", "interface", router=t.ref("router"), routes=routes),
            **{name: t.neutron("Port", network=t.ref("net")) for name in ("port", "port22", "port23")},
            **t.private_network(),
        )

    def in_the_cloud():
        rules = sandbox.neutron("GET", "/security-group-rules", security_group_id=ids["firewall"])
        return (
            sorted(str(each["port_range_min"]) for each in rules["security_group_rules"]),
            sandbox.neutron("GET", "/trunks/" + ids["trunk"])["trunk"]["sub_ports"],
            sandbox.neutron("GET", "/routers/" + ids["router"])["router"]["routes"],
        )

    stack = released.create(template(22))
    ids = stack.ids()
    before = in_the_cloud()
    # The first failure ends the update, so all three are held until each has taken effect.
    writes = "^neutron (POST .*/security-group-rules|PUT .*/add_(subports|extraroutes))"
    with faults.failing(cloud, writes, after=True, hold=True, sandbox=released) as fault:
        stack.start_update(template(23))
        s.eventually(lambda: len(fault.calls) == 3)
    stack.expect("UPDATE_FAILED")
    s.wait_for_workers(stack)
    assert {f"heat_fixes_attempted_{each}" for each in ("rules", "subports", "routes")} <= set(s.data_keys(heat, stack))
    s.through(sandbox, stack).update(template(22))
    assert in_the_cloud() == before and s.data_keys(heat, stack) == []


@pytest.mark.cinder
def test_going_back_from_a_server_that_was_deleted_first_needs_no_mark(sandbox, released):
    stack = released.create(consent.flat(consent.server()))
    s.fail_update(stack, consent.flat(s.consenting(consent.server("two")), failure=s.failure("server")))
    consent.assert_replaced(s.through(sandbox, stack), "server", consent.flat(consent.server()))


@pytest.mark.cinder
@pytest.mark.parametrize("has_failed_since", [False, True])
def test_a_stale_note_that_it_has_taken_is_no_consent(heat, sandbox, released, has_failed_since):
    marked = s.consenting(consent.server("two"))
    stack = released.create(consent.flat(consent.server())).update(consent.flat(marked))
    if has_failed_since:
        s.fail_update(stack, consent.flat(marked, failure=s.failure()))
    assert s.data_keys(heat, stack) == ["heat_fixes_has_taken"]
    consent.assert_refused(s.through(sandbox, stack), "server", consent.flat(consent.server("three")))
