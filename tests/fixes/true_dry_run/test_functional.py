# SPDX-License-Identifier: Apache-2.0
"""true_dry_run: a dry run lists what the update then does."""

import pytest

from heat_fixes.probes import templates as t
from heat_fixes.probes.sandbox import CloudRefused
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.cloud.heat import with_package
from tests.functional import support as s
from tests.functional.fixtures import sandbox_in_new_project


def by_place(listing):
    """Return a nested dry run as {"parent/name": action}."""
    rows = [(row, action) for action, rows in listing.items() for row in rows]
    return {f"{row.get('parent_resource', '')}/{row['resource_name']}": action for row, action in rows}


def small(**port_properties):
    port = t.neutron("Port", network_id=t.ref("net"), **port_properties)
    mac = t.resource("OS::Heat::Value", value={"get_attr": ["port", "mac_address"]})
    return t.hot(port=port, mac=mac, **t.private_network())


@pytest.mark.fixes("s.listed(stack.dry_run()) == {}")
@pytest.mark.quick
def test_no_change_a_rename_and_a_replacement(sandbox):
    stack = sandbox.create(small())
    assert s.listed(stack.dry_run()) == {}
    assert s.listed(stack.dry_run(small(name="new"))) == {"port": "updated"}
    s.mark_unhealthy(stack, "net")
    assert s.listed(stack.dry_run()) == {"net": "replaced", "subnet": "replaced", "port": "replaced", "mac": "updated"}


@pytest.mark.fixes("The server could not comply")
@pytest.mark.needs("keep_group_ports")
def test_a_resize(sandbox, networks):
    stack = s.create_group(sandbox, 2, s.member(networks, with_server=False))
    staying = {"group/0": "updated", "0/port": "unchanged", "0/floating_ip": "unchanged"}
    second = ["group/1", "1/port", "1/floating_ip"]

    grown = by_place(stack.dry_run(nested=True, parameters={"count": 3}))
    added = dict.fromkeys(["group/2", "2/port", "2/floating_ip"], "added")
    assert grown == {
        "/group": "updated",
        **staying,
        **dict.fromkeys(second, "unchanged"),
        "group/1": "updated",
        **added,
    }
    shrunk = by_place(stack.dry_run(nested=True, parameters={"count": 1}))
    assert shrunk == {"/group": "updated", **staying, **dict.fromkeys(second, "deleted")}

    template = s.group_template(2)
    template["resources"]["group"]["properties"]["removal_policies"] = [{"resource_list": ["1"]}]
    assert by_place(stack.dry_run(template, nested=True)) == {**shrunk, **added}
    assert s.listed(stack.dry_run(nested=True)) == dict.fromkeys(["group", "0", "1"], "updated")


@pytest.mark.fixes("s.listed(stack.dry_run(nested=True))")
def test_a_scaling_group_keeps_its_members_names(sandbox):
    stack = sandbox.create(s.scaling_template(2, "OS::Heat::RandomString"))
    assert s.listed(stack.dry_run(nested=True)) == {"group": "updated"}
    foretold = s.listed(stack.dry_run(nested=True, parameters={"count": 1}))
    before = stack.ids()
    (dropped,) = before.keys() - stack.update(parameters={"count": 1}).ids().keys()
    assert foretold == {"group": "updated", dropped.split("/")[1]: "deleted"}


def test_an_instance_group_beside_resources_that_are_dropped(sandbox):
    """The group looks for its launch configuration among all the resources of its stack."""
    launch = t.resource("AWS::AutoScaling::LaunchConfiguration", ImageId=IMAGE, InstanceType=FLAVOR)
    zones = {"AvailabilityZones": ["nova"]}
    group = t.resource("OS::Heat::InstanceGroup", Size=0, LaunchConfigurationName=t.ref("launch"), **zones)
    dropped = {f"dropped{number}": t.resource("OS::Heat::None") for number in range(9)}
    stack = sandbox.create(t.hot(**dropped, launch=launch, group=group))
    foretold = s.listed(stack.dry_run(t.hot(launch=launch, group=group)))
    assert foretold == {"group": "updated", **dict.fromkeys(dropped, "deleted")}


