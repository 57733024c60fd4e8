# SPDX-License-Identifier: Apache-2.0
"""Write the stack that a history starts with. Its names resemble each other, and the outside ones, on purpose."""

from heat_fixes.probes import templates as t
from tests.histories import resource_types as rt
from tests.histories.history import INNER, MEMBER, OUTER, SURROUNDINGS, SWITCH, TOP, outside, own, references
from tests.histories.outside import FLAVORS, PUBLIC, SLAAC

# Seeds take these in turn. A history's stack has its subject for certain, and its steps prefer to change it.
SUBJECTS = ("groups", "servers", "rules", "volumes", "floating", "scaling", "balancer", "pins", "foreign", "trunk")
WITH_GROUPS = ("floating", "scaling", "balancer")
FLAVOR = outside(FLAVORS[0])
MAC_ADDRESS = "fa:16:3e:00:00:50"
HIGH_ADDRESSES = {4: "10.9.0.250", 6: "fd00:9::fa"}  # in the outside subnets
CONSENT = {"heat_fixes": {"delete_before_replace": True}}


def tcp(first, last=None, **more):
    return {"protocol": "tcp", "port_range_min": first, "port_range_max": last or first, **more}


def pools(last):
    return [{"start": "10.1.0.10", "end": f"10.1.0.{last}"}]


def holder(kind, port):
    """Return a resource that holds a port."""
    if kind == rt.SERVER:
        image = outside("image:web-2023", "name")
        return t.resource(kind, name="web-web1", image=image, flavor=FLAVOR, networks=[{"port": port}])
    if kind == rt.INSTANCE:
        port = own(port["own"])  # only Neutron's and Nova's types take names
        return t.resource(kind, ImageId=outside("image:web"), InstanceType=FLAVOR, NetworkInterfaces=[port])
    return t.resource(INNER, port=port)


def inner_file():
    return {"server": holder(rt.SERVER, t.param("port"))}


