# SPDX-License-Identifier: Apache-2.0
"""same_stack_names: what a stack creates can be named by its name."""

import functools
import http.server
import secrets
import threading

import pytest

from heat_fixes.probes import Sandbox, templates as t
from heat_fixes.probes.sandbox import CloudRefused
from tests.cloud import faults
from tests.functional import support as s

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEiwnBdlYzKkpvdEGD8GEa2mwlQuTQY2rEbFmDzSYxhB"


@pytest.fixture
def name():
    return Sandbox.unique("name")


def network_of_port(stack):
    port = s.show_port(stack.sandbox, stack.ids()["port"])
    assert port["fixed_ips"]
    return port["network_id"]


@pytest.mark.fixes("with name or id")
@pytest.mark.quick
@pytest.mark.admin
def test_the_report(sandbox, name):
    provider = {"name": name, "physical_network": name, "router_external": True, "network_type": "flat"}
    subnet = {"network_id": t.ref("public_net"), "cidr": "192.168.122.0/24"}
    template = t.hot(
        "2016-10-14",
        public_net=t.neutron("ProviderNet", **provider),
        floating_ip=t.neutron("FloatingIP", "public_net", floating_network=name),
        delay=t.delay(),
        public_subnet=t.neutron("Subnet", "delay", **subnet),
    )
    stack = sandbox.create(template)
    ids = stack.ids()
    floating_ip = sandbox.neutron("GET", "/floatingips/" + ids["floating_ip"])["floatingip"]
    assert floating_ip["floating_network_id"] == ids["public_net"]
    assert stack.update().ids() == ids


def everything_by_name(prefix, spelling):
    """Return a whole topology without one get_resource. `spelling` is "" or the deprecated "_id"."""

    def named(short):
        return {"list_join": ["-", [prefix, short]]}

    def spelt(**properties):
        return {key + spelling: named(value) for key, value in properties.items()}

    gateway = {"network": named("public"), "external_fixed_ips": [{"subnet": named("public-subnet")}]}
    routes = [{"destination": "10.9.0.0/24", "nexthop": "10.1.0.200"}]
    return t.hot(
        public=t.neutron("Net", name=named("public"), value_specs={"router:external": True}),
        public_subnet=t.neutron("Subnet", name=named("public-subnet"), cidr="10.2.0.0/24", **spelt(network="public")),
        net=t.neutron("Net", name=named("net")),
        subnet=t.neutron("Subnet", name=named("subnet"), cidr="10.1.0.0/24", **spelt(network="net")),
        router=t.neutron("Router", name=named("router"), external_gateway_info=gateway),
        interface=t.neutron("RouterInterface", **spelt(router="router", subnet="subnet")),
        routes=t.neutron("ExtraRouteSet", router=named("router"), routes=routes),
        peers=t.neutron("SecurityGroup", name=named("peers")),
        firewall=t.neutron(
            "SecurityGroup",
            name=named("firewall"),
            rules=[{"remote_mode": "remote_group_id", "remote_group_id": named("peers"), "protocol": "udp"}],
        ),
        rule=t.neutron("SecurityGroupRule", security_group=named("firewall"), remote_group=named("peers")),
        port=t.neutron(
            "Port",
            name=named("port"),
            fixed_ips=[spelt(subnet="subnet")],
            security_groups=[named("firewall")],
            **spelt(network="net"),
        ),
        floating_ip=t.neutron(
            "FloatingIP",
            floating_subnet=named("public-subnet"),
            port_id=named("port"),
            **spelt(floating_network="public"),
        ),
        server=s.server(networks=[{"port": named("port")}]),
        other_server=s.server(
            networks=[{"uuid" if spelling else "network": named("net")}], security_groups=[named("firewall")]
        ),
    )


