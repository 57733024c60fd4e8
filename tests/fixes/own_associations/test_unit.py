# SPDX-License-Identifier: Apache-2.0
"""When an association clears its floating IP."""

import pytest

from heat_fixes.probes import templates as t

LINK = t.neutron("FloatingIPAssociation", floatingip_id="ip", port_id="port")


def delete(bench, resources, *answers):
    bench.neutron.list_floatingips.side_effect = [{"floatingips": [{"id": "ip", **each}]} for each in answers]
    bench.neutron.list_ports.return_value = {"ports": []}
    bench.in_update(bench.create(t.hot(**resources))["old"]).handle_delete()
    return [call[1]["revision_number"] for call in bench.neutron.update_floatingip.call_args_list]


@pytest.mark.parametrize(
    "others, port, cleared", [({}, "port", [7]), ({}, "other", []), ({}, None, []), ({"new": LINK}, "port", [])]
)
def test_only_its_own_is_cleared(bench, others, port, cleared):
    assert delete(bench, {"old": LINK, **others}, {"port_id": port, "revision_number": 7}) == cleared


def test_one_that_moves_between_the_look_and_the_write_stays(bench):
    from neutronclient.common import exceptions

    bench.neutron.update_floatingip.side_effect = exceptions.NeutronClientException(status_code=412)
    answers = {"port_id": "port", "revision_number": 7}, {"port_id": "other", "revision_number": 8}
    assert delete(bench, {"old": LINK}, *answers) == [7]
