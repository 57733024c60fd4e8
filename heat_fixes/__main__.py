# SPDX-License-Identifier: Apache-2.0
"""python -m heat_fixes"""

import sys

from heat_fixes.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