@pytest.mark.fixes("with name or id")
@pytest.mark.parametrize("spelling", ["", "_id"])
@pytest.mark.admin
def test_two_copies_of_a_topology_each_use_their_own(sandbox, name, spelling):
    template = everything_by_name(name, spelling)
    for stack in [sandbox.create(template), sandbox.create(template)]:
        ids = stack.ids()
        s.assert_wired(stack, "")
        for port_id in (ids["port"], *s.attached_ports(sandbox, ids["other_server"])):
            port = s.show_port(sandbox, port_id)
            assert (port["network_id"], port["security_groups"]) == (ids["net"], [ids["firewall"]])
        rules = sandbox.neutron("GET", "/security-group-rules", security_group_id=ids["firewall"])
        assert [r["remote_group_id"] for r in rules["security_group_rules"] if r["remote_group_id"]] == [
            ids["peers"]
        ] * 2
        assert s.listed(stack.dry_run()) == {}
        assert stack.update().ids() == ids
        assert {row["resource_status"] for row in stack.resources().values()} == {"CREATE_COMPLETE"}
    # Rename everything in the second copy, while the first keeps the old names.
    assert stack.update(everything_by_name(name + "-new", spelling)).ids() == ids
    s.assert_wired(stack, "")


@pytest.fixture
def image_url(tmp_path):
    (tmp_path / "image").write_bytes(bytes(4096))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(tmp_path))
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{web.server_port}/image"
        web.shutdown()


@pytest.mark.fixes("No images matching")
@pytest.mark.admin
def test_flavor_key_pair_and_image(sandbox, networks, name, image_url):
    template = t.hot(
        flavor=t.resource("OS::Nova::Flavor", name=name, ram=64, vcpus=1, disk=1),
        key=t.resource("OS::Nova::KeyPair", name=name, public_key=PUBLIC_KEY),
        image=t.resource(
            "OS::Glance::WebImage", name=name, location=image_url, disk_format="raw", container_format="bare"
        ),
        server=s.server(flavor=name, key_name=name, image=name, networks=[{"network": networks["network"]}]),
    )
    stack = sandbox.create(template)
    ids = stack.ids()
    server = sandbox.nova("GET", "/servers/" + ids["server"])["server"]
    assert (server["flavor"]["id"], server["key_name"], server["image"]["id"]) == (ids["flavor"], name, ids["image"])
    assert stack.update().ids() == ids


def refusal(sandbox, template):
    with pytest.raises(CloudRefused) as caught:
        sandbox.start(template)
    return str(caught.value)


@pytest.mark.quick
def test_a_name_that_is_not_the_stacks_own_is_refused_as_on_stock_heat(sandbox, stock, name):
    def port(**properties):
        return t.neutron("Port", **{"network": name, **properties})

    net = t.neutron("Net", name=name)
    subnet = t.neutron("Subnet", name=name, network=t.ref("other"), cidr="10.0.0.0/24")
    cases = {
        "typo": t.hot(net=net, port=port(network=name + "x")),
        "false condition": t.hot(net={**net, "condition": False}, port=port()),
        "two of that name": t.hot(net=net, twin=net, port=port()),
        "another kind": t.hot(net=t.neutron("Router", name=name), port=port()),
        "it depends on the user": t.hot(net={**net, "depends_on": "port"}, port=port()),
        "not external": t.hot(net=net, floating_ip=t.neutron("FloatingIP", floating_network=name)),
        "an attribute": t.hot(
            value=t.resource("OS::Heat::Value", value=name),
            net=t.neutron("Net", name={"get_attr": ["value", "value"]}),
            port=port(),
        ),
    }
    for case, template in cases.items():
        assert refusal(sandbox, template) == refusal(stock, template), case
    assert "Unable to find network" in refusal(sandbox, cases["typo"])

    elsewhere = t.hot(net=net, other=t.neutron("Net"), subnet=subnet, port=port(fixed_ips=[{"subnet": name}]))
    assert "Unable to find subnet" in refusal(sandbox, elsewhere)
    beside = t.hot(net=net, server=s.server(networks=[{"network": name}, {"network": name + "x"}]))
    assert f"Unable to find network with name or id '{name}x'" in refusal(sandbox, beside)


@pytest.mark.admin
def test_a_private_namesake_does_not_hide_the_clouds_external_network(sandbox, name):
    external = sandbox.create(t.hot(**t.external_network(name=name))).ids()["public_net"]
    template = t.hot(
        floating_ip=t.neutron("FloatingIP", floating_network=name), net=t.neutron("Net", "floating_ip", name=name)
    )
    floating_ip = sandbox.neutron("GET", "/floatingips/" + sandbox.create(template).ids()["floating_ip"])
    assert floating_ip["floatingip"]["floating_network_id"] == external


