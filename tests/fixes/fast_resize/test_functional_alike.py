# SPDX-License-Identifier: Apache-2.0
"""fast_resize: the same resizes end alike with the fix on and off, for each kind of member that its page names."""

from concurrent.futures import ThreadPoolExecutor
from typing import Callable, NamedTuple

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.heat import running_heat, with_package
from tests.functional import support as s
from tests.functional.fixtures import sandbox_on

pytestmark = [pytest.mark.convergence, pytest.mark.needs("keep_group_ports")]
FIRST = "group/0/"
VALUE = "OS::Heat::Value"


class Kind(NamedTuple):
    resources: Callable  # of the networks. The member's output is that of its resource `result`.
    disturb: Callable = lambda stack: None  # it acts on the first member
    left_alone: tuple = ("1",)


def port_and_reader(*attribute):
    def resources(networks):
        port = t.neutron("Port", network=networks["network"], name="first")
        return {"port": port, "result": t.resource(VALUE, value={"get_attr": ["port", *attribute]})}

    return resources


def null_reader(networks):
    floating_ip = t.neutron("FloatingIP", floating_network=networks["external"])
    return {"floating_ip": floating_ip, "result": t.resource(VALUE, value={"get_attr": ["floating_ip", "port_id"]})}


def value(**others):
    return lambda networks: {"result": t.resource(VALUE, value=t.param("text")), **others}


def reported(networks):
    """The member of the first report."""
    return {**s.member(networks), **value()(networks)}


def change(collection, name, /, **fields):
    def disturb(stack):
        stack.sandbox.neutron("PUT", f"/{collection}s/{stack.ids()[FIRST + name]}", {collection: fields})

    return disturb


def detach(stack):
    ids = stack.ids()
    stack.sandbox.nova("DELETE", f"/servers/{ids[FIRST + 'server']}/os-interface/{ids[FIRST + 'port']}")
    s.eventually(lambda: not s.show_port(stack.sandbox, ids[FIRST + "port"])["device_id"])


def delete_the_port(stack):
    detach(stack)  # Neutron lets no member delete a server's port
    stack.sandbox.neutron("DELETE", "/ports/" + stack.ids()[FIRST + "port"])


def set_a_parameter(stack):
    stack.nested("group/0").update(parameters={"text": "set directly"})


SCALING = t.resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=2, resource={"type": "OS::Heat::None"})
INNER_GROUP = t.resource("OS::Heat::ResourceGroup", resource_def={"type": "OS::Heat::RandomString"})
RENAME = change("port", "port", name="by hand")
KINDS = {
    "idle": Kind(value(), left_alone=("0", "1")),
    "inner group": Kind(value(inner=INNER_GROUP), left_alone=("0", "1")),
    "stored attribute": Kind(port_and_reader("name"), RENAME, ("0", "1")),
    "attribute that is never stored": Kind(port_and_reader("show", "name"), RENAME, ()),
    "attribute that was null": Kind(null_reader, left_alone=()),
    "parameter set directly": Kind(value(), set_a_parameter),
    "type from environment.d": Kind(value(mapped=t.resource("Site::Value", value=1)), left_alone=()),
    "unhealthy": Kind(value(), lambda stack: s.mark_unhealthy(stack, FIRST + "result")),
    "wait handle": Kind(value(handle=t.resource("OS::Heat::UpdateWaitConditionHandle")), left_alone=()),
    "scaling group": Kind(value(scaling=SCALING), left_alone=()),
    "whole port": Kind(reported, left_alone=("0", "1")),
    "detached port": Kind(reported, detach),
    "deleted port": Kind(reported, delete_the_port),
    "disabled port": Kind(reported, change("port", "port", admin_state_up=False)),
    "port without groups": Kind(reported, change("port", "port", security_groups=[])),
    "cleared floating IP": Kind(reported, change("floatingip", "floating_ip", port_id=None)),
}


@pytest.fixture(scope="module")
def heats(cloud, tmp_path_factory):
    directory = tmp_path_factory.mktemp("environment.d")
    (directory / "site.yaml").write_text(f'resource_registry: {{"Site::Value": "{VALUE}"}}')
    settings = {"environment_dir": directory}
    with running_heat(cloud, with_package(settings)) as on:
        with running_heat(cloud, with_package(settings, fast_resize=False)) as off:
            yield on, off


def outcome(stack, before):
    """Return what does not depend on the IDs that the cloud has chosen."""
    resources = {
        path: (row["resource_type"], row["resource_status"].endswith("COMPLETE"), row["physical_resource_id"] in before)
        for path, row in stack.resources().items()
        if "/scaling/" not in path  # Heat gives those members random names
    }
    ports = {}
    for path, port_id in stack.ids(s.PORT).items():
        port = s.show_port(stack.sandbox, port_id)
        floating_ips = stack.sandbox.neutron("GET", "/floatingips", port_id=port_id)["floatingips"]
        counts = [len(each) for each in (port["fixed_ips"], port["security_groups"], floating_ips)]
        ports[path] = (port["admin_state_up"], bool(port["device_id"]), counts)
    return resources, ports, stack.outputs()


def play(heat, kind, networks):
    """Return the outcomes of growing and of shrinking, and the members that the first of those left alone."""
    member = t.hot(parameters={"text": "as written"}, **kind.resources(networks))
    member["outputs"] = {"result": {"value": {"get_attr": ["result", "value"]}}}
    template = {**s.group_template(2), "outputs": {"results": {"value": {"get_attr": ["group", "result"]}}}}
    with sandbox_on(heat) as sandbox:
        stack = sandbox.create(template, files=t.files(member=member))
        before = set(stack.ids().values())
        kind.disturb(stack)
        grown = outcome(stack.update(parameters={"count": 3}), before)
        members = stack.resources()
        left_alone = tuple(name for name in "01" if members[f"group/{name}"]["resource_status"] == "CREATE_COMPLETE")
        return [grown, outcome(stack.update(parameters={"count": 2}), before)], left_alone


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS)
def test_resizes_end_alike(heats, networks, name):
    with ThreadPoolExecutor() as pool:
        (on, left_alone), (off, none) = pool.map(lambda heat: play(heat, KINDS[name], networks), heats)
    assert on == off
    assert (left_alone, none) == (KINDS[name].left_alone, ())
