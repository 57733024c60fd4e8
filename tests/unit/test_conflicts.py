# SPDX-License-Identifier: Apache-2.0
"""Which added edges an update does without, so that it can delete a resource before it creates one in its stead."""

import pytest

from heat_fixes.probes import templates as t


def subnet(cidr, network="net"):
    return t.neutron("Subnet", network=t.ref(network), cidr=cidr)


BASE = {"net": t.neutron("Net"), "other": t.neutron("Net"), "user": t.neutron("Port", network=t.ref("net"))}
TRUNK = t.neutron("Trunk", port=t.ref("user"))


@pytest.mark.parametrize(
    "old, new, is_deleted_at_once, is_not_waited_for",
    [
        (subnet("10.0.0.0/24"), subnet("10.0.0.0/24"), True, True),
        (subnet("10.0.0.0/24"), subnet("10.0.0.0/16"), True, True),
        (subnet("10.0.0.0/24"), subnet(None), True, True),
        (subnet("10.0.0.0/24"), subnet("10.0.1.0/24"), False, False),
        (subnet("10.0.0.0/24"), subnet("10.0.0.0/24", "other"), False, False),
        (subnet("10.0.0.0/24"), TRUNK, False, False),
        (TRUNK, TRUNK, True, False),
    ],
)
def test_only_what_may_clash_is_left_in_stock_heats_order(parse, old, new, is_deleted_at_once, is_not_waited_for):
    from heat_fixes.heatlib.graph.conflicts import Conflicts
    from heat_fixes.heatlib.templates.index import TemplateIndex

    before, after = parse(t.hot(old=old, **BASE)), parse(t.hot(new=new, **BASE))
    conflicts = Conflicts(TemplateIndex(before.defn), TemplateIndex(after.defn))
    assert conflicts.blocks_a_deletion("user", "old") is is_deleted_at_once
    assert conflicts.blocks_an_update("user", "new") is is_not_waited_for


def test_on_the_legacy_engine_no_added_edge_holds_back_a_renamed_subnet(parse):
    from heat.engine import update

    def stack(name):
        group = t.group("OS::Neutron::Port", network=t.ref("net"))
        source = t.hot(parameters={"count": 1}, net=BASE["net"], group=group, **{name: subnet("10.0.0.0/24")})
        return parse(source, convergence=False)

    old, new = stack("old"), stack("new")
    graph = update.StackUpdate(old, new, None).dependencies()
    assert list(graph.requires(old["old"])) == []
    assert list(graph.requires(new["group"])) == [new["net"]]
