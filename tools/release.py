# SPDX-License-Identifier: Apache-2.0
"""Run every suite once on one commit, and print one table. A suite that was not run on that commit is a failure.

Each result is saved at once, so the same command goes on where an interrupted run has stopped.
"""

import argparse
import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
RESULTS = REPOSITORY / ".cache/release"
PASSED, FAILED, NOT_RUN = "passed", "FAILED", "NOT RUN"

CONVERGENCE = ("--with", "cinder", "--with", "octavia")
LEGACY = (*CONVERGENCE, "--legacy")
OLDER_HEATS = [f"heat{release}" for release in ("18", "19", "20", "21", "22", "23", "24.0.0", "24", "25", "26")]


class Suite(NamedTuple):
    name: str  # of its tox environment
    cloud: tuple = ()  # the options of the cloud that it shares with its neighbours
    arguments: tuple = ()


SUITES = [
    *map(Suite, ["lint", "types", "unit", "heat-suite", "demo"]),
    Suite("thorough", CONVERGENCE),
    Suite("outages", CONVERGENCE),
    Suite("histories", CONVERGENCE, ("--count", "40", "--keep-going", "--no-shrink")),
    Suite("plants", CONVERGENCE),
    # These two come last, since they leave things behind in the project that the functional tests use.
    Suite("stock", CONVERGENCE),
    Suite("heat-integration", CONVERGENCE),
    Suite("legacy", LEGACY),
    Suite("legacy_histories", LEGACY, ("--count", "10", "--keep-going", "--no-shrink")),
    Suite("fleet_histories", arguments=("--count", "40", "--keep-going", "--no-shrink")),
    *map(
        Suite, ["guests", "ovn", "paging", "released", "fleet", "drop", "debian", "benchmark", *OLDER_HEATS, "releases"]
    ),
]


def git(*arguments):
    return subprocess.check_output(["git", "-C", REPOSITORY, *arguments], text=True).strip()


def checked_out_commit():
    if git("status", "--porcelain"):
        sys.exit("The checkout has changes that are not committed, so no result would belong to a commit. Commit them.")
    return git("rev-parse", "HEAD")


def saved(suite):
    path = RESULTS / f"{suite.name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(suite, **result):
    draft = RESULTS / "draft"
    draft.write_text(json.dumps(result))
    draft.replace(RESULTS / f"{suite.name}.json")


@contextlib.contextmanager
def tox(name, arguments, **options):
    """Yield the process. On the way out, interrupt it as Ctrl-C would, and wait until it has stopped its cloud."""
    command = ["tox", "run", "-e", name, *(["--", *arguments] if arguments else [])]
    with subprocess.Popen(
        command, cwd=REPOSITORY, stdin=subprocess.DEVNULL, start_new_session=True, **options
    ) as child:
        try:
            yield child
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGINT)
                child.wait()


@contextlib.contextmanager
def shared_cloud(options):
    """Yield the variables with which a suite uses a cloud that is already running."""
    if not options:
        yield {}
        return
    log = RESULTS / "cloud.log"
    with log.open("w") as errors, tox("cloud", options, stdout=subprocess.PIPE, stderr=errors, text=True) as cloud:
        line = next((line for line in cloud.stdout if line.startswith("export EMBEDDED_CLOUD=")), None)
        if line is None:
            sys.exit(f"The test cloud did not start. {log} says why.")
        yield {"SHARED_CLOUD": line.strip().partition("=")[2]}


def run(suite, commit, variables):
    log = RESULTS / f"{suite.name}.log"
    print(f"Running {suite.name}. Its output goes to {log}.", file=sys.stderr)
    started = time.monotonic()
    with log.open("w") as output:
        with tox(suite.name, suite.arguments, stdout=output, stderr=output, env={**os.environ, **variables}) as child:
            result = FAILED if child.wait() else PASSED
    # The environment `releases` rewrites its page, which must then be committed.
    if git("status", "--porcelain") or git("rev-parse", "HEAD") != commit:
        sys.exit(f"The checkout changed while {suite.name} ran, so its result does not count. Commit, and run again.")
    save(suite, commit=commit, result=result, minutes=(time.monotonic() - started) / 60)


def print_table(commit):
    """Return whether each suite has passed on the commit."""
    print("| Suite | Result | Commit | Minutes |\n| --- | --- | --- | --- |")
    results = []
    for suite in SUITES:
        last = saved(suite)
        result = last["result"] if last.get("commit") == commit else NOT_RUN
        results.append(result)
        if last and result == NOT_RUN:
            result += f"; {last['result'].lower()} on another commit"
        minutes = f"{last['minutes']:.1f}" if last else ""
        print(f"| {suite.name} | {result} | {last.get('commit', '')[:7]} | {minutes} |")
    print(f"\nOn {commit[:7]}, {results.count(PASSED)} of {len(SUITES)} suites have passed.")
    return set(results) == {PASSED}


def parse_arguments(arguments):
    parser = argparse.ArgumentParser(prog="python3 tools/run.py release", description=__doc__)
    names = [suite.name for suite in SUITES]
    parser.add_argument("--only", nargs="+", choices=names, metavar="SUITE", help="run these, also if they have run")
    parser.add_argument("--table", action="store_true", help="run nothing, and print the table")
    parser.add_argument(
        "--throwaway", action="store_true", help="run `debian` too, which installs packages on this machine as root"
    )
    return parser.parse_args(arguments)


def chosen(args, commit):
    suites = [suite for suite in SUITES if saved(suite).get("commit") != commit]
    if args.only or args.table:
        suites = [suite for suite in SUITES if not args.table and suite.name in args.only]
    if not args.throwaway and Suite("debian") in suites:
        print("`debian` changes this machine, so it runs only with --throwaway.", file=sys.stderr)
        suites.remove(Suite("debian"))
    return suites


def main(arguments):
    args = parse_arguments(arguments)
    commit = checked_out_commit()
    RESULTS.mkdir(parents=True, exist_ok=True)
    # In a script's background job SIGINT is ignored. A cloud would inherit that, and could not be stopped.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        for options, suites in itertools.groupby(chosen(args, commit), lambda suite: suite.cloud):
            with shared_cloud(options) as variables:
                for suite in suites:
                    run(suite, commit, variables)
    except KeyboardInterrupt:
        print_table(commit)
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        return 130
    return 0 if print_table(commit) else 1
