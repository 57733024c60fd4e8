# SPDX-License-Identifier: Apache-2.0
"""Resource plugins that repair OpenStack Heat in place."""

from heat_fixes.fix import Case, DataKey, Effect, Findings, Fix, Origin, Repair, passive
from heat_fixes.fix_log import FixLog

__version__ = "1.3.0"
__all__ = ["Case", "DataKey", "Effect", "Findings", "Fix", "FixLog", "Origin", "Repair", "passive"]