class StackWriter:
    def __init__(self, chance, subject):
        self.chance, self.subject = chance, subject
        # Stock Heat refuses a stack that names its own resources, and fails many with REPLACE_ALWAYS ports.
        self.names = subject in ("groups", "rules", "floating", "scaling") and self.maybe(0.3)
        self.replaces_ports = subject == "groups" or self.maybe(0.4 if subject in WITH_GROUPS else 0.1)
        self.family = "4" if subject == "balancer" else chance.choice(["4", "4", "46", "46", "6"])
        if subject in ("floating", "pins", "groups") and (self.family == "6" or self.maybe(0.3)):
            self.family = "46"
        self.floating = subject == "floating" or (
            self.family != "6" and self.maybe(0.4 if subject == "groups" else 0.1)
        )
        self.pins = subject == "pins"  # which a stack of one host can
        self.top = {}

    def maybe(self, probability):
        return self.chance.random() < probability

    def own(self, resource):
        return own(resource, "name" if self.names and self.maybe(0.7) else "resource")

    def outside(self, thing, probability_of_a_name=0.3):
        return outside(thing, "name" if self.maybe(probability_of_a_name) else "id")

    def files(self):
        files = {TOP: self.top, SURROUNDINGS: {"motd": "a", "default": "a", SWITCH: True}}
        wiring = {**self.network(), "firewall": self.firewall()}
        if self.pins and self.floating:
            self.top["reserved"] = t.resource(rt.FLOATING_IP, floating_network=self.outside(PUBLIC))
            wiring["reserved"] = own("reserved")
        if self.subject == "balancer":
            wiring["pool"] = self.balancer(wiring)
        if self.subject == "foreign":
            self.retained(wiring)
        layout = self.layout()
        if layout == "flat":
            self.top.update(self.host(wiring))
        elif layout == "instances":
            self.instance_group(wiring)
        else:
            files[MEMBER] = self.host({name: t.param(name) for name in wiring})
            if layout == "nested":
                self.top["nested"] = t.resource(MEMBER, ["interface"] * self.pins, **wiring)
            else:
                self.group(files, wiring)
        is_in_a_group = layout == "group" and self.top["group"]["type"] != rt.CHAIN
        if self.pins or self.subject == "trunk" or (self.floating and not is_in_a_group):
            # Either Heat would fail every update of such a port, for its floating IP, its trunk or its MAC address.
            for _, port in references(files, "replacement_policy"):
                port["replacement_policy"] = "AUTO"
        if self.pins and self.maybe(0.5):
            for name in {"group", "nested", "port", "server"} & self.top.keys():
                self.top[name]["metadata"] = CONSENT
        if any(node["type"] == INNER for _, node in references(files, "type")):
            files[INNER] = inner_file()
        return files

    def layout(self):
        if self.subject in ("groups", "scaling"):
            return "instances" if self.subject == "scaling" and self.maybe(0.15) else "group"
        weights = [15, 10, 75] if self.replaces_ports else [55, 15, 30]
        return self.chance.choices(["flat", "nested", "group"], weights)[0]

    def network(self):
        if self.subject == "foreign" and self.maybe(0.5):
            self.top["net"] = {**t.resource(rt.NET), "external_id": outside(f"network:web{self.family}")}
            return {"network": own("net"), "subnet": self.outside(f"subnet:web{self.family}")}
        if self.subject == "foreign" or (
            self.subject != "floating" and self.maybe(0.2 if self.subject == "groups" else 0.45)
        ):
            return {kind: self.outside(f"{kind}:web{self.family}") for kind in ("network", "subnet")}
        self.top["net"] = t.resource(rt.NET, name="web-net")
        subnets = {"4": {"cidr": "10.1.0.0/24"}, "6": {"cidr": "fd00:1::/64", **SLAAC}}
        if self.maybe(0.5):
            subnets["4"]["allocation_pools"] = pools(40)
        if self.family == "6":
            subnets["6"] = {"cidr": "fd00:1::/64", "ip_version": 6}
        for name, version in zip(["subnet", "subnet6"], self.family):
            self.top[name] = t.resource(rt.SUBNET, name=f"web-{name}", network=self.own("net"), **subnets[version])
        if self.floating:
            gateway = {"network": self.outside(PUBLIC)}
            self.top["router"] = t.resource(rt.ROUTER, name="web-router", external_gateway_info=gateway)
            self.top["interface"] = t.resource(rt.INTERFACE, router=self.own("router"), subnet=self.own("subnet"))
        if self.subject == "floating":
            route = {"destination": "203.0.113.0/25", "nexthop": "10.1.0.9", "router_id": self.own("router")}
            self.top["route"] = t.resource(rt.ROUTE, ["interface"], **route)
        return {"network": self.own("net"), "subnet": self.own("subnet")}

    def firewall(self):
        if self.subject == "foreign":
            self.top["firewall"] = {**t.resource(rt.FIREWALL), "external_id": outside("firewall:web")}
        elif self.subject == "rules" or self.maybe(0.3):
            self.top["firewall"] = t.resource(rt.FIREWALL, name="web-firewall", rules=[tcp(22), tcp(8000, 8080)])
        else:
            return self.outside("firewall:web-open", 0.8)
        if self.subject in ("rules", "foreign") and self.maybe(0.6):
            self.top["rule"] = t.resource(rt.RULE, security_group=own("firewall"), **tcp(25))
        return own("firewall") if self.subject == "foreign" else self.own("firewall")

    def balancer(self, wiring):
        self.top["balancer"] = t.resource(rt.BALANCER, vip_subnet=wiring["subnet"])
        self.top["listener"] = t.resource(rt.LISTENER, loadbalancer=own("balancer"), protocol="HTTP", protocol_port=80)
        self.top["pool"] = t.resource(rt.POOL, listener=own("listener"), protocol="HTTP", lb_algorithm="ROUND_ROBIN")
        return own("pool")

    def retained(self, wiring):
        """Add what must outlive its resource, and what depends on the condition."""
        keepsakes = {
            "archive": t.resource(rt.VOLUME, name="web-archive", size=1),
            "spare": t.resource(rt.PORT, name="web-spare", network=wiring["network"]),
        }
        for name in self.chance.sample(sorted(keepsakes), self.chance.choice([1, 2])):
            self.top[name] = {**keepsakes[name], "deletion_policy": "Retain"}
        optional = t.resource(rt.PORT, name={"if": ["switched", "web-on", "web-off"]}, network=wiring["network"])
        self.top["optional"] = {**optional, "condition": self.chance.choice(["switched", {"not": "switched"}])}

    def host(self, wiring):
        """Return a port and what uses it, or a server with a port of its own."""
        if self.subject in ("servers", "volumes") and not self.floating and self.maybe(0.3):
            resources = {"server": self.server_with_its_own_port(wiring)}
        elif self.pins and self.maybe(0.4):
            return {"server": self.server_with_pins(wiring)}
        else:
            resources = self.port_and_its_users(wiring)
        if self.subject == "volumes":
            resources.update(self.volume())
        return resources

    def port_and_its_users(self, wiring):
        resources = {"port": self.port(wiring)}
        if self.subject in ("servers", "volumes", "pins") or self.maybe(0.6 if self.subject != "balancer" else 0.2):
            is_free_to_vary = self.subject not in ("volumes", "trunk")
            kind = self.chance.choices([rt.SERVER, rt.INSTANCE, INNER], [7, is_free_to_vary, 2 * is_free_to_vary])[0]
            resources["server"] = holder(kind, self.own("port"))
        if "reserved" in wiring:
            link = {"floatingip_id": wiring["reserved"], "port_id": own("port")}
            resources["link"] = t.resource(rt.ASSOCIATION, ["interface"], **link)
        elif self.floating:
            resources.update(self.floating_ip(["interface"] if self.maybe(0.8) else []))
        if "pool" in wiring:
            address = {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}
            member = {"pool": wiring["pool"], "address": address, "protocol_port": 80, "weight": 1}
            resources["member"] = t.resource(rt.POOL_MEMBER, **member)
        if self.subject == "trunk":
            resources.update(self.trunk(wiring))
            resources.get("server", {"depends_on": []})["depends_on"].append("trunk")
        return resources

    def address(self):
        return "10.1.0.50" if "subnet" in self.top else "10.9.0.50"

    def server_with_its_own_port(self, wiring):
        server = holder(rt.SERVER, None)
        network = {"network": wiring["network"]}
        if self.family == "6" and "subnet" in self.top and "get_param" not in wiring["network"]:
            network["fixed_ip"] = "FD00:1::AB"
        server["properties"].update(networks=[network], security_groups=[wiring["firewall"]])
        return server

    def server_with_pins(self, wiring):
        maker = "subnet" if "reserved" in wiring or self.maybe(0.6) else "network"
        network = {maker: wiring[maker], "fixed_ip": self.address()}
        if "reserved" in wiring:
            network["floating_ip"] = wiring["reserved"]
        server = holder(rt.SERVER, None)
        server["properties"]["networks"] = [network]
        return {**server, "depends_on": ["subnet", "interface"]}

    def port(self, wiring):
        policy = "REPLACE_ALWAYS" if self.replaces_ports else "AUTO"
        port = t.resource(rt.PORT, name="web-port", network=wiring["network"], replacement_policy=policy)
        if self.maybe(0.85):
            port["properties"]["security_groups"] = [wiring["firewall"]]
        if self.maybe(0.8):  # or stock Heat fails every --converge
            port["properties"].update(dns_name="", propagate_uplink_status=True)
        if self.pins and self.maybe(0.3):
            port["properties"]["mac_address"] = MAC_ADDRESS
        elif self.pins:
            port["properties"]["fixed_ips"] = [{"ip_address": self.address()}]
        elif self.maybe(0.7 if self.family == "46" else 0.3):
            port["properties"]["fixed_ips"] = [{"subnet": wiring["subnet"]}]
        return port

    def floating_ip(self, depends_on):
        address = t.resource(rt.FLOATING_IP, depends_on, floating_network=self.outside(PUBLIC))
        if self.maybe(0.5):
            address["properties"]["port_id"] = own("port")
            return {"floating_ip": address}
        link = t.resource(rt.ASSOCIATION, depends_on, floatingip_id=own("floating_ip"), port_id=own("port"))
        return {"floating_ip": address, "link": {**link, "condition": "switched"} if self.maybe(0.4) else link}

    def volume(self):
        volume = t.resource(rt.VOLUME, name="web-data", size=1)
        if self.maybe(0.3):
            volume["deletion_policy"] = "Retain"
        attachment = t.resource(rt.ATTACHMENT, instance_uuid=own("server"), volume_id=own("volume"))
        return {"volume": volume, "attachment": {**attachment, "condition": "switched"}}

    def trunk(self, wiring):
        subport = t.resource(rt.PORT, name="web-subport", network=wiring["network"])
        return {"subport": subport, "trunk": t.resource(rt.TRUNK, port=own("port"), sub_ports=sub_ports("subport", 10))}

    def group(self, files, wiring):
        member = {"type": MEMBER, "properties": {**wiring, "label": "a"}}
        weights = [0, 1, 0] if self.subject == "scaling" else [6, 3, 1]
        kind = self.chance.choices([rt.RESOURCE_GROUP, rt.SCALING_GROUP, rt.CHAIN], weights)[0]
        size = 1 if self.pins else self.chance.choice([1, 1, 2])
        if self.subject in ("groups", "scaling") and self.maybe(0.12):
            passed_on = {name: t.param(name) for name in member["properties"]}
            files[OUTER] = {"group": self.sized(rt.SCALING_GROUP, {"type": MEMBER, "properties": passed_on}, 1)}
            member["type"], size = OUTER, 1
        elif self.subject in ("groups", "scaling", "rules") and kind != rt.CHAIN and self.maybe(0.15):
            member = {key: value for key, value in self.port(wiring).items() if key != "depends_on"}
            del files[MEMBER]
        self.top["group"] = self.sized(kind, member, size)
        if "server" in files.get(MEMBER, ()):  # servers take most of a run's time, so one spare has to do
            for _, rolling in references([files.get(OUTER), self.top], "min_in_service"):
                rolling["min_in_service"] = min(rolling["min_in_service"], 1)
        # On stock Heat, a member races with the router interface.
        self.top["group"]["depends_on"] = ["interface"] if "interface" in self.top else []
        if kind == rt.SCALING_GROUP and not self.pins:
            self.policies()
        if kind != rt.CHAIN and member["type"] == MEMBER and self.maybe(0.4):
            path = ["label"] if kind == rt.RESOURCE_GROUP else ["outputs_list", "label"]
            salt = {"list_join": ["", {"get_attr": ["group", *path]}]}
            self.top["user"] = t.resource("OS::Heat::RandomString", salt=salt)

    def sized(self, kind, member, size):
        if kind == rt.CHAIN:
            return t.resource(kind, resources=[member["type"]] * size, resource_properties=member["properties"])
        # A spare member would want the pinned address too.
        rolling = {"min_in_service": 0 if self.pins else self.chance.choice([0, 2]), "max_batch_size": 2}
        if kind == rt.SCALING_GROUP:
            sizes = {"min_size": 1, "max_size": 3, "desired_capacity": size}
            return t.resource(kind, resource=member, rolling_updates=rolling, **sizes)
        group = t.resource(kind, resource_def=member, count=size)
        if self.maybe(0.3):
            group["update_policy"] = {"rolling_update": rolling}
        return group

    def instance_group(self, wiring):
        self.top["launch"] = t.resource(rt.LAUNCH, ImageId=outside("image:web"), InstanceType=FLAVOR)
        common = {"AvailabilityZones": ["nova"], "LaunchConfigurationName": own("launch")}
        subnet = {**wiring["subnet"], "by": "resource" if "own" in wiring["subnet"] else "id"}
        if "net" not in self.top or self.maybe(0.5):
            sizes = {"MinSize": 1, "MaxSize": 3, "DesiredCapacity": 1}
            self.top["group"] = t.resource(rt.AWS_GROUP, VPCZoneIdentifier=[subnet], **sizes, **common)
            self.policies()
        else:
            # Its servers name no network, so Nova takes the project's only one.
            self.top["group"] = t.resource(rt.INSTANCE_GROUP, list(self.top), Size=1, **common)
        if self.maybe(0.5):
            key = "AutoScalingRollingUpdate" if self.top["group"]["type"] == rt.AWS_GROUP else "RollingUpdate"
            self.top["group"]["update_policy"] = {key: {"MinInstancesInService": self.chance.choice([0, 1])}}

    def policies(self):
        for name, change in (("up", 1), ("down", -1)):
            adjustment = {"adjustment_type": "change_in_capacity", "scaling_adjustment": change}
            self.top[name] = t.resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=own("group"), **adjustment)


def sub_ports(port, tag):
    return [{"port": own(port), "segmentation_type": "vlan", "segmentation_id": tag}]
