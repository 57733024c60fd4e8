# SPDX-License-Identifier: Apache-2.0
"""These tests need the embedded cloud: python -m tests.cloud -- pytest --functional"""

import contextlib
import os

import pytest

from heat_fixes.patching import discovery
from heat_fixes.probes import Sandbox, templates as t
from tests import probes
from tests.cloud.cloud import Cloud
from tests.cloud.heat import Heat, running_heat
from tests.cloud.services import EXTRAS
from tests.functional import support, symptoms
from tests.histories import engines, project

probes.shorten_timeout()
# How a fault of a release shows in a test. Any other error is the test's own, or the cloud's.
FAILURES = (*symptoms.FROM_HEAT, *symptoms.FROM_THE_TEST, LookupError)


def pytest_collection_modifyitems(config, items):
    dropped = []
    for item in items:
        needed = [name for marker in item.iter_markers("needs") for name in marker.args]
        shows_nothing = config.getoption("--stock") and not item.get_closest_marker("fixes")
        shows_nothing = shows_nothing or not all(is_needed(marker.args[0]) for marker in item.iter_markers("if_needed"))
        shows_nothing = shows_nothing or passes_on(config.getoption("--released"), item)
        if shows_nothing or lacks_a_service(item) or not set(needed) <= set(discovery.installed()):
            dropped.append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = [item for item in items if item not in dropped]
    items.sort(key=lambda item: not item.get_closest_marker("waits_long"))


def passes_on(release, item):
    return release and release not in [marker.args[0] for marker in item.iter_markers("regression")]


def lacks_a_service(item):
    if "EMBEDDED_CLOUD" not in os.environ:
        return False
    cloud = Cloud(os.environ["EMBEDDED_CLOUD"])
    lacking = [service for service in EXTRAS if service not in cloud.extras] + ["without_a_broker"] * cloud.full
    lacking += [] if Heat(cloud, "heat").is_legacy else ["legacy_engine"]
    return any(map(item.get_closest_marker, lacking))


def fix_shown_by(item):
    """Return the fix that a test's `fixes` mark names, or else the one whose folder it is in."""
    marker = item.get_closest_marker("fixes")
    if marker is None or "fix" in marker.kwargs:
        return marker and marker.kwargs["fix"]
    return next(name for name in discovery.installed() if name in item.nodeid.partition("::")[0])


def must_fail(item):
    """On stock Heat, a test fails if it shows a fix, unless that fix finds that this release has no need of it."""
    fix = item.config.getoption("--stock") and fix_shown_by(item)
    return item.config.getoption("--released") or (fix and is_needed(fix))


def is_needed(fix):
    return "EMBEDDED_CLOUD" not in os.environ or Heat(Cloud(os.environ["EMBEDDED_CLOUD"]), "heat").needs(fix)


def is_a_failure(error):
    """The errors of several fixtures come as a group."""
    return all(isinstance(each, FAILURES) for each in getattr(error, "exceptions", [error]))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.when == "setup" or not must_fail(item):
        return
    if call.when == "call" and not report.failed:
        report.outcome, report.longrepr = "failed", "It does not fail without the fix, so it shows none."
    elif call.when == "call" and item.config.getoption("--stock"):
        expected = item.get_closest_marker("fixes").args
        if call.excinfo and symptoms.is_one_of(expected, call.excinfo.value):
            report.outcome, report.longrepr = "passed", None
        else:
            report.longrepr = f"{report.longrepr}\n\nThat is none of its symptoms: {expected}"
    elif call.excinfo and is_a_failure(call.excinfo.value):  # after its bug, stock Heat may not clean up either
        report.outcome, report.longrepr = "passed", None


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
    heat = stock_heat if request.config.getoption("--stock") else Heat(cloud, "heat")
    earlier = heat.swallowed_errors()
    yield heat
    assert heat.swallowed_errors() == earlier


@pytest.fixture(scope="session")
def legacy(heat):
    return heat.is_legacy


@pytest.fixture
def deleting_heat(request, cloud):
    """The package's Heat, where a test must hold on a stock Heat, whose other bugs may keep it from deleting."""
    holds_on_stock = request.config.getoption("--stock") and not must_fail(request.node)
    return Heat(cloud, "heat") if holds_on_stock else None


@contextlib.contextmanager
def sandbox_on(heat, user="demo", project=None, deleted_by=None):
    """Yield a sandbox. Its stacks must delete cleanly, and no fix may have stumbled over one of them."""
    sandbox = heat.sandbox(user, project)
    try:
        yield sandbox
    finally:
        names = [stack.name for stack in sandbox.stacks]
        if deleted_by:
            sandbox.connection = deleted_by.connect(user, project)
        left_behind = sandbox.clean_up()
    assert not left_behind
    assert not [line for line in heat.swallowed_errors() if any(name in line for name in names)]


def sandbox_in_new_project(heat):
    """Do as `sandbox_on`, in a project that has no network and that no other test uses."""
    name = Sandbox.unique("project")
    heat.cloud.add_member(name)
    return sandbox_on(heat, name)


@pytest.fixture
def user(request):
    """A plain member, since the admin role hides Neutron's policy. A test that needs more is marked `admin`."""
    marker = request.node.get_closest_marker("admin")
    return marker.kwargs.get("user", "admin") if marker else "demo"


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
    started = []
    with contextlib.ExitStack() as cleanup:

        def start(*engines, **options):
            heat = cleanup.enter_context(running_heat(cloud, *engines, **options))
            started.append(heat)
            return heat, cleanup.enter_context(sandbox_on(heat, user))

        yield start
    assert not [line for heat in started for line in heat.swallowed_errors()]


@pytest.fixture(scope="session")
def pair(cloud):
    """Two Heats for histories, which need an engine that no other test uses meanwhile."""
    project.prepare(cloud)
    with engines.Pair(cloud) as pair:
        yield pair


@pytest.fixture(scope="session")
def networks(stock_heat):
    """The IDs of an external network, and of the member's private one with a router to it."""
    with sandbox_on(stock_heat, "admin") as admin, sandbox_on(stock_heat) as member:
        external = admin.create(t.hot(**t.external_network())).ids()["public_net"]
        yield support.routed_network(member, external)


@pytest.fixture
def alone(heat):
    with sandbox_in_new_project(heat) as sandbox:
        yield sandbox
