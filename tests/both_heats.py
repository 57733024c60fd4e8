# SPDX-License-Identifier: Apache-2.0
"""Run functional tests with the package, and then those that show a fix on stock Heat, in one cloud.

With --package-only, which CI gives for lack of time, the second run is left out.
"""

import subprocess
import sys

PYTEST = [sys.executable, "-m", "pytest", "--functional", *(word for word in sys.argv[1:] if word != "--package-only")]

code = subprocess.call(PYTEST)
sys.exit(code if code or "--package-only" in sys.argv else subprocess.call([*PYTEST, "--stock"]))
