# SPDX-License-Identifier: Apache-2.0
"""Run functional tests with the package, and then those that show a fix on stock Heat, in one cloud."""

import subprocess
import sys

PYTEST = [sys.executable, "-m", "pytest", *sys.argv[1:]]

sys.exit(subprocess.call(PYTEST) or subprocess.call([*PYTEST, "--stock"]))
