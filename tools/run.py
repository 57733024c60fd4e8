#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Run the demo, the tests or the benchmark with nothing installed first but Python 3.11 or newer.

    python3 tools/run.py demo [--guests]
    python3 tools/run.py test [TOX ARGUMENTS]
    python3 tools/run.py benchmark [ARGUMENTS]
    python3 tools/run.py cloud [ARGUMENTS]
    python3 tools/run.py release [--help]

tox and uv go into .cache in the checkout, and the next run reuses them.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

import release

REPOSITORY = Path(__file__).resolve().parents[1]
TOOLS = REPOSITORY / ".cache/tools"
REQUIREMENTS = ["tox==4.71.1", "tox-uv==1.40.1", "uv==0.13.15"]


def install_tools():
    stamp = TOOLS / "requirements"
    if not (stamp.exists() and stamp.read_text().split() == REQUIREMENTS):
        print("Installing tox and uv (first run only)", file=sys.stderr)
        venv.create(TOOLS, clear=True, with_pip=True)  # on Debian, this says if python3-venv is missing
        if subprocess.call([TOOLS / "bin/python", "-m", "pip", "install", "--quiet", *REQUIREMENTS]):
            sys.exit("pip could not install tox and uv; its message is above.")
        stamp.write_text("\n".join(REQUIREMENTS))


def main(command=None, *arguments):
    if command not in ("demo", "test", "benchmark", "cloud", "release") or sys.version_info < (3, 11):
        sys.exit(__doc__)
    install_tools()
    os.chdir(REPOSITORY)
    os.environ["PATH"] = f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"
    if command == "release":
        sys.exit(release.main(arguments))
    if command != "test":
        print("Preparing Heat and this package (installed on the first run only)", file=sys.stderr)
        arguments = ("-q", "-e", command, "--", *arguments)
    os.execvp("tox", ["tox", "run", *arguments])


main(*sys.argv[1:])
