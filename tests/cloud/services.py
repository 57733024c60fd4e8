# SPDX-License-Identifier: Apache-2.0
"""Start the services around Heat, and give them users, a flavor and an image."""

import contextlib
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor

from tests.cloud import debian, guests, install, namespaces, ovn
from tests.cloud.cloud import FLAVOR, IMAGE, Cloud
from tests.cloud.processes import SITE, CloudError, Processes, say

CATALOG = {
    "neutron": ("network", ""),
    "heat": ("orchestration", "/v1/%(project_id)s"),
    "nova": ("compute", "/v2.1"),
    "glance": ("image", ""),
    "placement": ("placement", ""),
}
# The services that run only when they are asked for.
EXTRA_SERVICES = {"cinder": ("volumev3", "/v3"), "octavia": ("load-balancer", "")}
# All that a cloud can be started with. One may have settings, in etc/SERVICE-EXTRA.conf.
EXTRAS = [*EXTRA_SERVICES, "ovn", "guests", "paging"]
VOLUME_TYPES = {
    "standard": {"volume_backend_name": "near"},
    "fast": {"volume_backend_name": "near"},
    "shared": {"volume_backend_name": "near", "multiattach": "<is> True"},
    "archive": {"volume_backend_name": "far"},
}
# Neutron's migrations do not run on SQLite; its models do.
NEUTRON_TABLES = (
    "import sys, sqlalchemy; from neutron.db.migration.models import head;"
    "head.get_metadata().create_all(sqlalchemy.create_engine(sys.argv[1]))"
)
OCTAVIA_TABLES = "import sys, embedded_octavia; embedded_octavia.create_tables(sys.argv[1])"
# nova-manage for a Nova that is already writing to its database. Nova comes first, since it may patch for eventlet.
LIVE_NOVA_MANAGE = "import sys, nova.cmd.manage, embedded_sqlite; sys.exit(nova.cmd.manage.main())"


@contextlib.contextmanager
def running_cloud(full=False, extras=()):
    """Yield a new cloud without Heat. On the way out, stop it and delete its data."""
    extras = [*extras, "ovn"] if "guests" in extras else extras
    if "guests" in extras and (full or "cinder" in extras):
        raise CloudError("real guests run neither with --full, nor with Cinder, whose volumes hold no data.")
    if "ovn" in extras:
        debian.check_this_machine()
    venv = install.services_venv()
    extra_venvs = {extra: install.services_venv(extra) for extra in extras if extra in EXTRA_SERVICES}
    if "ovn" in extras:
        namespaces.enter()  # after the installations, since those namespaces have no way out
    with tempfile.TemporaryDirectory(prefix="heat-fixes-") as directory:
        cloud = Cloud.create(directory, full, extras)
        # The pool closes last: its jobs end only when the processes they wait for are gone.
        with ThreadPoolExecutor(4) as pool, Processes(cloud.directory) as processes:
            say(f"starting a cloud on loopback, in {directory}")
            cloud.backend.start(processes)
            services = Services(cloud, venv, processes)
            steps = [services.keystone, services.neutron, services.nova_databases, services.placement_and_glance]
            for job in [pool.submit(step) for step in steps]:
                job.result()
            extra_jobs = [
                pool.submit(getattr(Services(cloud, own, processes), extra)) for extra, own in extra_venvs.items()
            ]
            services.nova()
            for job in extra_jobs:
                job.result()
            yield cloud
            say("stopping the cloud")


