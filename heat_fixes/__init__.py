# SPDX-License-Identifier: Apache-2.0
"""Resource plugins that repair OpenStack Heat in place.

A package with a fix of its own needs these names, and the modules `probes`, `runs` and `stand_ins`.
"""

from heat_fixes.fix import Case, DataKey, Findings, Fix, Origin, Repair, passive
from heat_fixes.fix_log import FixLog

__version__ = "1.3.0"
__all__ = ["Case", "DataKey", "Findings", "Fix", "FixLog", "Origin", "Repair", "passive"]
