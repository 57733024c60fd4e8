"""Resource plugins that repair OpenStack Heat in place.

A package with a fix of its own needs `Fix` and `FixLog`, and `heat_fixes.probes` for its probe.
"""

from heat_fixes.fix import Fix
from heat_fixes.fix_log import FixLog

__all__ = ["Fix", "FixLog"]
