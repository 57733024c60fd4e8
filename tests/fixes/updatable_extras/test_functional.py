# SPDX-License-Identifier: Apache-2.0
"""updatable_extras, on a port that Heat makes."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.backport


@pytest.mark.needs("extras_with_subnet", "ports_after_server")
@pytest.mark.fixes("unhashable type", "no_fixed_ips")
def test_changed_extras_reach_the_port_and_its_pinned_address_stays(sandbox):
    def template(pair):
        extras = {"allowed_address_pairs": [{"ip_address": pair}]}
        entry = {"subnet": t.ref("subnet"), "fixed_ip": "198.18.0.7", "port_extra_properties": extras}
        return t.hot(server=s.server(networks=[entry]), **t.private_network())

    ids = sandbox.create(template("198.18.0.98")).update(template("198.18.0.99")).ids()
    (port,) = s.ports_on(sandbox, ids["net"])
    assert (port["device_id"], port["fixed_ips"][0]["ip_address"]) == (ids["server"], "198.18.0.7")
    assert [pair["ip_address"] for pair in port["allowed_address_pairs"]] == ["198.18.0.99"]
