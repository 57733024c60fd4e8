"""These tests need the embedded cloud: python -m tests.cloud -- pytest tests/functional"""

import contextlib
import os

import pytest

from heat_fixes.probes import Sandbox
from heat_fixes.probes import sandbox as probe_sandbox
from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE, Cloud
from tests.cloud.heat import Heat, running_heat

probe_sandbox.TIMEOUT_MINUTES = 5


@pytest.fixture(scope="session")
def cloud():
    if "EMBEDDED_CLOUD" not in os.environ:
        pytest.exit(__doc__, returncode=4)
    return Cloud(os.environ["EMBEDDED_CLOUD"])


@pytest.fixture(scope="session")
def stock_heat(cloud):
    return Heat(cloud, "stock")


@pytest.fixture(scope="session")
def heat(request, cloud, stock_heat):
    return stock_heat if request.config.getoption("--stock") else Heat(cloud, "heat")


@pytest.fixture(scope="session")
def legacy(heat):
    return "convergence_engine = False" in heat.config.read_text()


@contextlib.contextmanager
def sandbox_on(heat, user="demo", project=None):
    """Yield a sandbox. Its stacks must delete cleanly, and no fix may have stumbled over one of them."""
    sandbox = Sandbox(heat.connect(user, project), {"image": IMAGE, "flavor": FLAVOR})
    try:
        yield sandbox
    finally:
        names = [stack.name for stack in sandbox.stacks]
        left_behind = sandbox.clean_up()
    assert not left_behind
    errors = [line for line in heat.log().splitlines() if " ERROR heat_fixes " in line]
    assert not [line for line in errors if any(name in line for name in names)]


@pytest.fixture
def user(request):
    """A plain member, since the admin role hides Neutron's policy. A test that needs more is marked `admin`."""
    return "admin" if request.node.get_closest_marker("admin") else "demo"


@pytest.fixture
def sandbox(heat, user):
    with sandbox_on(heat, user) as sandbox:
        yield sandbox


@pytest.fixture
def stock(stock_heat, user):
    """A sandbox on stock Heat, which shares its database with the other."""
    with sandbox_on(stock_heat, user) as sandbox:
        yield sandbox


@pytest.fixture
def own_heat(cloud, user):
    """Start a Heat with settings of the test's own, and return it with a sandbox on it."""
    with contextlib.ExitStack() as cleanup:

        def start(*engines, **options):
            heat = cleanup.enter_context(running_heat(cloud, *engines, **options))
            return heat, cleanup.enter_context(sandbox_on(heat, user))

        yield start


@pytest.fixture(scope="session")
def networks(stock_heat):
    """The IDs of an external network, and of the member's private one with a router to it."""
    with sandbox_on(stock_heat, "admin") as admin, sandbox_on(stock_heat) as member:
        external = admin.create(t.hot(**t.external_network())).ids()["public_net"]
        resources = {**t.private_network(), **t.router()}
        resources["router"]["properties"]["external_gateway_info"]["network"] = external
        ids = member.create(t.hot(**resources)).ids()
        yield {"network": ids["net"], "subnet": ids["subnet"], "external": external}
