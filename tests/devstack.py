# SPDX-License-Identifier: Apache-2.0
"""Run the DevStack plugin without a DevStack."""

import shlex
import sys
import tempfile
from pathlib import Path

from tests import commands

BEFORE_THE_ENGINE = ("stack pre-install", "stack install", "stack post-config")


def run_phases(heat_conf, *phases, **variables):
    with tempfile.TemporaryDirectory() as bin_dir:
        # Not this Python's own bin directory: a package build tests before it installs the command.
        for name, argv in (("heat-fixes", commands.HEAT_FIXES), ("python3", [sys.executable])):
            Path(bin_dir, name).write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
            Path(bin_dir, name).chmod(0o755)
        devstack = {"DEST": "/opt/stack", "ENABLED_SERVICES": "h-api,h-eng", "DEVSTACK_PLUGINS": ",heat,heat-fixes"}
        devstack["SERVICE_TIMEOUT"] = 0
        script = commands.REPOSITORY / "tests/unit/devstack_stand_ins.sh"
        return commands.run(
            "bash", script, *phases, HEAT_CONF=heat_conf, HEAT_BIN_DIR=bin_dir, **{**devstack, **variables}
        )