@pytest.mark.fixes("matches found for name")
def test_a_port_that_its_name_led_outside_stays_there(sandbox, name):
    outside = sandbox.create(t.hot(**t.private_network(name=name))).ids()["net"]
    stack = sandbox.create(t.hot(port=t.neutron("Port", network=name)))
    port_id = stack.ids()["port"]
    for _ in range(2):
        assert "port" not in s.listed(stack.dry_run(s.named_port(name)))
        assert stack.update(s.named_port(name)).ids()["port"] == port_id
    assert network_of_port(stack) == outside


@pytest.mark.fixes("with name or id")
def test_replacing_the_network_replaces_the_port(sandbox, name):
    stack = sandbox.create(s.named_port(name))
    old = stack.ids()
    s.mark_unhealthy(stack, "net")
    assert s.listed(stack.dry_run()) == dict.fromkeys(["net", "subnet", "port"], "replaced")
    new = stack.update().ids()
    assert not set(old.values()) & set(new.values()) and network_of_port(stack) == new["net"]


@pytest.mark.fixes("with name or id")
@pytest.mark.needs("true_dry_run")
def test_replacing_a_network_that_somebody_renamed_replaces_what_names_it(sandbox, name):
    subnet = t.neutron("Subnet", network=name, cidr="10.0.0.0/24")
    stack = sandbox.create(t.hot(net=t.neutron("Net", name=name), subnet=subnet))
    sandbox.neutron("PUT", "/networks/" + stack.ids()["net"], {"network": {"name": "renamed"}})
    s.mark_unhealthy(stack, "net")
    assert s.listed(stack.dry_run()) == {"net": "replaced", "subnet": "replaced"}
    ids = stack.update().ids()
    assert sandbox.neutron("GET", "/subnets/" + ids["subnet"])["subnet"]["network_id"] == ids["net"]


# If the network wins the race with the nested stack, stock Heat deletes the subnet with the old network.
@pytest.mark.fixes("with name or id", "could not be found")
@pytest.mark.parametrize("is_renamed", [False, True], ids=["as made", "renamed by somebody"])
@pytest.mark.parametrize("path", ["subnet", "nested/subnet"])
def test_a_network_gives_way_to_another_resource_of_its_name(sandbox, name, is_renamed, path):
    network, subnet = t.neutron("Net", name=t.param("name")), t.neutron("Subnet", network=name, cidr="10.0.0.0/24")
    user = {"subnet": subnet} if path == "subnet" else {"nested": t.resource("nested.yaml")}
    files = t.files(nested=t.hot(subnet=subnet))
    stack = sandbox.create(t.hot(parameters={"name": name}, net=network, **user), files=files)
    if is_renamed:
        sandbox.neutron("PUT", "/networks/" + stack.ids()["net"], {"network": {"name": "renamed"}})
    ids = stack.update(t.hot(parameters={"name": name}, successor=network, **user)).ids()
    assert sandbox.neutron("GET", "/subnets/" + ids[path])["subnet"]["network_id"] == ids["successor"]


@pytest.mark.fixes("with name or id")
def test_a_dropped_namesake_of_another_kind_is_not_taken_for_the_renamed_network(sandbox, name):
    network, firewall = t.private_network(name=name), t.neutron("SecurityGroup", name=name)
    port = t.neutron("Port", network=name, security_groups=[t.ref("firewall")])
    stack = sandbox.create(t.hot(port=port, firewall=firewall, **network))
    before = stack.ids()
    sandbox.neutron("PUT", "/networks/" + before["net"], {"network": {"name": "renamed"}})
    port["properties"]["security_groups"] = []
    assert stack.update(t.hot(port=port, **network)).ids()["port"] == before["port"]


@pytest.fixture
def made_on_stock(stock, name):
    """Stock Heat accepts the name once the network exists."""
    template = s.named_port(name)
    without_port = {**template, "resources": t.private_network(name=t.param("name"))}
    return stock.create(without_port).update(template)


@pytest.mark.needs("true_dry_run")
def test_a_stack_from_before_the_install(sandbox, made_on_stock, name):
    stack = s.through(sandbox, made_on_stock)
    ids = stack.ids()
    assert s.listed(stack.dry_run()) == {}
    assert "replaced" not in s.listed(stack.dry_run(parameters={"name": name + "-new"})).values()
    assert stack.update(parameters={"name": name + "-new"}).ids() == ids
    assert stack.update().ids() == ids