class Services:
    def __init__(self, cloud, venv, processes):
        self.cloud, self.venv, self.processes = cloud, venv, processes
        self.call = cloud.call

    def configure(self, service, filename=None, **values):
        path = self.cloud.directory / (filename or f"{service}.conf")
        return self.cloud.configure(service, path, venv=self.venv, **values)

    def manage(self, program, config, *argv):
        self.processes.run(program, self.venv / "bin" / program, "--config-file", config, *argv)

    def serve(self, name, application, *argv, **variables):
        python = [self.venv / "bin/python"]
        self.processes.serve(name, python, application, self.cloud.ports[name], *argv, **variables)
        say(f"{name} is up")

    def keystone(self):
        config = self.configure("keystone")
        owner = ["--keystone-user", os.getuid(), "--keystone-group", os.getgid()]
        self.manage("keystone-manage", config, "db_sync")
        self.manage("keystone-manage", config, "fernet_setup", *owner)
        self.manage("keystone-manage", config, "credential_setup", *owner)
        urls = [f"--bootstrap-{i}-url={self.cloud.url('keystone', '/v3')}" for i in ("public", "internal", "admin")]
        bootstrap = ["bootstrap", "--bootstrap-password", self.cloud.password, "--bootstrap-region-id", "RegionOne"]
        self.manage("keystone-manage", config, *bootstrap, *urls)
        self.serve("keystone", "keystone.wsgi.api", OS_KEYSTONE_CONFIG_DIR=self.cloud.directory)
        self._identities()

    def _identities(self):
        create = self.cloud.add_to_keystone
        create("role", name="heat_stack_user")
        roles = {role["name"]: role["id"] for role in self.call("GET", "keystone", "/v3/roles")["roles"]}
        heat_domain, demo = create("domain", name="heat"), create("project", name="demo")
        for name, domain, target, granted in (
            ("service", "default", f"projects/{create('project', name='service')}", ["admin", "service"]),
            ("demo", "default", f"projects/{demo}", ["member"]),
            ("colleague", "default", f"projects/{demo}", ["member"]),
            ("stranger", "default", f"projects/{create('project', name='stranger')}", ["member"]),
            ("heat_domain_admin", heat_domain, f"domains/{heat_domain}", ["admin"]),
        ):
            user = create("user", name=name, domain_id=domain, password=self.cloud.password)
            for role in granted:
                self.call("PUT", "keystone", f"/v3/{target}/users/{user}/roles/{roles[role]}")
        extras = {name: entry for name, entry in EXTRA_SERVICES.items() if name in self.cloud.extras}
        for name, (kind, path) in {**CATALOG, **extras}.items():
            self.cloud.add_to_catalog(kind, self.cloud.url(name, path))

    def neutron(self):
        config = self.configure("neutron")
        if self._neutron_is_on_mariadb():
            self.manage("neutron-db-manage", config, "upgrade", "heads")
        else:
            database = self.cloud.backend.database("neutron")
            self.processes.run("neutron-tables", self.venv / "bin/python", "-c", NEUTRON_TABLES, database)
        # Neutron fills its VXLAN pool only if it finds no marker file in the temp dir.
        variables = {"TMPDIR": config.with_suffix(".state")}
        if "ovn" in self.cloud.extras:
            ovn.start(self.processes)
            variables.update(ovn.variables_for_neutron(config.with_suffix(".state")))
        self.serve("neutron", "neutron.wsgi.api", "--config-file", config, **variables)

    def _neutron_is_on_mariadb(self):
        return self.cloud.full or "ovn" in self.cloud.extras

    def _default_egress_rules(self):
        """Neutron's migrations would have made these, for each new security group."""
        for ethertype in ("IPv4", "IPv6"):
            rule = {
                "direction": "egress",
                "ethertype": ethertype,
                "used_in_default_sg": True,
                "used_in_non_default_sg": True,
            }
            self.call(
                "POST", "neutron", "/v2.0/default-security-group-rules", json={"default_security_group_rule": rule}
            )

    def placement_and_glance(self):
        self.manage("placement-manage", self.configure("placement"), "db", "sync")
        self.serve("placement", "placement.wsgi.api", OS_PLACEMENT_CONFIG_DIR=self.cloud.directory)
        self.manage("glance-manage", self.configure("glance", "glance-api.conf"), "db", "sync")
        (self.cloud.directory / "glance-api-paste.ini").symlink_to(self.venv / "etc/glance/glance-api-paste.ini")
        self.serve("glance", "glance.wsgi.api", OS_GLANCE_CONFIG_DIR=self.cloud.directory)

    def nova_databases(self):
        database = self.cloud.backend.database
        config = self.configure("nova", api_connection=database("nova_api"))
        self.manage("nova-manage", config, "api_db", "sync")
        self.manage("nova-manage", config, "cell_v2", "map_cell0", "--database_connection", database("nova_cell0"))
        self.manage("nova-manage", config, "cell_v2", "create_cell", "--name", "cell1")
        self.manage("nova-manage", config, "db", "sync")

    def nova(self):
        # Neutron loads its policy for the first write, and answers 403 to a request that arrives meanwhile.
        network = self.call("POST", "neutron", "/v2.0/networks", json={"network": {}})["network"]
        self.call("DELETE", "neutron", f"/v2.0/networks/{network['id']}")
        if not self._neutron_is_on_mariadb():
            self._default_egress_rules()
        config = self.cloud.directory / "nova.conf"
        for worker in ["nova-conductor", "nova-scheduler", "nova-compute"] if self.cloud.full else []:
            self.processes.start(worker, self.venv / "bin" / worker, "--config-file", config)
        if "guests" in self.cloud.extras:
            self._nova_on_libvirt(config)
        else:
            # The paste file must come first.
            self.serve("nova", "nova", OS_NOVA_CONFIG_FILES=f"{self.venv}/etc/nova/api-paste.ini;{config}")
        self.processes.wait("nova", lambda: self.call("GET", "placement", "/resource_providers")["resource_providers"])
        manage = [self.venv / "bin/python", "-c", LIVE_NOVA_MANAGE, "--config-file", config]
        self.processes.run("nova-manage", *manage, "cell_v2", "discover_hosts")
        ram, properties = 64, {}
        if "guests" in self.cloud.extras:
            boot = {"kernel_id": self._upload(guests.kernel()), "ramdisk_id": self._upload(guests.ramdisk())}
            ram, properties = 256, {**boot, **guests.IMAGE_PROPERTIES}
        self.call("POST", "nova", "/v2.1/flavors", json={"flavor": {"name": FLAVOR, "ram": ram, "vcpus": 1, "disk": 1}})
        self._upload(bytes(4096), name=IMAGE, **properties)

    def _nova_on_libvirt(self, config):
        guests.start_libvirt(self.processes)
        (config.with_suffix(".state") / "instances").mkdir()
        site = shutil.copytree(SITE, self.cloud.directory / "site")  # where the unpacked Python sees it
        variables = {"PYTHONPATH": site, "OS_NOVA_CONFIG_FILES": f"{guests.NOVA_PASTE};{config}"}
        self.processes.serve("nova", namespaces.in_debian("python3"), "nova", self.cloud.ports["nova"], **variables)
        say("nova is up")

    def _upload(self, data, **properties):
        image = {"disk_format": "raw", "container_format": "bare", "visibility": "public", **properties}
        image_id = self.call("POST", "glance", "/v2/images", json=image)["id"]
        headers = {"Content-Type": "application/octet-stream"}
        self.call("PUT", "glance", f"/v2/images/{image_id}/file", data=data, headers=headers)
        return image_id

    def cinder(self):
        config = self.configure("cinder")
        self.manage("cinder-manage", config, "db", "sync")
        self.serve("cinder", "cinder", "--config-file", config)
        for name, specs in VOLUME_TYPES.items():
            self.call("POST", "cinder", "/v3/types", json={"volume_type": {"name": name, "extra_specs": specs}})
        pools = "/v3/scheduler-stats/get_pools"
        self.processes.wait("cinder", lambda: len(self.call("GET", "cinder", pools)["pools"]) == 2)

    def octavia(self):
        config = self.configure("octavia")
        if self.cloud.full:
            self.manage("octavia-db-manage", config, "upgrade", "head")
        else:
            database = self.cloud.backend.database("octavia")
            self.processes.run("octavia-tables", self.venv / "bin/python", "-c", OCTAVIA_TABLES, database)
        self.serve("octavia", "octavia", "--config-file", config)
