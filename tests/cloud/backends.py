# SPDX-License-Identifier: Apache-2.0
"""Where the services keep their data, and how they pass messages."""

import contextlib
import getpass
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

from tests.cloud import namespaces
from tests.cloud.processes import CloudError, listening

RABBITMQ = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")  # Debian's, without the su wrapper
VIRTUAL_HOSTS = 64


class Light:
    """SQLite and no broker: needs nothing but Python."""

    def __init__(self, cloud):
        self.cloud = cloud

    def start(self, processes):
        """There is no server to start."""

    def database(self, name):
        return f"sqlite:///{self.cloud.directory}/{name}.sqlite?timeout=60"

    def never_reuse_ids(self, name):
        """Heat deletes rows by IDs that it remembers, and SQLite would have given those to new rows."""
        with contextlib.closing(sqlite3.connect(f"{self.cloud.directory}/{name}.sqlite", 60)) as database:
            database.executescript(
                """
                CREATE TABLE IF NOT EXISTS first_with_a_sequence (id INTEGER PRIMARY KEY AUTOINCREMENT);
                PRAGMA writable_schema = ON;
                UPDATE sqlite_master SET sql = replace(sql, 'PRIMARY KEY (id)', 'PRIMARY KEY (id AUTOINCREMENT)')
                 WHERE type = 'table' AND sql GLOB '*[^_]id INTEGER NOT NULL*';
                """
            )

    def transport(self):
        return "fake://"


class LightWithOVN(Light):
    """OVN's driver writes to Neutron's database from a second thread, for which the first waits in a transaction."""

    def start(self, processes):
        MariaDB(self.cloud).start(processes)

    def database(self, name):
        return MariaDB(self.cloud).database(name) if name == "neutron" else super().database(name)


class MariaDB:
    """The distribution's MariaDB, or beside OVN the one that is unpacked with it."""

    def __init__(self, cloud):
        self.cloud = cloud
        self.socket = f"--socket={cloud.directory}/mariadb.sock"
        self.user = f"--user={getpass.getuser()}"
        self.prefix = namespaces.in_debian() if "ovn" in cloud.extras else []

    def start(self, processes):
        port = self.cloud.ports["mariadb"]
        common = ["--no-defaults", f"--datadir={self.cloud.directory}/mariadb", self.user, "--skip-name-resolve"]
        processes.run("mariadb-setup", *self.prefix, "mariadb-install-db", *common, "--skip-test-db")
        tuning = ["--max-connections=1000", "--innodb-flush-log-at-trx-commit=0"]
        address = ["--bind-address=127.0.0.1", f"--port={port}", self.socket]
        processes.start("mariadb", *self.prefix, "mariadbd", *common, *tuning, *address)
        processes.wait("mariadb", lambda: listening(port))
        self._sql(f"GRANT ALL ON *.* TO cloud@'127.0.0.1' IDENTIFIED BY '{self.cloud.password}'")

    def database(self, name):
        self._sql(f"CREATE DATABASE IF NOT EXISTS `{name}` CHARACTER SET utf8")
        return f"mysql+pymysql://cloud:{self.cloud.password}@127.0.0.1:{self.cloud.ports['mariadb']}/{name}"

    def _sql(self, statement):
        subprocess.check_call([*self.prefix, "mariadb", "--no-defaults", self.socket, self.user, "-e", statement])


class Full(MariaDB):
    """MariaDB and RabbitMQ, from the distribution's packages."""

    def start(self, processes):
        if not (RABBITMQ.exists() and shutil.which("mariadbd", path=os.environ["PATH"] + ":/usr/sbin")):
            raise CloudError("--full needs Debian's or Ubuntu's mariadb-server and rabbitmq-server packages.")
        self._start_rabbitmq(processes)
        super().start(processes)
        processes.wait("rabbitmq", lambda: listening(self.cloud.ports["rabbitmq"]))

    def transport(self):
        """Claim a virtual host, so that two Heats never take each other's messages."""
        for number in itertools.count():
            try:
                (self.cloud.directory / f"vhost-{number}").touch(exist_ok=False)
            except FileExistsError:
                continue
            return f"rabbit://cloud:{self.cloud.password}@127.0.0.1:{self.cloud.ports['rabbitmq']}/v{number}"

    def _start_rabbitmq(self, processes):
        directory, ports = self.cloud.directory, self.cloud.ports
        hosts = [f"v{number}" for number in range(VIRTUAL_HOSTS)]
        everything = {"user": "cloud", "configure": ".*", "read": ".*", "write": ".*"}
        definitions = {
            "users": [{"name": "cloud", "password": self.cloud.password, "tags": ""}],
            "vhosts": [{"name": host} for host in hosts],
            "permissions": [{"vhost": host, **everything} for host in hosts],
        }
        (directory / "rabbitmq.json").write_text(json.dumps(definitions))
        config = self.cloud.render("rabbitmq.conf", definitions=directory / "rabbitmq.json")
        (directory / "rabbitmq.conf").write_text(config)
        variables = {
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": ports["epmd"],
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none",
            "RABBITMQ_NODENAME": "cloud@localhost",
            "RABBITMQ_DIST_PORT": ports["erlang"],
            "RABBITMQ_CONFIG_FILE": directory / "rabbitmq.conf",
            "RABBITMQ_CONF_ENV_FILE": directory / "rabbitmq-env.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": directory / "advanced.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": directory / "enabled_plugins",
            "RABBITMQ_MNESIA_BASE": directory / "rabbitmq",
            "RABBITMQ_LOG_BASE": directory,
            "RABBITMQ_ALLOW_INPUT": 1,  # makes the script exec the VM, so the pid is the server's
            # Naming the node here starts distribution before RabbitMQ does, which
            # skips its trial listen on every interface.
            "RABBITMQ_SERVER_START_ARGS": (
                "-noinput -sname cloud@localhost -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
                f" inet_dist_listen_min {ports['erlang']} inet_dist_listen_max {ports['erlang']}"
            ),
        }
        processes.start("epmd", "epmd", **variables)
        processes.wait("epmd", lambda: listening(ports["epmd"]))
        processes.start("rabbitmq", RABBITMQ, **variables)
