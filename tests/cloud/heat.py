# SPDX-License-Identifier: Apache-2.0
"""Run a Heat, with the package or without, in the embedded cloud. Several can run side by side."""

import configparser
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from heat_fixes.patching.discovery import NAMESPACE
from heat_fixes.probes import Sandbox
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.cloud.install import REPOSITORY
from tests.cloud.processes import SITE, CloudError, Processes, free_port

# The line that an engine logs once its message queues exist. A call sent earlier is lost.
ENGINE_READY = " is started"
WORK_WATCH = Path(__file__).with_name("work_watch")
OPERATOR = "service"  # has the admin role, and the service role that Neutron wants for a binding profile


class Heat:
    """A running Heat. The two that `running_pair` starts are called "heat" and "stock"."""

    def __init__(self, cloud, name, port=None):
        self.cloud, self.name = cloud, name
        self.port = port or cloud.ports[name]
        self.config = cloud.directory / f"{name}.conf"
        self.work_in_progress = cloud.directory / f"{name}.work"  # for the plugin work_watch
        # Its own entry in the catalog tells it from the others. Old SDKs fail on an endpoint override for Heat.
        self.service_type = f"orchestration-{name}"

    def connect(self, user="admin", project=None):
        connection = self.cloud.connect(user, project, orchestration_service_type=self.service_type)
        connection.embedded_heat = self  # for a helper that is given only a stack, and must read the database
        return connection

    def sandbox(self, user="demo", project=None):
        """Return a sandbox with all that a probe can ask for."""
        colleague, stranger = self.connect("colleague", project or user), self.connect("stranger")
        return Sandbox(self.connect(user, project), {"image": IMAGE, "flavor": FLAVOR}, colleague, stranger)

    def sandbox_for(self, probe):
        return self.sandbox(OPERATOR if probe.needs_admin else "demo")

    def needs(self, fix):
        return f" {fix}: not needed on this Heat" not in self.log()

    def variables(self, user="admin"):
        """Return the OS_* variables that point a client at this Heat."""
        options = {**self.cloud.credentials(user), "orchestration_service_type": self.service_type}
        return {f"OS_{key.upper()}": value for key, value in options.items()}

    def write_clouds(self, path, colleagues_project="demo"):
        """Write a clouds.yaml that names each user, for this Heat."""
        users = {name: self.cloud.credentials(name) for name in ("demo", "stranger", OPERATOR)}
        users["colleague"] = self.cloud.credentials("colleague", colleagues_project)
        clouds = {name: {"auth": auth, "orchestration_service_type": self.service_type} for name, auth in users.items()}
        path.write_text(json.dumps({"clouds": clouds}))
        return path

    def logs(self):
        return sorted(self.cloud.directory.glob(f"{self.name}*.log"))

    def log(self):
        return "".join(path.read_text() for path in self.logs())

    def swallowed_errors(self):
        return [line for line in self.log().splitlines() if " ERROR heat_fixes [" in line]

    def database_url(self):
        return self._settings()["database"]["connection"]

    @property
    def is_legacy(self):
        return not self._settings().getboolean("DEFAULT", "convergence_engine", fallback=True)

    def _settings(self):
        config = configparser.RawConfigParser()
        config.read(self.config)
        return config


def plugin_dir(prefix=sys.prefix):
    return subprocess.check_output([f"{prefix}/bin/heat-fixes", "plugin-dir"], text=True).strip()


def watched_plugin_dirs():
    """Return the package's entry, and that of the plugin which notices a call that has not passed the gate."""
    return f"{plugin_dir()},{Path(__file__).with_name('gate_watch')}"


