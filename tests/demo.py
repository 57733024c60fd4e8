# SPDX-License-Identifier: Apache-2.0
"""Run the three reported bugs on stock Heat and with the package, and print before and after."""

import argparse
import textwrap
from concurrent.futures import ThreadPoolExecutor

import prettytable

from heat_fixes.patching import discovery
from heat_fixes.probes import Sandbox, runner
from tests import demo_with_guests
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.cloud.heat import running_pair
from tests.cloud.processes import exit_cleanly, say
from tests.cloud.services import running_cloud
from tests.probes import probes_of

TITLES = {
    "keep_group_ports": "Grow a group of 3 servers to 4",
    "same_stack_names": "A floating IP names a network of its own stack",
    "group_template_version": "The template version of a group's nested stack",
}
REPORTS = {title: probes_of(fix)[-1] for fix, title in TITLES.items() if fix in discovery.installed()}


def main():
    parser = argparse.ArgumentParser(prog="python3 tools/run.py demo", description=__doc__)
    parser.add_argument("--guests", action="store_true", help="ping real guests during the first; this needs root")
    return demo_with_guests.main() if parser.parse_args().guests else three_reports()


def three_reports():
    # The pool closes last: after Ctrl-C, its jobs end when the cloud is gone.
    with ThreadPoolExecutor(6) as pool, running_cloud() as cloud, running_pair(cloud) as heats:
        say("running the three reports on stock Heat, and on a Heat that loads the package")
        server = {"image": IMAGE, "flavor": FLAVOR}
        jobs = {
            report: [pool.submit(runner.run_one, "", probe, Sandbox(heat.connect(), server)) for heat in heats]
            for report, probe in REPORTS.items()
        }
        outcomes = {report: [job.result() for job in pair] for report, pair in jobs.items()}

    table = prettytable.PrettyTable(["Report", "Stock Heat", "With heat-fixes"], hrules=prettytable.HRuleStyle.ALL)
    table.align = "l"
    words = {runner.FAILS: "BROKEN", runner.HOLDS: "FIXED"}
    for report, pair in outcomes.items():
        cells = [f"{words.get(each.result, each.result)}\n{textwrap.fill(each.detail, 40)}" for each in pair]
        table.add_row([textwrap.fill(report, 24), *cells])
    print(table)
    return any([each.result for each in pair] != [runner.FAILS, runner.HOLDS] for pair in outcomes.values())


if __name__ == "__main__":
    exit_cleanly(main)
