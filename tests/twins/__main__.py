# SPDX-License-Identifier: Apache-2.0
"""Play generated histories on stock Heat and on the package, and print each difference."""

import argparse
import collections
import contextlib
import json
import os
import shlex
from multiprocessing.pool import ThreadPool  # Ctrl-C does not wait for its threads

from tests.cloud.cloud import Cloud
from tests.cloud.heat import Heat, running_commit, running_heat
from tests.cloud.processes import exit_cleanly, say
from tests.twins import project, steps
from tests.twins.judge import CONTROLS, OLD_NOVA, Judge


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.twins", description=__doc__)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=10, help="the number of histories")
    parser.add_argument("--replay", type=json.loads, metavar="HISTORY", help="play this history, and show each step")
    parser.add_argument("--commit", help="test the package as it was at this commit")
    parser.add_argument("--at-once", type=int, default=6, help="the number of histories that run side by side")
    parser.add_argument(
        "--controls", type=int, default=CONTROLS, help="replays on stock Heat that look for a difference there"
    )
    parser.add_argument("--no-shrink", action="store_true", help="print a failing history as it was generated")
    args = parser.parse_args()
    if args.count < 1 or args.at_once < 1:
        parser.error("--count and --at-once take 1 or more")
    if "EMBEDDED_CLOUD" not in os.environ:
        parser.error("this needs the embedded cloud: python3 tools/run.py test -e twins -- ARGUMENTS")
    return args


def run(judge, args):
    seeds = range(args.first, args.first + args.count)
    histories = {"the history": args.replay} if args.replay else {f"seed {n}": steps.generate(n) for n in seeds}
    tally, failures = collections.Counter(), []

    def play(name):
        try:
            return name, judge.verdict(histories[name])
        except Exception as error:
            say(f"{name}: could not be played: {error!r}")
            return name, None

    with ThreadPool(args.at_once) as pool:
        for name, verdict in pool.imap_unordered(play, histories):
            if verdict is None:
                tally["unplayable"] += 1
                continue
            on_stock, on_package, differences, dismissed = verdict
            say(f"{name}: {'DIFFERS' if differences else 'same'}")
            for each in differences:
                print(f"    at step {each.step}: {each.text}", flush=True)
            for each in dismissed:
                print(f"    stock Heat does this too, at step {each.step}: {each.text}", flush=True)
            if differences or args.replay:
                show(on_stock, on_package)
            if differences:
                failures.append((name, differences[-1]))
            tally["steps"] += len(on_package)
            tally["completed on stock Heat"] += sum(each.completed for each in on_stock)
            tally["completed in the package's twin"] += sum(each.completed for each in on_package)
            tally["differences that stock Heat shows too"] += len(dismissed)
    print(", ".join(f"{count} {label}" for label, count in tally.items()))
    for name, difference in failures:
        history = histories[name] if args.no_shrink or args.replay else judge.shrink(histories[name], difference)
        print(f"\n{name}: {difference.text}\nTo replay it:")
        print("python3 tools/run.py test -e twins -- --replay", shlex.quote(json.dumps(history)), flush=True)
    failed = len(failures) + tally["unplayable"]
    print(f"{len(histories) - failed} passed, {failed} failed")
    return bool(failed)


def show(on_stock, on_package):
    for number, (stock, ours) in enumerate(zip(on_stock, on_package)):
        print(f"    {number} stock:   {stock.status} {stock.reason[:200]!r}")
        print(
            f"    {number} {'package:' if ours.on_package else 'removed:'} {ours.status} {ours.reason[:200]!r}",
            flush=True,
        )


def main():
    args = parse_arguments()
    cloud = Cloud(os.environ["EMBEDDED_CLOUD"])
    project.public_network(cloud)
    with contextlib.ExitStack() as heats:
        package = heats.enter_context(running_commit(cloud, args.commit)) if args.commit else Heat(cloud, "heat")
        stock_on_old_nova = heats.enter_context(running_heat(cloud, {"DEFAULT": OLD_NOVA}, database="heat"))
        return run(Judge(Heat(cloud, "stock"), package, args.controls, stock_on_old_nova), args)


exit_cleanly(main)
