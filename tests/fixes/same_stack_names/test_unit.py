# SPDX-License-Identifier: Apache-2.0
"""A name is ordered, validated and translated."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from heat_fixes.probes import templates as t

NAMED = t.hot(net=t.neutron("Net", name="mine"), port=t.neutron("Port", network="mine"))
NESTED_FILES = t.files(
    ports=t.hot(
        parameters={"network": "", "label": ""},
        port=t.neutron("Port", network=t.param("network"), name=t.param("label")),
    )
)


def requirements(stack, name):
    return {each.name for each in stack.dependencies.requires(stack[name])}


@pytest.mark.parametrize("given, waits", [({"network": "net"}, True), ({"network": "x", "label": "net"}, False)])
def test_a_nested_stack_waits_only_for_what_it_names(parse, given, waits):
    stack = parse(t.hot(nested=t.resource("ports.yaml", **given), **t.private_network(name="net")), files=NESTED_FILES)
    assert requirements(stack, "nested") == ({"net", "subnet"} if waits else set())


def test_a_floating_ip_that_names_its_network_waits_for_the_subnet_too(parse):
    stack = parse(t.hot(ip=t.neutron("FloatingIP", floating_network="out"), **t.external_network(name="out")))
    assert requirements(stack, "ip") == {"public_net", "public_subnet"}


def test_only_the_own_name_passes_the_constraint(bench, parse):
    from heat.common import exception
    from heat.engine import constraints

    stack = parse(t.hot(typo=t.neutron("Port", network="mien"), **NAMED["resources"]))
    with mock.patch.object(constraints.CustomConstraint, "_is_valid", return_value=False):
        stack["port"].validate_template()
        with pytest.raises(exception.StackValidationFailed, match="network"):
            stack["typo"].validate_template()


def test_a_new_resource_gets_the_id_here_and_below_and_scan_lists_it(bench):
    source = t.hot(nested=t.resource("ports.yaml", network="mine"), **NAMED["resources"])
    stack = bench.create(source, NESTED_FILES)
    for path in ("port", "nested/port"):
        port = bench.find(stack, path)
        port.action = port.INIT
        port.reparse()
        assert port.properties["network"] == stack["net"].resource_id
    assert bench.scan(stack) == dict.fromkeys(["port", "nested"], ("same_stack_names", "differs"))


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_rename_is_no_change_and_a_replacement_is_one(bench, is_replaced):
    stack = bench.create(NAMED)
    old = stack["net"].resource_id
    bench.neutron.list_networks.side_effect = lambda id=(), **_: {"networks": [{"id": each} for each in id]}
    bench.neutron.list_ports.return_value = {"ports": []}
    bench.neutron.show_port.return_value = {"port": {"network_id": old}}
    new = "successor" if is_replaced else "net"
    source = t.hot(port=t.neutron("Port", network="renamed"), **{new: t.neutron("Net", name="renamed")})
    port = bench.in_update(stack["port"], source)
    if is_replaced:
        from heat.engine import node_data

        stack.defn._resource_data[new] = node_data.NodeData(0, new, "", "new-id", {}, "CREATE", "COMPLETE")
    after, before = port._prepare_update_props(stack.defn.resource_definition("port"), port.frozen_definition())
    assert (before["network"], after["network"]) == (old, "new-id" if is_replaced else old)


def test_each_type_that_reads_a_name_to_be_deleted_gets_its_id(registry):
    from heat_fixes import stand_ins
    from heat_fixes.fixes.network.same_stack_names import READ_NAMES_TO_DELETE
    from heat_fixes.heatlib import stock
    from heat_fixes.heatlib.templates.references import REFERENCES

    readers = set()
    for type_name in REFERENCES.keys() & stock.classes().keys():
        if stock.classes()[type_name].properties_schema:  # a retired type has none
            resource = stand_ins.resource(type_name, **({"object_type": "network"} if "RBAC" in type_name else {}))
            resource.resource_id, resource.properties = "router:subnet_id=subnet", mock.MagicMock()
            with contextlib.suppress(Exception):  # the mocks do not get each handler to its end
                resource.check_delete_complete(resource.handle_delete())
            read = {
                call.args[0] for call in resource.properties.mock_calls if call.args and isinstance(call.args[0], str)
            }
            if read & {spelling[0] for reference in REFERENCES[type_name] for spelling in reference.spellings}:
                readers.add(type_name)
    assert "OS::Neutron::ExtraRoute" in readers and readers <= set(READ_NAMES_TO_DELETE)


def test_one_slow_lookup_holds_up_no_other_resource(bench):
    from heat_fixes.fixes.network.same_stack_names.name_history import NameHistory

    port = bench.create(NAMED)["port"]
    both_are_asking = threading.Barrier(2, timeout=60)
    bench.neutron.list_ports.side_effect = lambda **_: {"ports": [] * both_are_asking.wait()}
    with mock.patch.object(port, "entity", None), ThreadPoolExecutor(2) as pool:
        assert all(pool.map(lambda _: NameHistory(port)._ids_in_use, range(2)))
