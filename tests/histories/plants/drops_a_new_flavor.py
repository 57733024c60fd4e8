# SPDX-License-Identifier: Apache-2.0
"""Overlook a change of a server's flavor."""

from heat_fixes import Fix


class Server:
    def update_template_diff_properties(self, after_props, before_props):
        changed = super().update_template_diff_properties(after_props, before_props)
        changed.pop("flavor", None)
        return changed


FIX = Fix(__doc__, mixins={"OS::Nova::Server": Server})
