# SPDX-License-Identifier: Apache-2.0
"""Release 1.0.0 had this module here."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("heat_fixes.fixes.keep_group_ports.port_holders")