@pytest.mark.fixes("matches found for name", "One or more ports have an IP allocation")
def test_a_stack_from_before_the_install_whose_network_is_replaced(sandbox, made_on_stock):
    stack = s.through(sandbox, made_on_stock)
    old = stack.ids()["net"]
    s.mark_unhealthy(stack, "net")
    assert network_of_port(stack.update()) == stack.ids()["net"] != old


@pytest.mark.fixes("with name or id")
def test_after_removal_nothing_is_replaced(sandbox, stock, name):
    template = t.hot(
        net=t.neutron("Net", name=name),
        subnet=t.neutron("Subnet", network=name, cidr="10.0.0.0/24"),
        firewall=t.neutron("SecurityGroup", name=name),
        port=t.neutron("Port", network=name, security_groups=[name]),
        server=s.server(networks=[{"network": name}], security_groups=[name]),
    )
    stack = s.through(stock, sandbox.create(template))
    ids = stack.ids()
    assert stack.template() == template
    assert s.listed(stack.dry_run()) == {}
    assert stack.update().ids() == ids
    stack.delete()


@pytest.mark.fixes("with name or id")
def test_a_hidden_name_stays_out_of_the_log(heat, sandbox, name):
    template = s.named_port(name)
    template["parameters"]["name"]["hidden"] = True
    stack = sandbox.create(template)
    ours = [line for line in heat.log().splitlines() if " heat_fixes " in line and stack.name in line]
    assert any("resource port: takes what its own stack has made for the name in network" in line for line in ours)
    assert not any(name in line for line in ours)


def test_a_port_leaves_an_outside_group_whose_successor_resembles_the_ports_name(heat, sandbox, networks, name):
    firewalls = t.hot(old=t.neutron("SecurityGroup", name=name + "-open"), new=t.neutron("SecurityGroup", name=name))
    outside = sandbox.create(firewalls).ids()
    port = t.neutron("Port", name=name + "-port", network=networks["network"], security_groups=[t.param("group")])
    stack = sandbox.create(t.hot(parameters={"group": name + "-open"}, port=port))
    sandbox.neutron("PUT", f"/security-groups/{outside['old']}", {"security_group": {"name": "renamed"}})

    stack.update(parameters={"group": name})

    assert s.show_port(sandbox, stack.ids()["port"])["security_groups"] == [outside["new"]]
    assert not s.logged(heat, stack, "same_stack_names")


def test_a_server_leaves_a_deleted_image_whose_successor_resembles_the_servers_name(sandbox, networks, name, image_url):
    def image(called):
        formats = {"disk_format": "raw", "container_format": "bare"}
        return sandbox.create(
            t.hot(image=t.resource("OS::Glance::WebImage", name=called, location=image_url, **formats))
        )

    old, new = image(name + "-2023"), image(name)
    server = s.server(name=name + "-web1", image=t.param("image"), networks=[{"network": networks["network"]}])
    stack = sandbox.create(t.hot(parameters={"image": name + "-2023"}, server=server))
    old.delete()
    server_id = stack.update(parameters={"image": name}).ids()["server"]
    assert sandbox.nova("GET", f"/servers/{server_id}")["server"]["image"]["id"] == new.ids()["image"]


@pytest.mark.fixes("with name or id")
def test_a_rename_while_neutron_will_not_answer_replaces_nothing(cloud, sandbox, name):
    stack = sandbox.create(s.named_port(name))
    ids = stack.ids()
    with faults.failing(cloud, rf"neutron GET .*/ports\?device_id={ids['port']}"):
        assert "503" in s.fail_update(stack, parameters={"name": name + "-new"})
    assert stack.ids() == ids and stack.update().ids() == ids


@pytest.mark.fixes("with name or id")
def test_a_rename_brings_back_a_port_that_somebody_deleted(sandbox, name):
    stack = sandbox.create(s.named_port(name))
    ids = stack.ids()
    sandbox.neutron("DELETE", "/ports/" + ids["port"])
    assert network_of_port(stack.update(parameters={"name": name + "-new"})) == ids["net"]


