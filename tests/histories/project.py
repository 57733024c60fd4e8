# SPDX-License-Identifier: Apache-2.0
"""A new project with one plain member, and what is made by hand in it."""

import fcntl
import uuid

import tenacity
from keystoneauth1.exceptions import Unauthorized

from heat_fixes.probes import Sandbox
from tests.functional.support import eventually
from tests.histories import outside
from tests.histories.records import NewLines


def _name(label):
    return label.partition(":")[2]


def prepare(cloud):
    """Make the external network and the second flavor that all projects use, unless the cloud has them."""
    with (cloud.directory / "histories.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if cloud.call("GET", "neutron", f"/v2.0/networks?name={_name(outside.PUBLIC)}")["networks"]:
            return
        flavor = {"name": _name(outside.FLAVORS[1]), "ram": 96, "vcpus": 1, "disk": 1}
        cloud.call("POST", "nova", "/v2.1/flavors", json={"flavor": flavor})
        network = {"name": _name(outside.PUBLIC), "router:external": True}
        network_id = cloud.call("POST", "neutron", "/v2.0/networks", json={"network": network})["network"]["id"]
        subnet = {"network_id": network_id, "cidr": "198.19.128.0/20", "ip_version": 4, "enable_dhcp": False}
        cloud.call("POST", "neutron", "/v2.0/subnets", json={"subnet": subnet})


# On threads and under load, Keystone's cache now and then misses a new role.
@tenacity.retry(retry=tenacity.retry_if_exception_type(Unauthorized), stop=tenacity.stop_after_attempt(3), reraise=True)
def _new_member(heat):
    name = "history-" + uuid.uuid4().hex[:8]
    project_id = heat.cloud.add_member(name)
    sandbox = Sandbox(heat.connect(name))
    sandbox.connection.session.get_token()
    return name, project_id, sandbox


class Project:
    def __init__(self, heat):
        self.cloud = heat.cloud
        self.name, self.id, self.sandbox = _new_member(heat)
        self.things = {}  # the ID of each outside thing, by its label
        self._calls, self._posted_to = NewLines(self.cloud.directory.glob("*.access")), set()

    def posted_to(self):
        """Return the last word of each path that the project has sent a POST to. Any other collection is empty."""
        requests = [line.split() for line in self._calls.read(self.id, once=True)]
        self._posted_to |= {path.rpartition("/")[2] for method, path, *_ in requests if method == "POST"}
        return self._posted_to

    def find(self, label, by):
        """Return an outside thing as a template gives it."""
        return self.things[label] if by == "id" else _name(label)

    def make(self, labels):
        """Make the outside things that a history mentions."""
        flavors = {each["name"]: each["id"] for each in self.sandbox.nova("GET", "/flavors")["flavors"]}
        self.things.update({label: flavors[_name(label)] for label in outside.FLAVORS})
        if outside.PUBLIC in labels:
            (public,) = self.sandbox.neutron("GET", "/networks", name=_name(outside.PUBLIC))["networks"]
            self.things[outside.PUBLIC] = public["id"]
        makers = {"firewall": self.make_firewall, "image": self._make_image}
        for label in sorted(labels):
            if label not in self.things:
                makers.get(label.partition(":")[0], self._make_network)(_name(label))

    def _create(self, kind, **fields):
        return self.sandbox.neutron("POST", f"/{kind.replace('_', '-')}s", {kind: fields})[kind]["id"]

    def make_firewall(self, name):
        self.things[f"firewall:{name}"] = group = self._create("security_group", name=name)
        self._create("security_group_rule", security_group_id=group, direction="ingress", **outside.RULE)

    def _make_image(self, name):
        image = {"name": name, "disk_format": "raw", "container_format": "bare"}
        self.things[f"image:{name}"] = image_id = self.sandbox.glance("POST", "/images", image)["id"]
        headers = {"Content-Type": "application/octet-stream"}
        self.sandbox.connection.image.put(f"/images/{image_id}/file", data=bytes(4096), headers=headers)
        eventually(lambda: self.sandbox.glance("GET", f"/images/{image_id}")["status"] == "active")

    def _make_network(self, name):
        """It has a port that no template mentions."""
        self.things[f"network:{name}"] = network = self._create("network", name=name)
        for label, subnet in outside.SUBNETS.items():
            if subnet["network"] == f"network:{name}":
                fields = {key: value for key, value in subnet.items() if key != "network"}
                self.things[label] = self._create("subnet", name=_name(label), network_id=network, **fields)
        address = {
            "subnet_id": self.things[f"subnet:{name}"],
            "ip_address": "fd00:9::9" if name == "web6" else "10.9.0.9",
        }
        self.things["port:bystander"] = self._create("port", name="bystander", network_id=network, fixed_ips=[address])
        if outside.PUBLIC in self.things:
            router = self._create("router", external_gateway_info={"network_id": self.things[outside.PUBLIC]})
            self.things["router:outside"] = router
            interface = {"subnet_id": self.things[f"subnet:{name}"]}
            self.sandbox.neutron("PUT", f"/routers/{router}/add_router_interface", interface)
