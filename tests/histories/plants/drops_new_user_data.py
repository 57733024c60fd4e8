# SPDX-License-Identifier: Apache-2.0
"""Overlook a change of a server's user_data."""

from heat_fixes import Fix


class Server:
    def needs_replace_with_prop_diff(self, changed_properties_set, after_props, before_props):
        return super().needs_replace_with_prop_diff(changed_properties_set - {"user_data"}, after_props, before_props)


FIX = Fix(__doc__, mixins={"OS::Nova::Server": Server})
