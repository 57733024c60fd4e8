# SPDX-License-Identifier: Apache-2.0
"""Which buses the schema takes."""

from heat_fixes.probes import templates as t


def test_one_more_and_the_stock_list_stays(registry):
    from heat.engine import constraints, properties

    from heat_fixes.fixes.servers import sata_disks
    from heat_fixes.heatlib import schemas

    stock = properties.Schema("String", constraints=[constraints.AllowedValues(["ide"])])
    (edit,) = sata_disks.FIX.schemas["OS::Nova::Server"].values()
    ours = schemas.edited({"bus": stock}, ["bus"], edit)["bus"]
    assert (list(ours.constraints[0].allowed), list(stock.constraints[0].allowed)) == (["ide", "sata"], ["ide"])


def test_scan_lists_only_a_server_that_uses_it(bench, carry):
    disks = {bus: [{"ephemeral_size": 1, "disk_bus": bus}] for bus in ("ide", "sata")}
    stack = bench.create(t.hot(**{bus: t.server({"flavor": "f"}, block_device_mapping_v2=disks[bus]) for bus in disks}))
    assert bench.found_by(carry("sata_disks"), stack) == ["sata"]
