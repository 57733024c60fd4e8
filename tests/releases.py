# SPDX-License-Identifier: Apache-2.0
"""Run each fix's probes on each release of Heat, stock and with the package, and write docs/releases.md."""

import argparse
import collections
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from heat_fixes.patching import discovery
from heat_fixes.probes import runner
from tests import commands
from tests.cloud.heat import plugin_dir, running_heat
from tests.cloud.processes import exit_cleanly, say
from tests.cloud.services import running_cloud
from tests.probes import probes_of, shorten_timeout, worst_outcome

# By tox environment: the release, its series, and who ships it.
RELEASES = {
    "heat18": ("18.0.1", "Yoga", "Ubuntu 22.04"),
    "heat19": ("19.0.2", "Zed", "Debian 12"),
    "heat20": ("20.0.1", "2023.1", ""),
    "heat21": ("21.0.1", "2023.2", ""),
    "heat22": ("22.0.1", "2024.1", "Ubuntu 24.04"),
    "heat23": ("23.0.0", "2024.2", ""),
    "heat24.0.0": ("24.0.0", "2025.1", "Debian 13"),
    "heat24": ("24.1.2", "2025.1", ""),
    "heat25": ("25.0.2", "2025.2", ""),
    "heat26": ("26.0.2", "2026.1", ""),
    "heat27": ("27.0.1", "2026.2", ""),
}
# By whether the fix finds itself needed, and what its probes say on stock Heat and with the package.
CELLS = {
    (True, runner.FAILS, runner.HOLDS): "fixed",
    (True, runner.FAILS, runner.UNPROVEN): "fixed",
    (False, runner.HOLDS, runner.HOLDS): "-",
    (False, runner.UNPROVEN, runner.UNPROVEN): "-",
    (False, runner.SKIPPED, runner.SKIPPED): "n/a",
}
PAGE = """\
# Releases

Which fixes each release of Heat needs. `python3 tools/run.py test -e releases` writes this page from its run, with all
switches on, on MariaDB and RabbitMQ, against [today's Neutron and Nova](testing.md#the-embedded-cloud). A distribution
may have patched some of the bugs itself: `heat-fixes status` speaks for the Heat that you have.

| Cell | The fix finds itself | On stock Heat, its probes | With the package, they |
| --- | --- | --- | --- |
| fixed | needed | fail | hold |
| race | needed | held this time | hold |
| same | needed, for speed or for a bug that no probe may provoke | hold | hold |
| - | not needed, and installs nothing | hold | hold |
| n/a | not needed, and installs nothing | cannot run | cannot run |
| ? | | no verdict | |

On each release, the run also checks that the package has changed nothing in Heat but what its active fixes declare.

"""
PATH = commands.REPOSITORY / "docs/releases.md"


def cell(name, state, on_stock, on_package):
    is_needed = "not needed" not in state["details"]
    key = (is_needed, on_stock.result, on_package.result)
    if state["result"] or on_package.left_behind:
        return None
    if key == (True, runner.UNPROVEN, runner.UNPROVEN):
        return "race" if any(each.is_a_race for each in probes_of(name)) else "same"
    return CELLS.get(key)


def column(cloud, environment, names):
    """Return each fix's cell on one release, and what went wrong."""
    subprocess.run([sys.executable, "tools/run.py", "test", "-qq", "-e", environment, "--notest"], check=True)
    prefix = commands.REPOSITORY / ".tox" / environment
    package = {"DEFAULT": {"plugin_dirs": plugin_dir(prefix)}, "heat_fixes": dict.fromkeys(discovery.installed(), True)}
    with running_heat(cloud, {}, prefix=prefix) as stock, running_heat(cloud, package, prefix=prefix) as heat:
        status = commands.run(prefix / "bin/heat-fixes", "status", "--json", "--config-file", heat.config)
        states = {check["check"]: check for check in json.loads(status.stdout)["checks"]}
        touched = commands.run(prefix / "bin/python", "-m", "tests.touched", "--config-file", heat.config)
        with ThreadPoolExecutor(8) as pool:
            jobs = {name: [pool.submit(worst_outcome, each, name) for each in (stock, heat)] for name in names}
    problems = heat.swallowed_errors()
    if touched.stdout or touched.returncode:
        problems.append(f"touched: {touched.stdout or touched.stderr}")
    cells = {}
    for name in names:
        outcomes = [job.result() for job in jobs[name]]
        cells[name] = cell(name, states[name], *outcomes)
        if cells[name] is None:
            problems.append(f"{name}: {states[name]['details']}\n  stock: {outcomes[0]}\n  package: {outcomes[1]}")
    return cells, problems


def table(columns, names):
    headings = ["<br>".join(filter(None, RELEASES[environment])) for environment in columns]
    rows = [["Fix", *headings], ["---"] * (len(columns) + 1)]
    rows += [[f"[{name}](fixes/{name}.md)", *(cells.get(name) or "?" for cells in columns.values())] for name in names]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def cells_on_page():
    """Return the page's cells, by release and fix."""
    lines = PATH.read_text().partition("| Fix |")[2].splitlines()
    releases = [heading.partition("<br>")[0] for heading in lines[0].strip("| ").split(" | ")]
    cells = collections.defaultdict(dict)
    for line in lines[2:]:
        link, *row = line.strip("| ").split(" | ")
        name = link[1:].partition("]")[0]
        for release, each in zip(releases, row):
            cells[release][name] = each
    return cells


def write_page(columns):
    """What a run has left out stays as it is."""
    earlier = cells_on_page()
    merged = {key: {**earlier[release], **columns.get(key, {})} for key, (release, _, _) in RELEASES.items()}
    PATH.write_text(PAGE + table(merged, list(discovery.installed())))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.releases", description=__doc__)
    parser.add_argument("--release", action="append", choices=RELEASES, help="only this one")
    parser.add_argument("--fix", action="append", choices=discovery.installed(), help="only this one")
    parser.add_argument("--write", action="store_true", help="write its cells even if the run is partial or fails")
    args = parser.parse_args()
    shorten_timeout()
    names, columns, has_failed = args.fix or list(discovery.installed()), {}, False
    with running_cloud(full=True, extras=["cinder", "octavia"]) as cloud:
        for environment in args.release or RELEASES:
            columns[environment], problems = column(cloud, environment, names)
            say("\n".join([f"{environment}: {len(problems)} problems", *problems]))
            has_failed = has_failed or bool(problems)
    print(table(columns, names))
    if args.write or not (has_failed or args.release or args.fix):
        write_page(columns)
    return has_failed


if __name__ == "__main__":
    exit_cleanly(main)
