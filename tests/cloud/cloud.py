# SPDX-License-Identifier: Apache-2.0
"""What there is to know about one embedded cloud: its directory, ports, password and config files."""

import configparser
import functools
import json
import secrets
import string
import warnings
from pathlib import Path

import openstack

from tests.cloud import backends
from tests.cloud.processes import free_port

PORTS = "keystone neutron heat stock nova glance placement cinder octavia mariadb rabbitmq epmd erlang".split()
IMAGE, FLAVOR = "embedded", "m1.small"
ETC = Path(__file__).with_name("etc")


class Cloud:
    """Any process can open a running cloud by its directory."""

    def __init__(self, directory):
        self.directory = Path(directory)
        facts = json.loads((self.directory / "cloud.json").read_text())
        self.ports, self.password, self.full = facts["ports"], facts["password"], facts["full"]
        self.extras = facts["extras"]
        light = backends.LightWithOVN if "ovn" in self.extras else backends.Light
        self.backend = (backends.Full if self.full else light)(self)

    @classmethod
    def create(cls, directory, full, extras):
        ports = {name: free_port() for name in PORTS}
        facts = {"ports": ports, "password": secrets.token_hex(16), "full": full, "extras": list(extras)}
        Path(directory, "cloud.json").write_text(json.dumps(facts))
        return cls(directory)

    def url(self, service, path=""):
        return f"http://127.0.0.1:{self.ports[service]}{path}"

    def credentials(self, user="admin", project=None):
        return {
            "auth_url": self.url("keystone", "/v3"),
            "username": user,
            "password": self.password,
            "user_domain_id": "default",
            "project_name": project or user,
            "project_domain_id": "default",
        }

    def connect(self, user="admin", project=None, **options):
        warnings.filterwarnings("ignore", module="openstack")
        return openstack.connection.Connection(auth=self.credentials(user, project), **options)

    @functools.cached_property
    def _admin(self):
        return self.connect()

    def call(self, method, service, path, **request):
        if service == "keystone":  # on threads and under load, it now and then refuses its own admin
            request.update(status_code_retries=3, retriable_status_codes=[403])
        reply = self._admin.session.request(self.url(service, path), method, **request)
        return reply.json() if reply.content else None

    def add_to_keystone(self, kind, **fields):
        return self.call("POST", "keystone", f"/v3/{kind}s", json={kind: fields})[kind]["id"]

    def add_member(self, name):
        """Make a project with one plain member, both of this name, and return the project's ID."""
        project = self.add_to_keystone("project", name=name, domain_id="default")
        self.add_user(name, project, ["member"])
        return project

    def add_user(self, name, project_id, roles):
        self.add_to_keystone("user", name=name, domain_id="default", password=self.password)
        for role_name in roles:
            self.grant(name, project_id, role_name)

    def grant(self, user_name, project_id, role_name):
        (user,) = self.call("GET", "keystone", f"/v3/users?name={user_name}")["users"]
        (role,) = self.call("GET", "keystone", f"/v3/roles?name={role_name}")["roles"]
        self.call("PUT", "keystone", f"/v3/projects/{project_id}/users/{user['id']}/roles/{role['id']}")

    def add_to_catalog(self, service_type, url):
        service = self.add_to_keystone("service", name=service_type, type=service_type)
        for interface in ("public", "internal"):
            self.add_to_keystone("endpoint", service_id=service, interface=interface, region_id="RegionOne", url=url)

    def calls(self, service):
        """Return a service's access log, as (method, path, status, user agent, project)."""
        return [line.split(" ") for line in (self.directory / f"{service}.access").read_text().splitlines()]

    def render(self, template, **values):
        auth = {"auth_type": "password", **self.credentials("service")}
        return string.Template((ETC / template).read_text()).substitute(
            {f"{name}_port": port for name, port in self.ports.items()},
            password=self.password,
            keystone_url=auth["auth_url"],
            service_auth="\n".join(f"{key} = {value}" for key, value in auth.items()),
            **values,
        )

    def configure(self, service, path, database=None, overrides=None, transport=None, **values):
        """Write a service's config file, with a database and a transport of its own."""
        state = path.with_suffix(".state")
        state.mkdir(exist_ok=True)
        values["transport"] = transport or self.backend.transport()
        connection = self.backend.database(database or service)
        config = configparser.RawConfigParser(default_section="(none)")
        optional = [f"{service}-{extra}.conf" for extra in self.extras]
        for template in ("common.conf", f"{service}.conf", *filter(lambda name: (ETC / name).exists(), optional)):
            config.read_string(self.render(template, config=path, state=state, connection=connection, **values))
        config.read_dict(overrides or {})
        with path.open("w") as file:
            config.write(file)
        return path