@pytest.mark.fixes('foretold == {"launch": "replaced", "group": "updated", **replaced}')
@pytest.mark.admin  # without it, stock Heat cannot delete the instance's port
@pytest.mark.parametrize("rolls", [True, False])
def test_a_new_launch_configuration_reaches_the_members_only_in_a_rolling_update(sandbox, networks, rolls):
    def template(user_data):
        launch = t.resource("AWS::AutoScaling::LaunchConfiguration", ImageId=IMAGE, InstanceType=FLAVOR)
        launch["properties"]["UserData"] = user_data
        place = {"AvailabilityZones": ["nova"], "VPCZoneIdentifier": [networks["subnet"]]}
        sizes = {"MinSize": 1, "MaxSize": 1}
        group = t.resource("AWS::AutoScaling::AutoScalingGroup", **place, **sizes)
        group["properties"]["LaunchConfigurationName"] = t.ref("launch")
        group["update_policy"] = {"AutoScalingRollingUpdate": {"MaxBatchSize": 1}} if rolls else {}
        return t.hot(launch=launch, group=group)

    stack = sandbox.create(template("old"))
    foretold = s.listed(stack.dry_run(template("new"), nested=True))
    before = stack.ids()
    after = stack.update(template("new")).ids()
    replaced = {path.split("/")[-1]: "replaced" for path in before if before[path] != after[path]}
    assert foretold == {"launch": "replaced", "group": "updated", **replaced}
    assert len(replaced) == (1 if rolls else 0)


@pytest.mark.fixes("The server could not comply")
def test_a_nested_template_gains_a_template_resource(sandbox):
    value = t.resource("OS::Heat::Value", value="x")
    stack = sandbox.create(t.hot(outer=t.resource("outer.yaml")), files=t.files(outer=t.hot(old=value)))
    files = t.files(outer=t.hot(old=value, inner=t.resource("inner.yaml")), inner=t.hot(new=value))
    assert s.listed(stack.dry_run(nested=True, files=files)) == {"outer": "updated", "inner": "added", "new": "added"}


@pytest.mark.fixes("s.listed(stack.dry_run(nested=True, files=extra))")
def test_values_pass_into_nested_stacks_and_out_of_them(sandbox):
    def files(**more):
        networks = {**t.hot(**t.private_network(), **more), "outputs": {"id": {"value": t.ref("net")}}}
        ports = t.hot(parameters={"network": ""}, port=t.neutron("Port", network=t.param("network")))
        return t.files(networks=networks, ports=ports)

    user = t.resource("ports.yaml", network={"get_attr": ["networks", "id"]})
    stack = sandbox.create(t.hot(networks=t.resource("networks.yaml"), ports=user), files=files())
    extra = files(extra=t.neutron("Router"))
    assert s.listed(stack.dry_run(nested=True, files=extra)) == {
        "networks": "updated",
        "ports": "updated",
        "extra": "added",
    }
    s.mark_unhealthy(stack, "networks/net")
    replaced = dict.fromkeys(["net", "subnet", "port"], "replaced")
    assert s.listed(stack.dry_run(nested=True)) == {"networks": "updated", "ports": "updated", **replaced}


@pytest.mark.fixes("s.listed(stack.dry_run())")
def test_what_cannot_be_known_errs_towards_replaced(sandbox):
    def template(text):
        length = {"yaql": {"expression": "len(str($.data))", "data": {"get_attr": ["source", "value"]}}}
        return t.hot(
            source=t.resource("OS::Heat::Value", value=text), user=t.resource("OS::Heat::RandomString", length=length)
        )

    stack = sandbox.create(template("x" * 36))  # as long as the value that stands for an unknown one
    assert s.listed(stack.dry_run()) == {}
    assert s.listed(stack.dry_run(template("short"))) == {"source": "updated", "user": "replaced"}


@pytest.mark.fixes("s.listed(stack.dry_run(small()))")
def test_after_a_failed_update(sandbox):
    stack = sandbox.create(small())
    failing = small()
    failing["resources"]["failure"] = t.resource("OS::Heat::TestResource", "mac", fail=True)
    assert stack.start_update(failing).settle()["stack_status"] == "UPDATE_FAILED"
    assert s.listed(stack.dry_run(small())) == {"failure": "deleted"}
    assert s.listed(stack.dry_run(failing)) == {"failure": "replaced"}


