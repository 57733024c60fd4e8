# SPDX-License-Identifier: Apache-2.0
"""Start, watch and stop the processes of the embedded cloud."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

SITE = Path(__file__).with_name("site")
STARTED = time.monotonic()


class CloudError(Exception):
    """The embedded cloud cannot start, or is broken; the message says why."""


def exit_cleanly(main):
    """Run a program that starts a cloud. Any way out stops the cloud, and none ends in a traceback."""
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def stop(number, _frame):
        for each in signals:  # a second one must not cut the clean-up short
            signal.signal(each, signal.SIG_IGN)
        sys.exit(128 + number)

    for each in signals:
        signal.signal(each, stop)
    try:
        sys.exit(int(main()))
    except CloudError as error:
        print(error, file=sys.stderr)
        sys.exit(2)  # 1 is for a test that has failed


def run_command(command, environment):
    """Return a command's exit code. Interrupted, subprocess.call would kill it before it has stopped its own Heats."""
    with subprocess.Popen(command, env=environment) as child:
        try:
            return child.wait()
        finally:
            child.terminate()


def say(text):
    print(f"[{time.monotonic() - STARTED:4.0f}s] {text}", file=sys.stderr, flush=True)


def free_port():
    """Return a port that stays free until its service is ready to listen."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        # Closing a connection parks the port in TIME_WAIT. The kernel then gives it to
        # nobody else for a minute, while a listener with SO_REUSEADDR may still take it.
        with socket.create_connection(server.getsockname()):
            server.accept()[0].close()
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Processes(contextlib.ExitStack):
    """Children that log to DIRECTORY/NAME.log, and end when this closes."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.children = {}

    def log(self, name):
        return self.directory / f"{name}.log"

    def start(self, name, *argv, **variables):
        # A clean environment: no proxy, no OS_* credentials, none of the user's config.
        environment = {
            "PATH": os.environ["PATH"] + ":/usr/sbin",
            "HOME": self.directory,
            "LANG": "C.UTF-8",
            "PYTHONPATH": SITE,
            **variables,
        }
        with self.log(name).open("a") as log:
            child = subprocess.Popen(
                [str(word) for word in argv],
                env={key: str(value) for key, value in environment.items()},
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.children[name] = child
        self.callback(_kill, child)
        return child

    def kill(self, name):
        _kill(self.children[name])

    def run(self, name, *argv, **variables):
        if self.start(name, *argv, **variables).wait():
            raise self._failure(name, "failed")

    def wait(self, name, ready, timeout=300):
        deadline = time.monotonic() + timeout
        while self.children[name].poll() is None and time.monotonic() < deadline:
            if ready():
                return
            time.sleep(0.2)
        raise self._failure(name, "did not come up")

    def serve(self, name, python, application, port, *argv, **variables):
        access_log = self.directory / f"{name}.access"
        access_log.touch()
        self.start(name, *python, "-m", "embedded_serve", application, port, access_log, *argv, **variables)
        self.wait(name, lambda: listening(port))

    def _failure(self, name, what):
        tail = "\n".join(self.log(name).read_text().splitlines()[-25:])
        return CloudError(f"{name} {what}. Its log ends:\n{tail}")


def _kill(child):
    """The cloud's data is thrown away, so nothing needs a graceful stop."""
    if child.poll() is None:
        os.killpg(child.pid, signal.SIGKILL)
        child.wait()
