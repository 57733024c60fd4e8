# SPDX-License-Identifier: Apache-2.0
"""Play generated histories on the package. Exit with 1 on a violation, and with 2 if the cloud is broken."""

import argparse
import collections
import json
import os
import shlex
import threading
import traceback
from multiprocessing.pool import ThreadPool  # Ctrl-C does not wait for its threads
from pathlib import Path

from tests.cloud.cloud import Cloud
from tests.cloud.heat import Heat
from tests.cloud.processes import CloudError, exit_cleanly, say
from tests.histories import checker, engines, health, project, shrinker, steps, waivers
from tests.histories.invariants import INVARIANTS

UNEXPECTED_PASS = "held, but were expected to fail"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.histories", description=__doc__)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=20, help="the number of histories")
    parser.add_argument("--seeds", type=int, nargs="+", metavar="SEED", help="play these instead")
    parser.add_argument("--replay", type=history, metavar="HISTORY", help="play this JSON, and show each step")
    parser.add_argument("--commit", help="test the package as it was at this commit")
    parser.add_argument("--plant", type=Path, metavar="FILE.py", help="load one more fix, from a file that defines FIX")
    parser.add_argument("--without", metavar="NAME", help="switch this fix off")
    parser.add_argument("--jobs", type=int, default=6, help="the number of histories that run side by side")
    parser.add_argument("--engines", type=int, default=1, help="of each Heat; more than one need a cloud with --full")
    parser.add_argument("--keep-going", action="store_true", help="do not stop at the first violation")
    parser.add_argument("--no-shrink", action="store_true", help="print a history as it was generated")
    parser.add_argument("--verbose", action="store_true", help="show each step of each history")
    args = parser.parse_args()
    if min(args.count, args.jobs, args.engines) < 1:
        parser.error("--count, --jobs and --engines take 1 or more")
    if args.plant and not args.plant.is_file():
        parser.error(f"--plant: there is no file {args.plant}. Give its path from the top of the checkout.")
    if "EMBEDDED_CLOUD" not in os.environ:
        parser.error("this needs the embedded cloud: python3 tools/run.py test -e histories -- ARGUMENTS")
    return args


def history(text):
    found = json.loads(text)
    if not isinstance(found, dict) or not {"files", "steps", "starts_on_stock", "recovers"} <= found.keys():
        raise argparse.ArgumentTypeError("give a history as a run has printed it")
    return found


