# SPDX-License-Identifier: Apache-2.0
"""A new project with one plain member, and what it has besides the stack."""

import fcntl
import uuid

from heat_fixes.probes import Sandbox
from heat_fixes.probes.sandbox import call
from tests.cloud.cloud import FLAVOR
from tests.twins.stacks import SLAAC

PUBLIC = "twins-public"


def public_network(cloud):
    """Make the external network that all projects use, unless the cloud has it."""
    with (cloud.directory / "twins.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if cloud.call("GET", "neutron", f"/v2.0/networks?name={PUBLIC}")["networks"]:
            return
        network = {"name": PUBLIC, "router:external": True}
        network_id = cloud.call("POST", "neutron", "/v2.0/networks", json={"network": network})["network"]["id"]
        subnet = {"network_id": network_id, "cidr": "198.19.128.0/20", "ip_version": 4, "enable_dhcp": False}
        cloud.call("POST", "neutron", "/v2.0/subnets", json={"subnet": subnet})


class Project:
    def __init__(self, heat):
        cloud, self.name = heat.cloud, "twin-" + uuid.uuid4().hex[:8]
        self.id = cloud.add_member(self.name)
        self.sandbox = Sandbox(heat.connect(self.name))
        self.neutron = self.sandbox.neutron
        self.things = {}  # {"kind:name": ID}

    def nova(self, method, path, body=None):
        return call(self.sandbox.connection.compute, method, path, body)

    def glance(self, method, path, body=None):
        return call(self.sandbox.connection.image, method, path, body)

    def find(self, thing, by):
        """Return an outside thing as a template gives it."""
        name = PUBLIC if thing == "public:public" else thing.partition(":")[2]
        return self.things[thing] if by == "id" else name

    def make(self, things):
        """Make the outside things that a history mentions."""
        for thing in sorted(things, key=lambda each: each != "public:public"):
            kind, _, name = thing.partition(":")
            if thing in self.things:
                continue
            if kind == "public":
                self.things[thing] = self.neutron("GET", "/networks", name=PUBLIC)["networks"][0]["id"]
            elif kind == "flavor":
                self.things[thing] = next(
                    f["id"] for f in self.nova("GET", "/flavors")["flavors"] if f["name"] == FLAVOR
                )
            elif kind == "firewall":
                self.things[thing] = self._create("security_group", name=name)
            elif kind == "image":
                self._make_image(name)
            else:
                self._make_network(name)

    def _create(self, kind, **fields):
        return self.neutron("POST", f"/{kind.replace('_', '-')}s", {kind: fields})[kind]["id"]

    def _make_image(self, name):
        image = {"name": name, "disk_format": "raw", "container_format": "bare"}
        self.things[f"image:{name}"] = image_id = self.glance("POST", "/images", image)["id"]
        headers = {"Content-Type": "application/octet-stream"}
        self.sandbox.connection.image.put(f"/images/{image_id}/file", data=bytes(4096), headers=headers)

    def _make_network(self, name):
        """Its name ends in its IP versions. The first subnet has the same name."""
        self.things[f"network:{name}"] = network = self._create("network", name=name)
        subnets = {
            "web4": [{"cidr": "10.9.0.0/24", "ip_version": 4}],
            "web6": [{"cidr": "fd00:9::/64", "ip_version": 6}],
            "web46": [{"cidr": "10.9.0.0/24", "ip_version": 4}, {"cidr": "fd00:9::/64", **SLAAC}],
        }
        for label, subnet in zip([name, "slaac"], subnets[name]):
            self.things[f"subnet:{label}"] = self._create("subnet", name=label, network_id=network, **subnet)
        if "public:public" in self.things:
            router = self._create("router", external_gateway_info={"network_id": self.things["public:public"]})
            self.things["router:outside"] = router
            self.neutron("PUT", f"/routers/{router}/add_router_interface", {"subnet_id": self.things[f"subnet:{name}"]})