@pytest.mark.convergence
def test_a_failed_update_left_a_nested_resource_with_an_older_template(sandbox):
    def files(**resources):
        return t.files(outer=t.hot(**resources), inner=t.hot(value=t.resource("OS::Heat::Value", value="x")))

    healthy = files(inner=t.resource("inner.yaml"))
    failing = files(
        inner=t.resource("inner.yaml", "failure"),
        failure=t.resource("OS::Heat::TestResource", fail=True),
        unreached=t.resource("inner.yaml", "failure"),
    )
    stack = sandbox.create(t.hot(outer=t.resource("outer.yaml")), files=healthy)
    assert stack.start_update(files=failing).settle()["stack_status"] == "UPDATE_FAILED"
    foretold = s.listed(stack.dry_run(nested=True, files=healthy))
    assert foretold == {"outer": "updated", "inner": "updated", "failure": "deleted", "unreached": "deleted"}


def test_an_invalid_template_is_refused_as_on_stock_heat(sandbox, stock):
    stack = sandbox.create(t.hot(value=t.resource("OS::Heat::Value", value=1)))
    broken = t.hot(value=t.resource("OS::Heat::Value", unknown=1))
    messages = []
    for side in (stack, s.through(stock, stack)):
        with pytest.raises(CloudRefused) as caught:
            side.dry_run(broken, nested=True)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_dry_run_writes_nothing(own_heat, networks):
    heat, _ = own_heat(with_package())
    with sandbox_in_new_project(heat) as sandbox:
        networks = s.routed_network(sandbox, networks["external"])

        def state():
            project = sandbox.connection.current_project_id
            listings = [sandbox.neutron("GET", f"/{kind}", project_id=project) for kind in ("ports", "floatingips")]
            return s.dump(heat), listings, sandbox.nova("GET", "/servers")

        stack = s.create_group(sandbox, 1, s.member(networks))
        s.eventually(lambda: not s.dump(heat)["sync_point"])
        before = state()
        template = s.group_template(2)
        template["resources"]["group"]["properties"]["removal_policies"] = [{"resource_list": ["0"]}]
        assert "deleted" in s.listed(stack.dry_run(template, nested=True)).values()
        files = s.member_file(s.member(networks, name="new"))
        assert s.listed(stack.dry_run(nested=True, files=files, converge=True))["port"] == "replaced"
        assert state() == before


@pytest.mark.parametrize("where", ["a property", "metadata", "a nested stack's output"])
def test_a_dry_run_makes_no_credential(cloud, sandbox, where):
    url = {"get_attr": ["up", "alarm_url"]}
    scaling = s.scaling_template(1, "OS::Heat::None")
    files = t.files(inner={**scaling, "outputs": {"url": {"value": url}}})
    if where == "a nested stack's output":
        after = t.hot(inner=t.resource("inner.yaml"))
        stack = sandbox.create(after, files=files)
    else:
        user = t.resource("OS::Heat::Value", value="none yet")
        stack = sandbox.create({**scaling, "resources": {**scaling["resources"], "user": user}})
        user = {**user, "metadata": {"url": url}} if where == "metadata" else t.resource("OS::Heat::Value", value=url)
        after = {**scaling, "resources": {**scaling["resources"], "user": user}}
    project = stack.show()["stack_user_project_id"]

    def credentials():
        found = cloud.call("GET", "keystone", "/v3/credentials")["credentials"]
        return [each["id"] for each in found if each["project_id"] == project]

    for template in (after, t.hot()):  # the listing has each attribute of what is deleted
        listed = s.listed(stack.dry_run(template, nested=True, files=files))
        assert ("user" in listed or "inner" in listed) and credentials() == []
    stack.update(after, files=files)
    if where == "a nested stack's output":
        stack.nested("inner").outputs()
    assert len(credentials()) == 1