class Run:
    def __init__(self, args, pairs, pool, expected):
        self.args, self.pairs, self.pool = args, pairs, pool
        self.expected = expected  # by a history's name, the key of the violation that it must have
        self.is_over = threading.Event()
        self.tally, self.waived, self.failed = collections.Counter(), collections.Counter(), []

    def play(self, histories):
        for name, each, verdict in self.pool.imap_unordered(self._check, histories.items()):
            if verdict is None:  # the run was over before this history
                continue
            if isinstance(verdict, CloudError):
                self.is_over.set()
                raise verdict
            if isinstance(verdict, Exception):
                say(f"{name}: could not be played:\n" + "".join(traceback.format_exception(verdict)))
                self.tally["could not be played"] += 1
            elif self._fails_as_expected(name, verdict):
                say(f"{name}: fails as expected: {verdict.violations[0]}")
                self.tally["failed as expected"] += 1
            elif not verdict.violations and name in self.expected:
                say(f"{name}: holds, although it is expected to fail. Take it out of LEGACY_SEEDS in waivers.py.")
                self.tally[UNEXPECTED_PASS] += 1
            else:
                self._note(name, each, verdict)

    def _check(self, item):
        name, each = item
        if self.is_over.is_set():
            return name, each, None
        try:
            with self.pairs.one() as pair, health.required(pair.cloud):
                verdict = checker.check(pair, each, lambda: not self.is_over.is_set())
        except Exception as error:
            return name, each, error
        if verdict and verdict.violations and not self.args.keep_going and not self._fails_as_expected(name, verdict):
            self.is_over.set()
        return name, each, verdict

    def _fails_as_expected(self, name, verdict):
        return name in self.expected and [violation.key for violation in verdict.violations] == [self.expected[name]]

    def _note(self, name, each, verdict):
        say(f"{name}: {'VIOLATION' if verdict.violations else 'holds'}")
        lines = [f"    {violation}" for violation in verdict.violations]
        lines += [f"    waived, as a known bug that stock Heat shows too: {violation}" for violation in verdict.waived]
        if verdict.violations or self.args.replay or self.args.verbose:
            lines += [*_steps("package", verdict.outcomes), *_steps("stock", verdict.on_stock)]
        print(*lines, sep="\n", end="\n" * bool(lines), flush=True)
        self.tally["with a violation" if verdict.violations else "held"] += 1
        self.waived.update({waiver.bug for waiver in map(waivers.of, verdict.waived) if waiver})
        if verdict.violations:
            self.failed.append((name, each, verdict.violations[0]))

    def report(self):
        for name, each, violation in self.failed if self.args.keep_going else self.failed[:1]:
            print(f"\n{name} breaks invariant {violation.invariant}: {INVARIANTS[violation.invariant]}", flush=True)
            print(f"    {violation}", flush=True)
            if not (self.args.no_shrink or self.args.replay):
                each = self._shrunk(each, violation)
            print("The history:", *_outline(each), "To replay it:", self._command(each), sep="\n", flush=True)
        for kind, count in sorted(self.waived.items()):
            print(f"waived in {count} of the histories: {kind}")
        print(", ".join(f"{count} {label}" for label, count in self.tally.items()))

    def _shrunk(self, whole, violation):
        def shows(candidate):
            with self.pairs.one() as pair, checker.play(pair, candidate) as outcomes:
                return any(shrinker.is_alike(each, violation) for outcome in outcomes for each in outcome.violations)

        say("shrinking it; --no-shrink leaves that out")
        small = shrinker.shrink(whole, violation, lambda candidates: self.pool.map(shows, candidates, 1))
        with self.pairs.one() as pair:  # a cut may have turned it into one that is waived
            return small if checker.check(pair, small).violations else whole

    def _command(self, each):
        with self.pairs.one() as pair:
            environment = "legacy_histories" if pair.is_legacy else "histories"
        if self.args.engines > 1:
            environment = "fleet_histories"
        words = ["python3", "tools/run.py", "test", "-e", environment, "--"]
        words += ["--commit", self.args.commit] if self.args.commit else []
        words += ["--plant", str(self.args.plant)] if self.args.plant else []
        words += ["--without", self.args.without] if self.args.without else []
        switches = f"FIXES_ON={shlex.quote(os.environ['FIXES_ON'])} " if os.environ.get("FIXES_ON") else ""
        return switches + shlex.join([*words, "--replay", json.dumps(each)])


def _steps(heat, outcomes):
    for each in outcomes:
        has_failed = not each.status.endswith("COMPLETE") or each.reason
        plan = f" (planned: {each.planned[:90]})" if has_failed and each.planned else ""
        yield f"    {heat} {each.step}: {each.status} {each.reason.partition(chr(10))[0][:300]}{plan}".rstrip()


def _outline(each):
    for file, resources in each["files"].items():
        yield f"    {file}: {', '.join(resources)}"
    for number, step in enumerate(each["steps"], 1):
        yield f"    step {number}: {json.dumps(step)}"


def main():
    args = parse_arguments()
    cloud = Cloud(os.environ["EMBEDDED_CLOUD"])
    seeds = args.seeds or range(args.first, args.first + args.count)
    histories = {"the history": args.replay} if args.replay else {f"seed {n}": steps.generate(n) for n in seeds}
    lacking = {name for each in histories.values() for name in checker.services_for(each)} - set(cloud.extras)
    if lacking:
        raise CloudError("start the cloud with --with cinder --with octavia")
    if args.engines > 1 and not cloud.full:
        raise CloudError("several engines need a broker. Use the tox environment fleet_histories.")
    with health.required(cloud):
        project.prepare(cloud)
    pairs = engines.Pairs(args.jobs, cloud, args.commit, args.plant, args.without, args.engines)
    known = waivers.LEGACY_SEEDS if Heat(cloud, "heat").is_legacy else {}
    with pairs, ThreadPool(args.jobs) as pool:
        run = Run(args, pairs, pool, {f"seed {seed}": key for seed, key in known.items()})
        run.play(histories)
        run.report()
    return 1 if run.failed or run.tally[UNEXPECTED_PASS] else 2 * bool(run.tally["could not be played"])


exit_cleanly(main)
