# SPDX-License-Identifier: Apache-2.0
"""true_addresses."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

ADDRESSES = {"get_attr": ["server", "addresses", t.ref("net")]}


def guide(external, fixed_ip="198.18.0.9", **others):
    """Return the template in which a floating IP finds its port as Heat's guide says."""
    router = t.router()
    router["router"]["properties"]["external_gateway_info"]["network"] = external
    server = s.server(
        "subnet", networks=[{"network": t.ref("net"), "fixed_ip": fixed_ip}], metadata={"a": t.param("release")}
    )
    port = {"get_attr": [*ADDRESSES["get_attr"], 0, "port"]}
    address = t.neutron("FloatingIP", "interface", floating_network=external, port_id=port)
    template = t.hot(
        parameters={"release": "one"}, server=server, floating_ip=address, **t.private_network(), **router, **others
    )
    return {**template, "outputs": {"addresses": {"value": ADDRESSES}}}


@pytest.mark.fixes("Multiple port matches")
def test_the_guides_expression_survives_updates_and_a_neighbour_lists_only_its_own(sandbox, networks):
    stack = sandbox.create(guide(networks["external"]))
    ids = stack.ids()
    assert stack.update(parameters={"release": "two"}).ids() == ids
    (port,) = s.attached_ports(sandbox, ids["server"])
    entries = [(each["OS-EXT-IPS:type"], each["port"], each["version"]) for each in stack.outputs()["addresses"]]
    assert entries == [("floating", port, 4), ("fixed", port, 4)]

    template = guide(networks["external"])
    template["resources"] = {name: template["resources"][name] for name in ("net", "subnet", "server")}
    assert [each["addr"] for each in sandbox.create(template).outputs()["addresses"]] == ["198.18.0.9"]


@pytest.mark.fixes("Multiple port matches")
def test_installing_it_replaces_nothing_and_frees_a_stack_that_was_stuck(sandbox, stock, networks):
    salt = {"str_replace": {"template": "X", "params": {"X": {"get_attr": [*ADDRESSES["get_attr"], 0, "version"]}}}}
    # An address that no other test has, since stock Heat would list that test's floating IP.
    on_stock = stock.create(
        guide(networks["external"], "198.18.3.201", user=t.resource("OS::Heat::RandomString", salt=salt))
    )
    ids = on_stock.ids()
    s.fail_update(on_stock, parameters={"release": "two"})
    assert s.through(sandbox, on_stock).update(parameters={"release": "three"}).ids() == ids


def with_a_reader(attribute):
    """Return a template whose `reader` is replaced when the attribute changes in any way."""
    server = s.server(networks=[{"subnet": t.ref("subnet"), "fixed_ip": "198.18.3.202"}], metadata={"a": t.param("a")})
    salt = {"str_replace": {"template": "X", "params": {"X": {"get_attr": ["server", attribute]}}}}
    reader = t.resource("OS::Heat::RandomString", salt=salt)
    return t.hot(parameters={"a": "one"}, server=server, reader=reader, **t.private_network())


def row_of_reader(stack):
    return stack.resources()["reader"]["physical_resource_id"]


@pytest.mark.regression("1.1.0")
def test_one_failed_lookup_replaces_no_reader(cloud, sandbox):
    stack = sandbox.create(with_a_reader("addresses"))
    reader = row_of_reader(stack)
    with faults.failing(cloud, r"neutron GET .*/floatingips\?port_id=", times=1, sandbox=sandbox) as fault:
        assert row_of_reader(stack.update(parameters={"a": "two"})) == reader
    assert fault.first_hit
    with faults.failing(cloud, r"neutron GET .*/floatingips\?port_id=", sandbox=sandbox):
        assert "503" in s.fail_update(stack, parameters={"a": "three"})
    assert row_of_reader(stack.update()) == reader


@pytest.mark.parametrize("attribute", [pytest.param("addresses", marks=pytest.mark.regression("1.1.0")), "networks"])
def test_removal_replaces_no_reader_of_a_value_that_stock_heat_gets_right(sandbox, stock, attribute):
    stack = sandbox.create(with_a_reader(attribute))
    reader = row_of_reader(stack)
    assert row_of_reader(s.through(stock, stack).update(parameters={"a": "two"})) == reader