@contextlib.contextmanager
def running_heat(cloud, *engines, name=None, database=None, prefix=sys.prefix, etc=None, edit=None, **variables):
    """Yield a Heat with one engine for each argument: its heat.conf settings, as {section: {key: value}}.

    `edit` may change each finished file. Without a broker, the one engine runs in the API's process.
    The Heat's `kill_and_restart()` ends its processes with SIGKILL, and starts them again.
    """
    heat = Heat(cloud, name) if name else Heat(cloud, "h" + uuid.uuid4().hex[:8], free_port())
    cloud.add_to_catalog(heat.service_type, f"http://127.0.0.1:{heat.port}/v1/%(project_id)s")
    transport = cloud.backend.transport()

    def configure(path, settings):
        overrides = {**settings, "DEFAULT": {"plugin_dirs": "/nonexistent", **settings.get("DEFAULT", {})}}
        heat_etc = etc or Path(prefix, "etc/heat")
        cloud.configure("heat", path, database or heat.name, overrides, transport, heat_etc=heat_etc)
        if edit:
            edit(path)
        return ["--config-file", path]

    with Processes(cloud.directory) as processes:
        config = configure(heat.config, engines[0])
        processes.run(f"{heat.name}-manage", f"{prefix}/bin/heat-manage", *config, "db_sync")
        if not cloud.full:
            cloud.backend.never_reuse_ids(database or heat.name)
        workers = {f"{heat.name}-engine{i}": settings for i, settings in enumerate(engines)} if cloud.full else {}

        variables["WORK_IN_PROGRESS"] = heat.work_in_progress

        def start():
            shutil.rmtree(heat.work_in_progress, ignore_errors=True)  # the work of a killed engine never ends
            heat.work_in_progress.mkdir()
            starts = heat.log().count(ENGINE_READY) + len(workers)
            for worker, settings in workers.items():
                own = configure(cloud.directory / f"{worker}.conf", settings)
                processes.start(worker, f"{prefix}/bin/heat-engine", *own, **variables)
            processes.serve(heat.name, [f"{prefix}/bin/python3"], "heat", heat.port, *config, **variables)
            for worker in workers:
                processes.wait(worker, lambda: heat.log().count(ENGINE_READY) >= starts)
            heat.engine_pids = [processes.children[each].pid for each in workers or [heat.name]]

        def kill_and_restart():
            for process in (*workers, heat.name):
                processes.kill(process)
            start()

        start()
        heat.kill_and_restart = kill_and_restart
        yield heat


def with_package(settings=None, **switches):
    """Return the heat.conf settings of an engine that loads the package."""
    return {"DEFAULT": {"plugin_dirs": watched_plugin_dirs(), **(settings or {})}, "heat_fixes": switches}


def switched_on():
    """Return the switches of the fixes that FIXES_ON names, besides those that are on by default."""
    return dict.fromkeys(os.environ.get("FIXES_ON", "").split(), True)


@contextlib.contextmanager
def running_pair(cloud, engines=1, settings=None, commit=None):
    """Yield stock Heat and one with the package. They share a database, so either can update any stack."""
    with running_heat(cloud, {"DEFAULT": settings or {}}, name="stock", database="heat") as stock:
        if commit:
            with_fixes = running_commit(cloud, commit, settings, name="heat")
        else:
            with_fixes = running_heat(cloud, *[with_package(settings, **switched_on())] * engines, name="heat")
        with with_fixes as fixed:
            yield stock, fixed


@contextlib.contextmanager
def running_commit(cloud, commit, settings=None, name=None):
    """Yield a Heat with the package as it was at a commit, on the database of the pair."""
    with tempfile.TemporaryDirectory(dir=cloud.directory) as source:
        settings = {"plugin_dirs": export_commit(commit, source), **(settings or {})}
        variables = {"PYTHONPATH": f"{source}:{SITE}"}
        with running_heat(cloud, {"DEFAULT": settings}, name=name, database="heat", **variables) as heat:
            yield heat


def export_commit(commit, directory):
    """Put the package as it was at a commit into a directory, and return its entry for `plugin_dirs`."""
    archive = subprocess.run(
        ["git", "-C", REPOSITORY, "archive", commit, "heat_fixes", "setup.cfg"], capture_output=True
    )
    if archive.returncode:
        raise CloudError(f"this checkout has no package at {commit!r}. Name a commit from its git history.")
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    setup = configparser.RawConfigParser()
    setup.read(Path(directory, "setup.cfg"))
    register("heat_fixes", setup["options.entry_points"][NAMESPACE], directory)  # this hides the checkout's own
    return f"{directory}/heat_fixes/plugin"


def register(distribution, entry_points, directory):
    """Give a directory of PYTHONPATH the metadata that pip would, for some lines of entry points."""
    metadata = Path(directory, f"{distribution}-0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(f"[{NAMESPACE}]\n{entry_points}\n")
