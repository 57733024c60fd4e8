# SPDX-License-Identifier: Apache-2.0
"""What the functional tests do to stacks, beyond what the probes do."""

import contextlib
import json
import time

import pytest

from heat_fixes.probes import ProbeFailed, Stack, expect, templates as t
from tests import commands
from tests.cloud import database
from tests.cloud.cloud import FLAVOR, IMAGE

PORT, SERVER = "OS::Neutron::Port", "OS::Nova::Server"


def server(depends_on=(), **properties):
    defaults = {"image": IMAGE, "flavor": FLAVOR, "networks": [{"port": t.ref("port")}]}
    return t.resource(SERVER, depends_on, **{**defaults, **properties})


def routed_network(sandbox, external):
    """Create a private network with a router to an external one, and return the IDs that `member` takes."""
    resources = {**t.private_network(), **t.router()}
    resources["router"]["properties"]["external_gateway_info"]["network"] = external
    ids = sandbox.create(t.hot(**resources)).ids()
    return {"network": ids["net"], "subnet": ids["subnet"], "external": external}


def member(networks, with_server=True, floating=True, **port_properties):
    """Return the resources of the reported member: a REPLACE_ALWAYS port, a floating IP and a server."""
    port = {"network": networks["network"], "replacement_policy": "REPLACE_ALWAYS", **port_properties}
    resources = {"port": t.neutron("Port", **port)}
    if floating:
        resources["floating_ip"] = t.neutron("FloatingIP", floating_network=networks["external"], port_id=t.ref("port"))
    if with_server:
        resources["server"] = server()
    return resources


def member_file(resources):
    return t.files(member=t.hot(**resources))


def group_template(count, **others):
    return t.hot(parameters={"count": count}, group=t.group("member.yaml"), **others)


def create_group(sandbox, count, resources, **request):
    return sandbox.create(group_template(count), files=member_file(resources), **request)


def scaling_template(count, member_type="member.yaml", **properties):
    """Return an AutoScalingGroup, with a policy `up` that adds a member."""
    definition = {"type": member_type, "properties": properties}
    size = {"min_size": 1, "max_size": 500, "desired_capacity": t.param("count")}
    policy = {"auto_scaling_group_id": t.ref("group"), "adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    return t.hot(
        parameters={"count": count},
        group=t.resource("OS::Heat::AutoScalingGroup", resource=definition, **size),
        up=t.resource("OS::Heat::ScalingPolicy", **policy),
    )


def named_port(name, **net_properties):
    """Return a template in which a port names its stack's network, from a parameter."""
    networks = t.private_network(name=t.param("name"), **net_properties)
    return t.hot(parameters={"name": name}, port=t.neutron("Port", network=t.param("name")), **networks)


def scale_up(stack, outcome="UPDATE_COMPLETE"):
    group = stack.nested("group")
    events = group.path + "/events"
    seen = len(stack.sandbox.heat("GET", events)["events"])
    stack.sandbox.heat("POST", stack.path + "/resources/up/signal")
    eventually(lambda: len(stack.sandbox.heat("GET", events)["events"]) > seen)
    group.expect(outcome)
    # Heat refuses to touch the group until it has noted the end of the scaling.
    metadata = stack.path + "/resources/group/metadata"
    eventually(lambda: not stack.sandbox.heat("GET", metadata)["metadata"].get("scaling_in_progress"))


def through(sandbox, stack):
    """Return the same stack, as another Heat or another user sees it."""
    return Stack(sandbox, *stack.path.split("/")[-2:])


def mark_unhealthy(stack, path):
    parent, _, name = path.rpartition("/")
    holder = stack.nested(parent) if parent else stack
    stack.sandbox.heat("PATCH", f"{holder.path}/resources/{name}", {"mark_unhealthy": True})


def show_volume(sandbox, volume_id):
    return sandbox.cinder("GET", f"/volumes/{volume_id}")["volume"]


def servers_with(sandbox, volume_id):
    return [each["server_id"] for each in show_volume(sandbox, volume_id)["attachments"]]


def attachment(server="server", volume="volume"):
    return t.resource("OS::Cinder::VolumeAttachment", instance_uuid=t.ref(server), volume_id=t.ref(volume))


def bare_server(**properties):
    return server(networks=[{"allocate_network": "none"}], **properties)


def back_up(sandbox, volume_id):
    """Make a backup, and return its ID."""
    backup_id = sandbox.cinder("POST", "/backups", {"backup": {"volume_id": volume_id, "force": True}})["backup"]["id"]
    eventually(lambda: sandbox.cinder("GET", f"/backups/{backup_id}")["backup"]["status"] == "available")
    return backup_id


def break_server(cloud, server_id):
    cloud.call("POST", "nova", f"/v2.1/servers/{server_id}/action", json={"os-resetState": {"state": "error"}})


def set_volume_status(cloud, volume_id, status):
    cloud.call("POST", "cinder", f"/v3/volumes/{volume_id}/action", json={"os-reset_status": {"status": status}})


def fail_delete(stack):
    """Return the reason."""
    with pytest.raises(ProbeFailed) as failure:
        stack.delete()
    return str(failure.value)


def server_action(sandbox, server_id, action, status):
    sandbox.nova("POST", f"/servers/{server_id}/action", {action: None})
    eventually(lambda: sandbox.nova("GET", f"/servers/{server_id}")["server"]["status"] == status)


@contextlib.contextmanager
def locked(sandbox, server_id):
    sandbox.nova("POST", f"/servers/{server_id}/action", {"lock": None})
    try:
        yield
    finally:
        sandbox.nova("POST", f"/servers/{server_id}/action", {"unlock": None})


def consenting(snippet, mark=True):
    return {**snippet, "metadata": {"heat_fixes": {"delete_before_replace": mark}}}


