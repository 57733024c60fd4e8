# SPDX-License-Identifier: Apache-2.0
"""Write the stack that a history starts with. Its names resemble each other, and the outside ones, on purpose."""

from heat_fixes.probes import templates as t
from tests.twins.history import INNER, MEMBER, OUTER, SURROUNDINGS, TOP, outside, own, references

SERVER, INSTANCE, PORT = "OS::Nova::Server", "AWS::EC2::Instance", "OS::Neutron::Port"
RESOURCE_GROUP, SCALING_GROUP, CHAIN = (
    "OS::Heat::ResourceGroup",
    "OS::Heat::AutoScalingGroup",
    "OS::Heat::ResourceChain",
)
INSTANCE_GROUP, AWS_GROUP = "OS::Heat::InstanceGroup", "AWS::AutoScaling::AutoScalingGroup"
FLAVOR = outside("flavor:small")
MAC_ADDRESS = "fa:16:3e:00:00:50"
SLAAC = {"ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}


def holder(kind, port):
    """Return a resource that holds a port."""
    if kind == SERVER:
        image = outside("image:web-2023", "name")
        return t.resource(SERVER, name="web-web1", image=image, flavor=FLAVOR, networks=[{"port": port}])
    if kind == INSTANCE:
        port = own(port["own"])  # only Neutron's and Nova's types take names
        return t.resource(INSTANCE, ImageId=outside("image:web"), InstanceType=FLAVOR, NetworkInterfaces=[port])
    return t.resource(INNER, port=port)


def inner_file():
    return {"server": holder(SERVER, t.param("port"))}


class StackWriter:
    """`names` is whether the stack may name its own resources from the start, which stock Heat refuses."""

    def __init__(self, chance, names):
        self.chance, self.names = chance, names
        self.family = chance.choice(["4", "4", "46", "46", "6"])
        self.floating = self.family != "6" and self.maybe(0.3)
        self.pins = self.family != "6" and self.maybe(0.25)  # which a stack of one host can
        self.top = {}

    def maybe(self, probability):
        return self.chance.random() < probability

    def own(self, resource):
        return own(resource, "name" if self.names and self.maybe(0.7) else "resource")

    def outside(self, thing, probability_of_a_name=0.3):
        return outside(thing, "name" if self.maybe(probability_of_a_name) else "id")

    def files(self):
        files = {TOP: self.top, SURROUNDINGS: {"motd": "a", "default": "a"}}
        wiring = {**self.network(), "firewall": self.firewall()}
        if self.floating and self.pins:
            self.top["reserved"] = t.neutron("FloatingIP", floating_network=self.outside("public:public"))
            wiring["reserved"] = own("reserved")
        layout = self.chance.choices(["flat", "nested", "group", "instances"], [22, 8, 67, 3])[0]
        if layout == "flat":
            self.top.update(self.host(wiring, 0.35))
        elif layout == "instances":
            self.instance_group(wiring)
        else:
            files[MEMBER] = self.host({name: t.param(name) for name in wiring}, 0.3)
            if layout == "nested":
                self.top["nested"] = t.resource(MEMBER, ["interface"] * self.pins, **wiring)
            else:
                self.group(files, wiring)
        if self.pins or (self.floating and layout in ("flat", "nested")):
            # Either Heat would fail every update of such a port, for its floating IP or its pinned MAC address.
            for _, port in references(files, "replacement_policy"):
                port["replacement_policy"] = "AUTO"
        if any(node["type"] == INNER for _, node in references(files, "type")):
            files[INNER] = inner_file()
        return files

    def network(self):
        if self.maybe(0.4):
            return {kind: self.outside(f"{kind}:web{self.family}") for kind in ("network", "subnet")}
        self.top["net"] = t.neutron("Net", name="web-net")
        subnets = {"4": {"cidr": "10.1.0.0/24"}, "6": {"cidr": "fd00:1::/64", **SLAAC}}
        if self.family == "6":
            subnets["6"] = {"cidr": "fd00:1::/64", "ip_version": 6}
        for name, version in zip(["subnet", "subnet6"], self.family):
            self.top[name] = t.neutron("Subnet", name=f"web-{name}", network=self.own("net"), **subnets[version])
        if self.floating:
            gateway = {"network": self.outside("public:public")}
            self.top["router"] = t.neutron("Router", name="web-router", external_gateway_info=gateway)
            self.top["interface"] = t.neutron("RouterInterface", router=self.own("router"), subnet=self.own("subnet"))
        return {"network": self.own("net"), "subnet": self.own("subnet")}

    def firewall(self):
        if self.maybe(0.65):
            return self.outside("firewall:web-open", 0.8)
        self.top["firewall"] = t.neutron("SecurityGroup", name="web-firewall", rules=[{"protocol": "tcp"}])
        return self.own("firewall")

    def host(self, wiring, probability_of_a_server):
        """Return a port and what uses it, or a server with a port of its own."""
        if self.maybe(0.06):
            server = holder(SERVER, None)
            network = {"network": wiring["network"]}
            if self.family == "6" and "net" in self.top and not isinstance(wiring["network"].get("get_param"), str):
                network["fixed_ip"] = "FD00:1::AB"
            server["properties"].update(networks=[network], security_groups=[wiring["firewall"]])
            return {"server": server}
        if self.pins and self.maybe(0.4):
            return {"server": self.server_with_pins(wiring)}
        resources = {"port": self.port(wiring)}
        if self.maybe(probability_of_a_server):
            kind = self.chance.choices([SERVER, INSTANCE, INNER], [6, 1, 3])[0]
            resources["server"] = holder(kind, self.own("port"))
        if "reserved" in wiring:
            link = {"floatingip_id": wiring["reserved"], "port_id": own("port")}
            resources["link"] = t.neutron("FloatingIPAssociation", ["interface"], **link)
        elif self.floating:
            resources.update(self.floating_ip(["interface"] if self.maybe(0.8) else []))
        return resources

    def address(self):
        return "10.1.0.50" if "net" in self.top else "10.9.0.50"

    def server_with_pins(self, wiring):
        maker = "subnet" if "reserved" in wiring or self.maybe(0.6) else "network"
        network = {maker: wiring[maker], "fixed_ip": self.address()}
        if "reserved" in wiring:
            network["floating_ip"] = wiring["reserved"]
        server = holder(SERVER, None)
        server["properties"]["networks"] = [network]
        return {**server, "depends_on": ["subnet", "interface"]}

    def port(self, wiring):
        policy = "REPLACE_ALWAYS" if self.maybe(0.75) else "AUTO"
        port = t.neutron("Port", name="web-port", network=wiring["network"], replacement_policy=policy)
        port["properties"]["security_groups"] = [wiring["firewall"]]
        if self.maybe(0.8):  # or stock Heat fails every --converge
            port["properties"].update(dns_name="", propagate_uplink_status=True)
        if self.pins and self.maybe(0.4):
            port["properties"]["mac_address"] = MAC_ADDRESS
        elif self.pins:
            port["properties"]["fixed_ips"] = [{"ip_address": self.address()}]
        elif self.maybe(0.3):
            port["properties"]["fixed_ips"] = [{"subnet": wiring["subnet"]}]
        return port

    def floating_ip(self, depends_on):
        address = t.neutron("FloatingIP", depends_on, floating_network=self.outside("public:public"))
        if self.maybe(0.7):
            address["properties"]["port_id"] = own("port")
            return {"floating_ip": address}
        link = t.neutron("FloatingIPAssociation", floatingip_id=own("floating_ip"), port_id=own("port"))
        return {"floating_ip": address, "link": link}

    def group(self, files, wiring):
        member = {"type": MEMBER, "properties": {**wiring, "label": "a"}}
        kind = self.chance.choices([RESOURCE_GROUP, SCALING_GROUP, CHAIN], [5, 5, 1])[0]
        size = 1 if self.pins or "server" in files[MEMBER] else self.chance.choice([1, 1, 2])
        if self.maybe(0.12):
            passed_on = {name: t.param(name) for name in member["properties"]}
            files[OUTER] = {"group": self.sized(SCALING_GROUP, {"type": MEMBER, "properties": passed_on}, 1)}
            member["type"], size = OUTER, 1
        elif kind != CHAIN and not self.pins and self.maybe(0.12):
            member = {key: value for key, value in self.port(wiring).items() if key != "depends_on"}
            del files[MEMBER]
        self.top["group"] = self.sized(kind, member, size)
        if "server" in files.get(MEMBER, ()):  # servers take most of a run's time, so one spare has to do
            for _, rolling in references([files.get(OUTER), self.top], "min_in_service"):
                rolling["min_in_service"] = min(rolling["min_in_service"], 1)
        # On stock Heat, a floating IP in a member races with the router interface.
        self.top["group"]["depends_on"] = ["interface"] if "interface" in self.top else []
        if kind == SCALING_GROUP:
            self.policies()
        if kind != CHAIN and member["type"] == MEMBER and self.maybe(0.4):
            path = ["label"] if kind == RESOURCE_GROUP else ["outputs_list", "label"]
            salt = {"list_join": ["", {"get_attr": ["group", *path]}]}
            self.top["user"] = t.resource("OS::Heat::RandomString", salt=salt)

    def sized(self, kind, member, size):
        if kind == CHAIN:
            return t.resource(CHAIN, resources=[member["type"]] * size, resource_properties=member["properties"])
        rolling = {"min_in_service": self.chance.choice([0, 2]), "max_batch_size": 2}
        if kind == SCALING_GROUP:
            sizes = {"min_size": 1, "max_size": 3, "desired_capacity": size}
            return t.resource(kind, resource=member, rolling_updates=rolling, **sizes)
        group = t.resource(kind, resource_def=member, count=size)
        if self.maybe(0.3):
            group["update_policy"] = {"rolling_update": rolling}
        return group

    def instance_group(self, wiring):
        launch = {"ImageId": outside("image:web"), "InstanceType": FLAVOR}
        self.top["launch"] = t.resource("AWS::AutoScaling::LaunchConfiguration", **launch)
        common = {"AvailabilityZones": ["nova"], "LaunchConfigurationName": own("launch")}
        subnet = {**wiring["subnet"], "by": "resource" if "own" in wiring["subnet"] else "id"}
        if self.maybe(0.5):
            sizes = {"MinSize": 1, "MaxSize": 3, "DesiredCapacity": 1}
            self.top["group"] = t.resource(AWS_GROUP, VPCZoneIdentifier=[subnet], **sizes, **common)
            self.policies()
        else:
            # Its servers name no network, so Nova takes the project's only one.
            self.top["group"] = t.resource(INSTANCE_GROUP, list(self.top), Size=1, **common)
        if self.maybe(0.5):
            key = "AutoScalingRollingUpdate" if self.top["group"]["type"] == AWS_GROUP else "RollingUpdate"
            self.top["group"]["update_policy"] = {key: {"MinInstancesInService": self.chance.choice([0, 1])}}

    def policies(self):
        for name, change in (("up", 1), ("down", -1)):
            adjustment = {"adjustment_type": "change_in_capacity", "scaling_adjustment": change}
            self.top[name] = t.resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=own("group"), **adjustment)
