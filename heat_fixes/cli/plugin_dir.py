# SPDX-License-Identifier: Apache-2.0
"""heat-fixes plugin-dir"""

import argparse
from pathlib import Path

PLUGIN_DIR = Path(__file__).absolute().parents[1] / "plugin"


def run(args: argparse.Namespace) -> int:
    print(PLUGIN_DIR)
    return 0