@pytest.mark.fixes("with name or id")
def test_a_rename_that_also_goes_over_to_get_resource_replaces_nothing(sandbox, name):
    stack = sandbox.create(s.named_port(name))
    by_reference = t.hot(port=t.neutron("Port", network=t.ref("net")), **t.private_network(name=name + "-new"))
    assert stack.ids() == stack.update(by_reference).ids()


@pytest.mark.regression("1.1.0")
def test_a_key_pair_that_a_server_names_can_be_renamed_as_on_stock_heat(sandbox, networks, name):
    def template(resource):
        key = t.resource("OS::Nova::KeyPair", name=name, public_key="ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43)
        return t.hot(server=s.server(key_name=name, networks=[{"network": networks["network"]}]), **{resource: key})

    assert "new" in sandbox.create(template("old")).update(template("new")).ids()


@pytest.mark.regression("1.1.0")
@pytest.mark.parametrize("kind", ["ExtraRoute", "ExtraRouteSet"])
def test_a_route_that_names_its_router_is_deleted(sandbox, name, kind):
    route = {"destination": "203.0.113.0/24", "nexthop": "198.18.0.50"}
    properties = {"router_id": name, **route} if kind == "ExtraRoute" else {"router": name, "routes": [route]}
    interface = t.neutron("RouterInterface", router=t.ref("router"), subnet=t.ref("subnet"))
    others = {"interface": interface, **t.private_network()}
    routed = t.hot(router=t.neutron("Router", name=name), route=t.neutron(kind, "interface", **properties), **others)
    stack = sandbox.create(routed)
    path = "/routers/" + stack.ids()["router"]
    # The router is renamed, so that the name leads nowhere by the time that the route goes.
    sandbox.neutron("PUT", path, {"router": {"name": "other"}})
    stack.update(t.hot(router=t.neutron("Router", name=name), **others))
    left = sandbox.neutron("GET", path)["router"]["routes"]
    sandbox.neutron("PUT", path, {"router": {"name": name, "routes": []}})
    assert left == []
    stack.update(routed).delete()


@pytest.mark.regression("1.1.0")
@pytest.mark.octavia
def test_a_port_and_a_balancer_mean_the_same_subnet(sandbox, name):
    def network():
        resources = t.private_network()
        resources["subnet"]["properties"]["name"] = name
        return resources

    sandbox.create(t.hot(**network()))
    port = t.neutron("Port", network=t.ref("net"), fixed_ips=[{"subnet": name}])
    ids = sandbox.create(t.hot(port=port, balancer=t.octavia("LoadBalancer", vip_subnet=name), **network())).ids()
    balancer = sandbox.octavia("GET", "/loadbalancers/" + ids["balancer"])["loadbalancer"]
    assert balancer["vip_subnet_id"] == s.show_port(sandbox, ids["port"])["fixed_ips"][0]["subnet_id"] == ids["subnet"]


@pytest.mark.convergence
@pytest.mark.fixes("with name or id")
@pytest.mark.needs("delete_attached_ports")
@pytest.mark.parametrize("kind", ["server", "floating_ip", "association"])
def test_a_named_port_that_a_failed_update_has_deleted_is_used_again(sandbox, networks, name, kind):
    def template(port, *depends_on, **more):
        external = {"floating_network": networks["external"]}
        users = {
            "server": s.server(depends_on, networks=[{"port": name}]),
            "floating_ip": t.neutron("FloatingIP", depends_on, port_id=name, **external),
            "association": t.neutron("FloatingIPAssociation", depends_on, floatingip_id=t.ref("ip"), port_id=name),
        }
        # The new port needs the old one's address, so that is deleted at once.
        more[port] = t.neutron("Port", name=name, network=networks["network"], mac_address=mac_address)
        return t.hot(user=users[kind], ip=t.neutron("FloatingIP", **external), **more)

    mac_address = "02:00:" + secrets.token_bytes(4).hex(":")
    stack = sandbox.create(template("port"))
    old = stack.ids()["port"]
    s.fail_update(stack, template("renamed", "failure", failure=s.failure(["renamed"])))
    ids = stack.update(template("port")).ids()
    assert ids["port"] != old
    if kind == "server":
        assert s.attached_ports(sandbox, ids["user"]) == {ids["port"]}
    else:
        assert len(sandbox.neutron("GET", "/floatingips", port_id=ids["port"])["floatingips"]) == 1
