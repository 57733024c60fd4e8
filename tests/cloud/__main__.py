# SPDX-License-Identifier: Apache-2.0
"""Start the embedded cloud with two Heats, run a command against it, and stop it.

Without a command, print the variables that point at the cloud, and wait for Ctrl-C.
"""

import argparse
import contextlib
import os
import shlex
import signal

from tests.cloud.heat import running_pair
from tests.cloud.processes import exit_cleanly, run_command, say
from tests.cloud.services import EXTRAS, running_cloud


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.cloud", description=__doc__)
    parser.add_argument("--full", action="store_true", help="run on MariaDB and RabbitMQ")
    parser.add_argument("--engines", type=int, default=1, help="engines that load the package; needs --full")
    parser.add_argument("--legacy", action="store_true", help="set convergence_engine = false")
    parser.add_argument("--with", dest="extras", action="append", default=[], choices=EXTRAS, help="start this too")
    parser.add_argument("--commit", help="load the package as it was at this commit")
    parser.add_argument("command", nargs="*", help="what to run, after --")
    args = parser.parse_args()
    if args.engines < 1 or (args.engines > 1 and not args.full):
        parser.error("--engines takes 1, or more with --full")

    settings = {"convergence_engine": not args.legacy}
    with contextlib.ExitStack() as running:
        cloud = running.enter_context(running_cloud(args.full, args.extras))
        _, heat = running.enter_context(running_pair(cloud, args.engines, settings, args.commit))
        say("Heat is up, stock and with the package")
        variables = {"EMBEDDED_CLOUD": str(cloud.directory), **heat.variables()}
        if args.command:
            inherited = {key: value for key, value in os.environ.items() if not key.startswith("OS_")}
            return run_command(args.command, {**inherited, **variables})
        print(*(f"export {key}={shlex.quote(value)}" for key, value in variables.items()), sep="\n", flush=True)
        signal.pause()


exit_cleanly(main)
