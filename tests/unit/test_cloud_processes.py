# SPDX-License-Identifier: Apache-2.0
"""How the embedded cloud ends the command that it runs."""

import signal
import subprocess
import sys
from pathlib import Path

CLOUD = """
import sys
from tests.cloud.processes import exit_cleanly, run_command

exit_cleanly(lambda: run_command([sys.executable, "-c", sys.argv[1]], None))
"""
COMMAND = """
import time
from tests.cloud.processes import exit_cleanly

def main():
    try:
        print("started", flush=True)
        time.sleep(600)
    finally:
        print("cleaned up")

exit_cleanly(main)
"""


def test_a_signal_lets_the_command_clean_up():
    argv = [sys.executable, "-c", CLOUD, COMMAND]
    with subprocess.Popen(argv, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as cloud:
        assert cloud.stdout.readline() == "started\n"
        cloud.terminate()
        assert cloud.stdout.read() == "cleaned up\n"
    assert cloud.returncode == 128 + signal.SIGTERM
