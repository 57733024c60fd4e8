# SPDX-License-Identifier: Apache-2.0
"""The example on each fix's page gets the answers that the page shows."""

import importlib.metadata

import pytest

from heat_fixes.patching import discovery, judgement
from heat_fixes.probes import Sandbox, Stack, expect, templates as t
from tests.cloud.heat import with_package
from tests.functional.examples import Example
from tests.functional.fixtures import sandbox_on

IS_HEAT_18 = importlib.metadata.version("openstack-heat").startswith("18.")


def cases():
    for name, fix in discovery.fixes().items():
        example = Example(name)
        if IS_HEAT_18 and "FloatingIPPortForward" in example.text:
            continue  # it has no such type
        # An engine's log does not say whether a backport is needed while that is switched off.
        is_fixed_here = not fix.default and fix.origin.change and not judgement.may_be_needed(fix)
        is_shown = example.stock_answers and not is_fixed_here
        marks = [pytest.mark.fixes(*example.stock_answers, fix=name)] if is_shown else []
        marks += [pytest.mark.backport] * bool(fix.origin.change)
        marks += [pytest.mark.octavia] * ("OS::Octavia::" in example.text)
        marks += [pytest.mark.cinder] * ("OS::Cinder::" in example.text or "volume_size" in example.text)
        marks += [pytest.mark.convergence] * (fix.convergence_only or "delete_before_replace" in example.text)
        yield pytest.param(name, marks=marks)


def private_network(example, external):
    resources = {
        "net": t.neutron("Net", name="private"),
        "subnet": t.neutron("Subnet", name="private-subnet", network=t.ref("net"), cidr="10.0.0.0/24"),
    }
    if ": public" in example.text:
        resources.update(t.router(), router=t.neutron("Router", external_gateway_info={"network": external}))
    return t.hot(**resources)


@pytest.mark.slow
@pytest.mark.parametrize("name", list(cases()))
def test_example(request, cloud, heat, own_heat, deleting_heat, networks, tmp_path, name):
    if not (discovery.fixes()[name].default or request.config.getoption("--stock")):
        heat, _ = own_heat(with_package(**{name: True}))
    example, project = Example(name), Sandbox.unique("example")
    with sandbox_on(heat, example.add_users(cloud, project), project, deleting_heat) as sandbox:
        base = sandbox.create(private_network(example, networks["external"]))
        answer = example.run(heat, networks["external"], tmp_path)
        project_id = sandbox.access.project_id
        for each in sandbox.heat("GET", "/stacks")["stacks"]:
            is_own = each.get("project", project_id) == project_id  # an admin sees all
            if is_own and each["stack_name"] != base.name:
                sandbox.stacks.append(Stack(sandbox, each["stack_name"], each["id"]))
        expect(example.answer in answer, answer)
