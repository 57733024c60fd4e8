# SPDX-License-Identifier: Apache-2.0
"""Start the embedded cloud with two Heats, run a command against it, and stop it.

Without a command, print the variables that point at the cloud, and wait for Ctrl-C.
If SHARED_CLOUD names the directory of a cloud that is running in that way, the command gets that cloud instead.
"""

import argparse
import contextlib
import os
import shlex
import signal

from tests.cloud.cloud import Cloud
from tests.cloud.heat import Heat, running_pair
from tests.cloud.processes import CloudError, exit_cleanly, run_command, say
from tests.cloud.services import EXTRAS, running_cloud


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.cloud", description=__doc__)
    parser.add_argument("--full", action="store_true", help="run on MariaDB and RabbitMQ")
    parser.add_argument("--engines", type=int, default=1, help="engines that load the package; needs --full")
    parser.add_argument("--legacy", action="store_true", help="set convergence_engine = false")
    parser.add_argument(
        "--with",
        dest="extras",
        action="append",
        default=[],
        choices=EXTRAS,
        help="cinder and octavia are more services; ovn and guests, which includes it, are real backends and need root;"
        " with paging, Neutron and Nova list two things at a time",
    )
    parser.add_argument("--commit", help="load the package as it was at this commit")
    parser.add_argument("command", nargs="*", help="what to run, after --")
    args = parser.parse_args()
    if args.engines < 1 or (args.engines > 1 and not args.full):
        parser.error("--engines takes 1, or more with --full")

    with contextlib.ExitStack() as running:
        heat = _shared_heat(args) if os.environ.get("SHARED_CLOUD") else _new_heat(args, running)
        variables = {"EMBEDDED_CLOUD": str(heat.cloud.directory), **heat.variables()}
        if args.command:
            inherited = {key: value for key, value in os.environ.items() if not key.startswith("OS_")}
            return run_command(args.command, {**inherited, **variables})
        print(*(f"export {key}={shlex.quote(value)}" for key, value in variables.items()), sep="\n", flush=True)
        signal.pause()


def _new_heat(args, running):
    cloud = running.enter_context(running_cloud(args.full, args.extras))
    settings = {"convergence_engine": not args.legacy}
    _, heat = running.enter_context(running_pair(cloud, args.engines, settings, args.commit))
    say("Heat is up, stock and with the package")
    return heat


def _shared_heat(args):
    heat = Heat(Cloud(os.environ["SHARED_CLOUD"]), "heat")
    has_the_services = set(args.extras) <= set(heat.cloud.extras) and args.full == heat.cloud.full
    if not has_the_services or args.legacy != heat.is_legacy or args.commit or args.engines > 1:
        raise CloudError("the cloud in SHARED_CLOUD was started with other options. Unset that variable.")
    return heat


exit_cleanly(main)
