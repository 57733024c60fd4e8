# SPDX-License-Identifier: Apache-2.0
"""Delete a volume or a port that was to be retained."""

from heat_fixes import Fix


def deletion_policy(original, definition):
    return definition.DELETE


FIX = Fix(__doc__, wrappers={"heat.engine.rsrc_defn:ResourceDefinition.deletion_policy": deletion_policy})
