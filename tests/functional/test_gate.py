# SPDX-License-Identifier: Apache-2.0
"""What the gate looks at before the first write, although the owner has consented."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import IMAGE
from tests.cloud.heat import running_heat, with_package
from tests.functional import support as s
from tests.functional.test_consent import flat, inner, server

pytestmark = [pytest.mark.convergence, pytest.mark.needs("release_volumes", "balancer_conflicts", "pass_on_addresses")]
IN_1_2_0 = pytest.mark.regression("1.2.0")
SOON = {"timeout_mins": 2}
MARKED = s.consenting(server("two", availability_zone="nowhere"))


def pinned(name):
    port = t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"ip_address": "198.18.0.50"}])
    user = t.resource("OS::Heat::Value", value=t.ref(name))
    return t.hot(**{name: s.consenting(port)}, user=user, **t.private_network())


def service(protocol):
    listener = t.octavia("Listener", loadbalancer=t.ref("balancer"), protocol=protocol, protocol_port=80)
    pool = t.octavia("Pool", listener=t.ref("listener"), protocol=protocol, lb_algorithm="ROUND_ROBIN")
    return t.hot(balancer=t.balancer()["balancer"], listener=s.consenting(listener), pool=pool, **t.private_network())


def doom(sandbox, server_id, volume_id):
    body = {"volumeAttachment": {"volumeId": volume_id, "delete_on_termination": True}}
    path = f"/servers/{server_id}/os-volume_attachments/{volume_id}"
    sandbox.connection.compute.put(path, json=body, microversion="2.85", raise_exc=True)


@pytest.mark.cinder
@pytest.mark.quick
@pytest.mark.parametrize("policy, cause", [("Retain", "Retain"), ("Snapshot", "snapshot")])
def test_a_deletion_policy(sandbox, policy, cause):
    stack = sandbox.create(flat({**server(), "deletion_policy": policy}))
    ids = stack.ids()
    reason = s.fail_update(stack, flat(MARKED))
    assert cause in reason and s.servers_with(sandbox, ids["root"]) == [ids["server"]]
    stack.update(flat(s.consenting({**server(metadata={"so": "that it is updated"}), "deletion_policy": "Delete"})))


@pytest.mark.cinder
@pytest.mark.quick
@IN_1_2_0
def test_a_hook(sandbox):
    stack = sandbox.create(flat(server()))
    ids = stack.ids()
    reason = s.fail_update(stack, flat(MARKED), environment=s.restricting("server", hooks="pre-delete"))
    sandbox.heat("PUT", stack.path, {"template": flat(server())})  # without the hook, so that it can be deleted
    stack.settle()
    assert "pre-delete hook" in reason and stack.ids() == ids


@pytest.mark.cinder
@IN_1_2_0
@pytest.mark.parametrize("kind", [pytest.param("retained", marks=pytest.mark.quick), "external"])
def test_delete_on_termination(sandbox, kind):
    volume = {**t.volume(), "deletion_policy": "Retain"}
    if kind == "external":
        volume_id = sandbox.create(t.hot(volume=t.volume())).ids()["volume"]
        volume = {"type": "OS::Cinder::Volume", "external_id": volume_id}
    stack = sandbox.create(t.hot(server=s.bare_server(), volume=volume, attachment=s.attachment()), **SOON)
    ids = stack.ids()
    doom(sandbox, ids["server"], ids["volume"])
    s.server_action(sandbox, ids["server"], "suspend", "SUSPENDED")
    assert "Retain" in s.fail_delete(stack)
    s.server_action(sandbox, ids["server"], "resume", "ACTIVE")
    stack.delete()
    assert s.show_volume(sandbox, ids["volume"])["status"] == "available"


@pytest.mark.octavia
@pytest.mark.quick
@IN_1_2_0
def test_restricted_actions_on_what_would_have_to_follow(sandbox):
    stack = sandbox.create(service("HTTP"), **SOON)
    ids = stack.ids()
    reason = s.fail_update(stack, service("TCP"), environment=s.restricting("pool", restricted_actions="replace"))
    assert sandbox.octavia("GET", "/listeners/" + ids["listener"])["listener"]["default_pool_id"] == ids["pool"]
    assert "pool has restricted_actions" in reason and stack.update(service("HTTP")).ids() == ids


@IN_1_2_0
def test_restricted_actions_on_the_server_that_would_be_cut_off(sandbox):
    def template(name):
        resources = pinned(name)["resources"]
        return t.hot(server=s.server(networks=[{"port": t.ref(name)}]), **resources)

    stack = sandbox.create(template("port"))
    port_id = stack.ids()["port"]
    s.fail_update(stack, template("renamed"), environment=s.restricting("server", restricted_actions="update"))
    assert s.show_port(sandbox, port_id)["fixed_ips"]


@pytest.mark.octavia
@pytest.mark.quick
def test_ownership_of_what_goes_too(sandbox):
    stack = sandbox.create(service("HTTP"), **SOON)
    ids = stack.ids()
    policy = t.octavia("L7Policy", listener=ids["listener"], action="REJECT")
    policy_id = sandbox.create(t.hot(policy=policy)).ids()["policy"]
    assert f"{policy_id} would go with it" in s.fail_update(stack, service("TCP"))
    assert sandbox.octavia("GET", f"/l7policies/{policy_id}")


def marked_group(member, **settings):
    roots = t.group("OS::Cinder::Volume", size=1, image=IMAGE)
    group = s.consenting(t.group("member.yaml", roots={"get_attr": ["roots", "refs"]}, index="%index%"))
    template = t.hot(parameters={"count": 2}, roots=roots, group={**group, **settings})
    member["properties"]["block_device_mapping_v2"] = [{"volume_id": {"get_param": ["roots", t.param("index")]}}]
    return {"template": template, "files": t.files(member=t.hot(parameters={"roots": [], "index": 0}, server=member))}


@pytest.mark.cinder
@IN_1_2_0
@pytest.mark.parametrize(
    "settings",
    [pytest.param({}, marks=pytest.mark.quick), {"update_policy": {"rolling_update": {"max_batch_size": 1}}}],
    ids=["no policy", "a policy that a change of files passes by"],
)
def test_a_groups_members_go_one_at_a_time_and_the_first_failure_stops_the_rest(sandbox, settings):
    stack = sandbox.create(**marked_group(inner(), **settings))
    old = stack.ids(s.SERVER)
    s.fail_update(stack, **marked_group(inner("two", availability_zone="nowhere"), **settings))
    assert [s.exists(sandbox, old[f"group/{name}/server"]) for name in "01"] == [False, True]
    new = stack.update(**marked_group(inner("two"), **settings)).ids()
    assert [s.servers_with(sandbox, new[f"roots/{name}"]) for name in "01"] == [
        [new[f"group/{name}/server"]] for name in "01"
    ]


def test_the_test_cloud_notices_a_call_that_has_not_passed_the_gate(cloud, tmp_path):
    """The plugin poses as a module of the package."""
    (tmp_path / "reckless.py").write_text(RECKLESS)
    settings = with_package()
    settings["DEFAULT"]["plugin_dirs"] += f",{tmp_path}"
    with running_heat(cloud, settings) as heat:
        stack = heat.sandbox().create(t.hot(net=t.resource("Reckless::Net")))
        stack.delete()
        (line,) = heat.swallowed_errors()
    assert "heat_fixes.reckless sent DELETE" in line and stack.name in line


RECKLESS = """
from heat.engine.resources.openstack.neutron import net

__name__ = "heat_fixes.reckless"


class Net(net.Net):
    def handle_delete(self):
        self.client().delete_network(self.resource_id)


def resource_mapping():
    return {"Reckless::Net": Net}
"""
