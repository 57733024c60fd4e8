# SPDX-License-Identifier: Apache-2.0
"""Which of Neutron's calls an ExtraRoute makes."""

import pytest

from heat_fixes.probes import templates as t

ROUTE = {"destination": "203.0.113.0/24", "nexthop": "10.0.0.1"}


@pytest.mark.parametrize("is_atomic", [True, False])
def test_the_whole_list_is_written_only_without_the_extension(bench, is_atomic):
    bench.neutron.list_extensions.return_value = {"extensions": [{"alias": "extraroute-atomic"}] * is_atomic}
    bench.neutron.show_router.return_value = {"router": {"routes": []}}
    route = bench.create(t.hot(route=t.neutron("ExtraRoute", router_id="router", **ROUTE)))["route"]
    route.handle_create()
    assert route.resource_id == "router:203.0.113.0/24:10.0.0.1"
    bench.neutron.show_router.return_value = {"router": {"routes": [ROUTE]}}
    route.handle_delete()
    assert bench.neutron.update_router.call_count == (0 if is_atomic else 2)
    for call in (bench.neutron.add_extra_routes_to_router, bench.neutron.remove_extra_routes_from_router):
        assert [each[0] for each in call.call_args_list] == [("router", {"router": {"routes": [ROUTE]}})] * is_atomic
