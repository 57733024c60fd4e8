# SPDX-License-Identifier: Apache-2.0
"""Tell a broken test cloud from a fault of Heat's."""

import contextlib

from tests.cloud.processes import CloudError

# For each service, a call that needs its database. Those of Nova and Cinder list the workers behind the API.
CALLS = {
    "keystone": "/v3/services",
    "glance": "/v2/images?limit=1",
    "neutron": "/v2.0/networks?limit=1",
    "nova": "/v2.1/os-services",
}
CALLS_OF_EXTRAS = {"cinder": "/v3/os-services", "octavia": "/v2/lbaas/loadbalancers?limit=1"}


@contextlib.contextmanager
def required(cloud):
    """Raise CloudError afterwards if the cloud is broken, since no result or exception of the block then counts."""
    try:
        yield
    finally:
        for service, path in {
            **CALLS,
            **{name: path for name, path in CALLS_OF_EXTRAS.items() if name in cloud.extras},
        }.items():
            _require(cloud, service, path)


def _require(cloud, service, path):
    try:
        reply = cloud.call("GET", service, path)
    except Exception as error:
        raise CloudError(f"the test cloud is broken: {service} does not answer: {error}") from error
    down = [each["binary"] for each in reply.get("services", ()) if each.get("state") == "down"]
    if down:
        raise CloudError(f"the test cloud is broken: {down[0]} is down")