GROUPS = {
    "ResourceGroup": (t.group("member.yaml"), ["label"]),
    "AutoScalingGroup": (s.scaling_template(1)["resources"]["group"], ["outputs_list", "label"]),
    "ResourceChain": (t.resource("OS::Heat::ResourceChain", resources=["member.yaml"]), ["label"]),
}


@pytest.mark.fixes("s.listed(stack.dry_run())")
@pytest.mark.convergence  # the legacy engine's own update goes on with the old outputs
@pytest.mark.parametrize("kind", GROUPS)
def test_a_change_reaches_the_users_of_a_group_through_its_members_outputs(sandbox, kind):
    def request(in_file, by_default):
        member = t.hot(parameters={"text": ""})
        member["outputs"] = {"label": {"value": {"list_join": ["", [{"get_file": "motd"}, t.param("text")]]}}}
        environment = {"parameter_defaults": {"text": by_default}}
        return {"files": {**t.files(member=member), "motd": in_file}, "environment": environment}

    group, path = GROUPS[kind]
    user = t.resource("OS::Heat::RandomString", salt={"list_join": ["", {"get_attr": ["group", *path]}]})
    stack = sandbox.create(t.hot(parameters={"count": 1}, group=group, user=user), **request("a", "a"))
    assert s.listed(stack.dry_run()) == {"group": "updated"}
    for change in (request("b", "a"), request("b", "b")):
        assert s.listed(stack.dry_run(**change)) == {"group": "updated", "user": "replaced"}
        assert stack.ids()["user"] != stack.update(**change).ids()["user"]


@pytest.mark.parametrize("kind", [*GROUPS, "template"])
def test_an_output_goes_back_to_its_first_value(sandbox, kind):
    """The legacy engine may hand the user each output one update late."""

    def files(label):
        return t.files(member={**t.hot(), "outputs": {"label": {"value": label}}})

    group, path = GROUPS.get(kind, (t.resource("member.yaml"), ["label"]))
    user = t.resource("OS::Heat::RandomString", salt={"list_join": ["", [{"get_attr": ["group", *path]}]]})
    stack = sandbox.create(t.hot(parameters={"count": 1}, group=group, user=user), files=files("a"))
    stack.update(files=files("b"))
    assert s.listed(stack.dry_run(files=files("a"))) == {"group": "updated", "user": "replaced"}
    assert stack.ids()["user"] != stack.update(files=files("a")).ids()["user"]


@pytest.mark.fixes(
    'foretold == {"group": "updated", **dict.fromkeys(members, "updated"), **dict.fromkeys(gone, "replaced")}'
)
@pytest.mark.parametrize("in_service", [0, 2])
def test_a_rolling_update_retires_a_member_to_keep_enough_in_service(sandbox, in_service):
    def template(value):
        scaling = s.scaling_template(2, "OS::Heat::TestResource", value=value)
        scaling["resources"]["group"]["properties"]["rolling_updates"] = {"min_in_service": in_service}
        return scaling

    stack = sandbox.create(template("old"))
    members = {path.split("/")[1] for path in stack.ids("OS::Heat::TestResource")}
    foretold = s.listed(stack.dry_run(template("new"), nested=True))
    gone = members - {path.split("/")[1] for path in stack.update(template("new")).ids("OS::Heat::TestResource")}
    assert len(gone) == bool(in_service)
    assert foretold == {"group": "updated", **dict.fromkeys(members, "updated"), **dict.fromkeys(gone, "replaced")}


def test_without_steady_members_a_rolling_update_retires_another_member(own_heat):
    _, sandbox = own_heat(with_package(steady_members=False))
    test_a_rolling_update_retires_a_member_to_keep_enough_in_service(sandbox, in_service=2)


