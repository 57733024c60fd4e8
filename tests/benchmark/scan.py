# SPDX-License-Identifier: Apache-2.0
"""Scan a database in which every stack is exposed, and has two more below it."""

import configparser
import json
import subprocess
import tempfile
import time

import sqlalchemy

from tests import commands
from tests.benchmark import measure
from tests.cloud.processes import say
from tests.functional import support as s

# The columns that point at rows of the same tree.
KEYS = ("id", "uuid", "owner_id", "stack_id", "root_stack_id", "raw_template_id", "rsrc_prop_data_id")
TABLES = ("raw_template", "resource_properties_data", "stack", "resource")


def run(cloud):
    with measure.heats(cloud, {}) as (sandbox,):
        with measure.heats(cloud, {}) as (other,):
            member = s.member(measure.networks(other), with_server=False)
        s.create_group(sandbox, 1, member)
    config = configparser.RawConfigParser()
    config.read(sandbox.engine.config)
    database, metadata, rows = sqlalchemy.create_engine(config["database"]["connection"]), sqlalchemy.MetaData(), []
    metadata.reflect(database, only=TABLES)
    with database.connect() as connection:
        tree = {name: connection.execute(metadata.tables[name].select()).mappings().all() for name in TABLES}
    for start, size in ((1, 1000), (1000, 10000)):
        say(f"scanning {size} stacks")
        with database.begin() as connection:
            for name, originals in tree.items():
                copies = [copy(row, number) for number in range(start, size) for row in originals]
                connection.execute(metadata.tables[name].insert(), copies)
        rows.append([size, *scan(sandbox.engine.config)])
    measure.print_table(["Top stacks", "Findings", "Seconds", "Peak memory, MiB"], rows)


def copy(row, number):
    def renumber(key):
        return key + 1000 * number if isinstance(key, int) else key and f"{number:08}{key[8:]}"

    return {**row, **{column: renumber(row[column]) for column in KEYS if column in row}}


def scan(config):
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        argv = [*commands.HEAT_FIXES, "scan", "--json", "--config-file", config]
        process, peak = subprocess.Popen(argv, stdout=output, env=commands.environment()), 0
        # Not getrusage: it charges a child with the memory of the parent that forked it.
        while process.poll() is None:
            peak = max(peak, measure.megabytes(process.pid, "VmHWM"))
            time.sleep(0.05)
        seconds = time.monotonic() - started
        output.seek(0)
        return len(json.load(output)["findings"]), f"{seconds:.1f}", peak