def restricting(name, **settings):
    """Return an environment with `hooks` or `restricted_actions` for a resource."""
    return {"resource_registry": {"resources": {name: settings}}}


def exists(sandbox, server_id):
    return server_id in [each["id"] for each in sandbox.nova("GET", "/servers")["servers"]]


def events(stack):
    found = stack.sandbox.heat("GET", stack.path + "/events", nested_depth=5)["events"]
    return [f"{each['resource_name']}: {each['resource_status_reason']}" for each in found]


def in_database(heat, statement, **values):
    return database.execute(heat.database_url(), statement, **values)


def data_keys(heat, stack):
    """Return the package's keys in the data of a stack's resources, at any depth."""
    query = "SELECT d.key FROM resource_data d JOIN resource r ON r.id = d.resource_id WHERE r.root_stack_id = :top"
    keys = [key for (key,) in in_database(heat, query, top=stack.show()["id"])]
    return [key for key in keys if key.startswith("heat_fixes") and key != "heat_fixes_true_addresses"]


def failure(depends_on=()):
    return t.resource("OS::Heat::TestResource", depends_on, fail=True)


def fail_update(stack, template=None, **request):
    return wait_for_failure(stack.start_update(template, **request))


def wait_for_failure(stack):
    """Return the reason, once the workers have stopped and Heat is ready for the next update."""
    outcome = stack.settle()
    assert outcome["stack_status"] == "UPDATE_FAILED"
    wait_for_workers(stack)
    wait_for_purge(stack)
    return outcome["stack_status_reason"]


def wait_for_purge(stack):
    """Heat can drop an update until it has cleared a failed stack's traversal, which its API does not show."""
    heat = stack.sandbox.connection.embedded_heat
    stack_id = stack.show()["id"]
    query = "SELECT current_traversal FROM stack WHERE id = :id"
    eventually(lambda: not in_database(heat, query, id=stack_id)[0].current_traversal)


def check(stack):
    """Return the status after `stack check`, once Heat is ready for the next update."""
    status = stack.check()["stack_status"]
    wait_for_workers(stack)
    if status == "CHECK_FAILED":
        wait_for_purge(stack)
    return status


def try_to_roll_back(stack, *template, **request):
    stack.start_update(*template, disable_rollback=False, **request)
    eventually(lambda: stack.show()["stack_status"] in ("ROLLBACK_COMPLETE", "ROLLBACK_FAILED"))


def roll_back(stack, *template, **request):
    try_to_roll_back(stack, *template, **request)
    stack.expect("ROLLBACK_COMPLETE")


def wait_for_workers(stack):
    eventually(lambda: not any(row["resource_status"].endswith("IN_PROGRESS") for row in stack.resources().values()))


def logged(heat, stack, text):
    return [line for line in heat.log().splitlines() if " heat_fixes " in line and stack.name in line and text in line]


def show_port(sandbox, port_id):
    return sandbox.neutron("GET", f"/ports/{port_id}")["port"]


def ports_on(sandbox, network_id):
    """Leave out the port that each network has for metadata."""
    ports = sandbox.neutron("GET", "/ports", network_id=network_id)["ports"]
    return [port for port in ports if port["device_owner"] != "network:distributed"]


def attached_ports(sandbox, server_id):
    """Return the ports that Nova and Neutron agree the server has."""
    in_neutron = {port["id"] for port in sandbox.neutron("GET", "/ports", device_id=server_id)["ports"]}
    interfaces = sandbox.nova("GET", f"/servers/{server_id}/os-interface")["interfaceAttachments"]
    return {each["port_id"] for each in interfaces if each["fixed_ips"]} & in_neutron


def assert_wired(stack, prefix, server_name="server"):
    """Check that a member's server has its port, and that its floating IP leads there."""
    ids, sandbox = stack.ids(), stack.sandbox
    assert attached_ports(sandbox, ids[f"{prefix}{server_name}"]) == {ids[f"{prefix}port"]}
    if f"{prefix}floating_ip" in ids:
        floating_ip = sandbox.neutron("GET", "/floatingips/" + ids[f"{prefix}floating_ip"])["floatingip"]
        assert floating_ip["port_id"] == ids[f"{prefix}port"]


def listed(listing):
    """Return a dry run's changes as {resource name: action}."""
    return {row["resource_name"]: action for action, rows in listing.items() for row in rows if action != "unchanged"}


def writes(cloud, sandbox):
    """Return the calls to Neutron and Nova, other than reads, that Heat has made in a sandbox's project."""
    calls = [call for service in ("neutron", "nova") for call in cloud.calls(service)]
    ours = [call for call in calls if call[4] == sandbox.access.project_id and call[3].startswith("python-")]
    return [f"{method} {path}" for method, path, *_ in ours if method != "GET"]


def dump(heat):
    tables = set(database.tables(heat.database_url())) - {"service"}  # the engine's heartbeat
    return {table: in_database(heat, f"SELECT * FROM {table}") for table in tables}


def findings(heat, *stacks):
    """Return what `scan` says of some stacks."""
    result = commands.heat_fixes("scan", "--json", "--config-file", heat.config)
    assert result.returncode == 0, result.stderr
    names = [stack.name for stack in stacks]
    rows = json.loads(result.stdout)["findings"]
    return sorted((row["stack_name"], row["resource"], row["finding"]) for row in rows if row["stack_name"] in names)


def end_in(status, stack, seconds=90):
    """Wait for a status, but not until the stack's own timeout, which would hide a hang."""
    has_ended = stack.sandbox.wait_for(lambda: stack.show()["stack_status"] == status, seconds)
    expect(has_ended, f"the stack is {stack.show()['stack_status']} after {seconds} s")
    return stack


def eventually(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, "the cloud never got there"
        time.sleep(0.5)
