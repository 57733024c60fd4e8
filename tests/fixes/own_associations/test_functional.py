# SPDX-License-Identifier: Apache-2.0
"""own_associations."""

import pytest

from heat_fixes.probes import ProbeFailed, templates as t
from tests.cloud import faults
from tests.functional import support as s


def leads_to(stack, name):
    ids = stack.ids()
    port = stack.sandbox.neutron("GET", "/floatingips/" + ids[name])["floatingip"]["port_id"]
    return port and next(path for path, each in ids.items() if each == port)


def base(networks):
    address = t.neutron("FloatingIP", floating_network=networks["external"])
    port = t.neutron("Port", network=networks["network"])
    return {"one": address, "two": address, "port": port, "other": port}


def link(address, port, depends_on=()):
    return t.neutron("FloatingIPAssociation", depends_on, floatingip_id=t.ref(address), port_id=t.ref(port))


@pytest.mark.fixes('(leads_to(stack, "one"), leads_to(stack, "two")) == ("other", "port")')
def test_a_floating_ip_moves_to_another_association_before_the_old_one_changes(sandbox, networks):
    stack = sandbox.create(t.hot(first=link("one", "port"), **base(networks)))
    stack.update(t.hot(second=link("one", "other"), first=link("two", "port", "second"), **base(networks)))
    assert (leads_to(stack, "one"), leads_to(stack, "two")) == ("other", "port")
    stack.update(t.hot(second=link("one", "other"), **base(networks)))
    assert (leads_to(stack, "one"), leads_to(stack, "two")) == ("other", None)


@pytest.mark.fixes("writes == []")
def test_a_renamed_association_does_not_write_to_its_floating_ip(cloud, sandbox, networks):
    """On OVN, that would interrupt its traffic."""
    stack = sandbox.create(t.hot(old=link("one", "port"), **base(networks)))
    path = "/v2.0/floatingips/" + stack.ids()["one"]
    earlier = len(cloud.calls("neutron"))
    # Heat deletes the old association only once its reader has the new one.
    reader = t.resource("OS::Heat::Value", value=t.ref("old"))
    stack.update(t.hot(old=link("one", "port"), reader=reader, **base(networks)))
    reader = t.resource("OS::Heat::Value", value=t.ref("new"))
    stack.update(t.hot(new=link("one", "port"), reader=reader, **base(networks)))
    writes = [call for call in cloud.calls("neutron")[earlier:] if call[:2] == ["PUT", path]]
    assert writes == []
    assert leads_to(stack, "one") == "port"
    assert leads_to(stack.update(t.hot(**base(networks))), "one") is None


@pytest.mark.fixes("The server could not comply")
def test_an_association_whose_update_failed_can_go_back(sandbox, networks):
    template = t.hot(link=link("one", "port"), **base(networks))
    stack = sandbox.create(template)
    nowhere = t.neutron("FloatingIPAssociation", floatingip_id=stack.ids()["port"], port_id=t.ref("port"))
    assert "could not be found" in s.fail_update(stack, t.hot(link=nowhere, **base(networks)))
    assert s.listed(stack.dry_run(template))["link"] == "updated"
    assert leads_to(stack.update(template), "one") == "port"


@pytest.mark.fixes('stack.update().ids()["group/0/port"]')
def test_a_replaced_member_leaves_the_reserved_floating_ip_to_its_successor(sandbox, networks):
    association = t.neutron("FloatingIPAssociation", floatingip_id=t.param("ip"), port_id=t.ref("port"))
    member = t.hot(parameters={"ip": ""}, port=base(networks)["port"], link=association)
    template = t.hot(parameters={"count": 1}, one=base(networks)["one"], group=t.group("member.yaml", ip=t.ref("one")))
    stack = sandbox.create(template, files=t.files(member=member))
    old = stack.ids()["group/0/port"]
    s.mark_unhealthy(stack, "group/0")
    assert stack.update().ids()["group/0/port"] != old and leads_to(stack, "one") == "group/0/port"


