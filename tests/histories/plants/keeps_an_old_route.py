# SPDX-License-Identifier: Apache-2.0
"""Leave a route on its router when an update replaces it."""

from heat_fixes import Fix


def remove_routes(original, client, router, body=None):
    return client.show_router(router)


FIX = Fix(__doc__, wrappers={"neutronclient.v2_0.client:Client.remove_extra_routes_from_router": remove_routes})