@pytest.mark.fixes("lost <= named and len(named - lost) == in_doubt")
@pytest.mark.parametrize(
    "in_service, sizes, losses, in_doubt",
    [
        # The last batch drops a member for the spare one. Which one depends on the age of the repaired member.
        (3, {"desired_capacity": 3}, 1, 1),
        (0, {"max_size": 2}, 2, 0),  # the resize after the batches drops one
        (0, {}, 1, 0),  # the repaired member counts towards the size
    ],
)
def test_a_rolling_update_repairs_a_failed_member_and_may_drop_a_sound_one(
    sandbox, in_service, sizes, losses, in_doubt
):
    def template(value, **sizes):
        member = {"type": "OS::Heat::TestResource", "properties": {"value": value}}
        properties = {"min_size": 1, "max_size": 4, "rolling_updates": {"min_in_service": in_service}, **sizes}
        return t.hot(group=t.resource("OS::Heat::AutoScalingGroup", resource=member, **properties))

    stack = sandbox.create(template("old", desired_capacity=3))
    before = stack.ids("OS::Heat::TestResource")
    s.mark_unhealthy(stack, max(before))  # of two members of one age, Heat drops the first by name
    foretold = s.listed(stack.dry_run(template("new", **sizes), nested=True))
    after = stack.update(template("new", **sizes)).ids("OS::Heat::TestResource")
    lost = {path.split("/")[1] for path in before if after.get(path) != before[path]}
    named = {name for name, action in foretold.items() if action != "updated"}
    assert lost <= named and len(named - lost) == in_doubt
    assert len(lost) == losses
    assert list(foretold.values()).count("deleted") == len(before) - len(after)


@pytest.mark.fixes('{name for name, action in foretold.items() if action != "updated"}')
def test_a_rolling_update_that_is_sent_again_may_drop_a_member_that_is_up_to_date(sandbox):
    def template(network, last_address):
        pool = {"start": "10.7.0.10", "end": last_address}
        subnet = t.neutron("Subnet", network=t.ref("new"), cidr="10.7.0.0/24", allocation_pools=[pool])
        subnet["properties"]["enable_dhcp"] = False
        member = {"type": "OS::Neutron::Port", "properties": {"network": t.ref(network)}}
        sizes = {"min_size": 3, "max_size": 4, "desired_capacity": 3, "rolling_updates": {"min_in_service": 3}}
        group = t.resource("OS::Heat::AutoScalingGroup", "subnet", resource=member, **sizes)
        return t.hot(old=t.neutron("Net"), new=t.neutron("Net"), subnet=subnet, group=group)

    stack = sandbox.create(template("old", "10.7.0.11"))
    assert "No more IP addresses" in stack.start_update(template("new", "10.7.0.11")).settle()["stack_status_reason"]
    before = stack.ids("OS::Neutron::Port")
    foretold = s.listed(stack.dry_run(template("new", "10.7.0.20"), nested=True))
    after = stack.update(template("new", "10.7.0.20")).ids("OS::Neutron::Port")
    lost = {path.split("/")[1] for path in before if after.get(path) != before[path]}
    assert len(lost) == 3
    assert {name for name, action in foretold.items() if action != "updated"} == lost


def test_restricted_actions_in_real_updates(sandbox, stock):
    for side in (sandbox, stock):
        restricted = {"resource_registry": {"resources": {"port": {"restricted_actions": ["update", "replace"]}}}}
        stack = side.create(small(), environment=restricted).update()
        assert "update is restricted" in stack.start_update(small(name="new")).settle()["stack_status_reason"]


@pytest.mark.octavia
@pytest.mark.fixes("s.listed")
def test_a_balancers_description_replaces_no_member_that_reads_its_attributes(sandbox):
    def template(description):
        subnet = {"get_attr": ["balancer", "vip_subnet_id"]}
        member = t.octavia("PoolMember", pool=t.ref("pool"), address="198.18.0.50", protocol_port=80, subnet=subnet)
        resources = {**t.balancer(), **t.private_network(), "member": member}
        resources["balancer"]["properties"]["description"] = description
        return t.hot(**resources)

    assert s.listed(sandbox.create(template("old")).dry_run(template("new"))) == {"balancer": "updated"}


def test_a_new_parent_for_a_trunk_is_refused_as_in_the_update(sandbox):
    def template(mac_address):
        port = t.neutron("Port", network=t.ref("net"), mac_address=mac_address)
        return t.hot(port=port, trunk=t.neutron("Trunk", port=t.ref("port")), **t.private_network())

    stack = sandbox.create(template("fa:16:3e:20:00:01"))
    with pytest.raises(CloudRefused, match="Update to properties port of trunk"):
        stack.dry_run(template("fa:16:3e:20:00:02"))