def test_a_kept_floating_ip_holds_a_router_interface_that_depends_on_it_until_it_is_cleared(sandbox, networks):
    def files(name):
        association = t.neutron("FloatingIPAssociation", floatingip_id=t.param("ip"), port_id=t.param("port"))
        user = t.resource("OS::Heat::None", name)  # so that the old association is deleted last
        return t.files(link=t.hot(parameters={"ip": "", "port": ""}, user=user, **{name: association}))

    def template(link_after=(), interface_after=()):
        return t.hot(
            net=t.neutron("Net"),
            subnet=t.neutron("Subnet", network=t.ref("net"), cidr="10.1.0.0/24"),
            router=t.neutron("Router", external_gateway_info={"network": networks["external"]}),
            interface=t.neutron("RouterInterface", interface_after, router=t.ref("router"), subnet=t.ref("subnet")),
            port=t.neutron("Port", "subnet", network=t.ref("net")),
            one=base(networks)["one"],
            link=t.resource("link.yaml", link_after, ip=t.ref("one"), port=t.ref("port")),
        )

    stack = sandbox.create(template(link_after="interface"), files=files("old"))
    address = stack.update(template(interface_after="link"), files=files("new")).ids()["one"]
    with pytest.raises(ProbeFailed, match="required by one or more floating IPs"):
        stack.delete()
    sandbox.neutron("PUT", "/floatingips/" + address, {"floatingip": {"port_id": None}})
    stack.delete()


@pytest.mark.fixes('leads_to(stack.update(template(last=link("two", "other"))), "two")')
def test_a_server_and_the_other_kinds_of_association_leave_what_has_moved(sandbox, networks):
    def template(inline=None, **links):
        nic = {"port": t.ref("port"), "floating_ip": inline and t.ref(inline)}
        server = s.server(list(links) if "last" in links else (), networks=[nic])
        user = t.resource("OS::Heat::None", list(links))  # so that the old association is deleted last
        return t.hot(server=server, user=user, **links, **base(networks))

    by_nova = t.resource("OS::Nova::FloatingIPAssociation", floating_ip=t.ref("two"), server_id=t.ref("server"))
    stack = sandbox.create(template("two"))
    ids = stack.ids()
    by_ec2 = t.resource("AWS::EC2::EIPAssociation", AllocationId=ids["two"], NetworkInterfaceId=ids["other"])
    assert leads_to(stack.update(template(last=link("two", "other"))), "two") == "other"
    assert leads_to(stack.update(template(by_nova=by_nova)), "two") == "port"
    assert leads_to(stack.update(template(by_ec2=by_ec2)), "two") == "other"
    assert leads_to(stack.update(template(link=link("two", "port"))), "two") == "port"


@pytest.mark.regression("1.1.0")
@pytest.mark.fixes('leads_to(stack.update(template(new=association)), "one")')
def test_a_renamed_ec2_association_that_gives_an_address_keeps_it(sandbox, networks):
    def template(**links):
        user = t.resource("OS::Heat::Value", list(links), value=list(links))  # so that the old one is deleted last
        return t.hot(server=s.server(), user=user, **links, **base(networks))

    stack = sandbox.create(template())
    address = sandbox.neutron("GET", "/floatingips/" + stack.ids()["one"])["floatingip"]["floating_ip_address"]
    association = t.resource("AWS::EC2::EIPAssociation", EIP=address, InstanceId=t.ref("server"))
    stack.update(template(old=association))
    assert leads_to(stack.update(template(new=association)), "one") == "port"


@pytest.mark.regression("1.1.0")
@pytest.mark.convergence
@pytest.mark.fixes('leads_to(stack.update(before), "one")')
def test_going_back_returns_a_floating_ip_to_the_association_that_it_was_taken_from(sandbox, networks):
    before = t.hot(old=link("one", "port"), user=t.resource("OS::Heat::None", "old"), **base(networks))
    stack = sandbox.create(before)
    others = {"failure": s.failure("new"), "user": t.resource("OS::Heat::None", "failure"), **base(networks)}
    s.fail_update(stack, t.hot(new=link("one", "other"), **others))
    assert leads_to(stack.update(before), "one") == "port"


@pytest.mark.regression("1.2.0")
@pytest.mark.parametrize("is_made", [False, True])
def test_going_back_from_a_port_id_leaves_the_floating_ip_where_its_association_has_put_it(
    cloud, sandbox, networks, is_made
):
    template = t.hot(link=link("one", "port"), **base(networks))
    stack = sandbox.create(template)
    moved = t.neutron("FloatingIP", floating_network=networks["external"], port_id=t.ref("other"))
    with faults.failing(cloud, "^neutron PUT .*/floatingips/", after=is_made, sandbox=sandbox):
        s.fail_update(stack, t.hot(**{**template["resources"], "one": moved}))
    assert leads_to(stack.update(template), "one") == "port"
