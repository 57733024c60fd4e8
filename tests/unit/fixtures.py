# SPDX-License-Identifier: Apache-2.0
"""The unit tests need no service. Those that ask for `registry` get Heat's, with the package loaded."""

import contextlib
import importlib.util

import pytest
import sqlalchemy

import tests.cloud.site.sitecustomize  # noqa: F401 (loopback only, from before Heat is imported)
from tests import swallowed_errors


@pytest.fixture(autouse=True)
def swallowed():
    """The errors that guards swallow. They fail the test, unless it takes them out of this list."""
    recorder = swallowed_errors.Recorder().start()
    yield recorder.errors
    for error in recorder.stop():
        raise error


@pytest.fixture(scope="session")
def registry():
    if importlib.util.find_spec("eventlet") is None:
        import heat.cmd.engine  # noqa: F401 (selects threads; with eventlet, it would patch pytest's own)
    import oslo_messaging
    from heat.common import config, messaging  # noqa: F401
    from heat.engine import resources
    from oslo_config import cfg

    from heat_fixes.cli.plugin_dir import PLUGIN_DIR

    cfg.CONF([], project="heat", default_config_files=[], default_config_dirs=[])
    cfg.CONF.set_override("plugin_dirs", [str(PLUGIN_DIR)])
    cfg.CONF.set_override("environment_dir", "/nonexistent")
    messaging.setup("fake://", optional=True)
    messaging.get_rpc_server(oslo_messaging.Target(), None)  # it registers the option for the size of the pool
    return resources.global_env()


@pytest.fixture
def parse(registry):
    """Return a function that makes an unstored stack of a template, as validation does."""
    from heat.common import context
    from heat.engine import environment, stack, template

    def parse(source, env=None, files=None, convergence=True):
        tmpl = template.Template(source, env=environment.Environment(env or {}), files=files)
        return stack.Stack(context.get_admin_context(), "test", tmpl, tenant_id="project", convergence=convergence)

    return parse


@pytest.fixture(scope="session")
def database(registry, tmp_path_factory):
    from oslo_config import cfg

    from heat_fixes.heatlib import compat

    cfg.CONF.set_override("connection", f"sqlite:///{tmp_path_factory.mktemp('database')}/heat.db", "database")
    cfg.CONF.set_override("sqlite_synchronous", False, "database")
    compat.models.BASE.metadata.create_all(compat.db_api.get_engine())


@pytest.fixture
def bench(database, monkeypatch):
    """Heat's real classes and database, with mocks for the clients of Neutron, Nova and Glance."""
    from heat_fixes.heatlib import compat
    from tests.unit.bench import Bench

    yield Bench(monkeypatch)
    with compat.db_api.get_engine().begin() as connection:  # or each scan would read the stacks of all earlier tests
        connection.execute(sqlalchemy.text("UPDATE stack SET deleted_at = CURRENT_TIMESTAMP"))


@pytest.fixture
def carry(registry, monkeypatch):
    """Return a function that gives a fix to the stand-ins, even on a Heat that has no need of it."""
    from heat_fixes import loader
    from heat_fixes.heatlib import stock
    from heat_fixes.patching import composition, discovery, wrappers

    def carry(name):
        fix, classes = discovery.installed()[name], stock.classes()
        if not loader.verdicts[name].is_installed:
            cleanup.callback(wrappers.install(fix.wrappers))
        mixins = {type_name: [mixin] for type_name, mixin in fix.mixins.items() if type_name in classes}
        edits = {type_name: list(each.items()) for type_name, each in fix.schemas.items()}
        composed = composition.compose(mixins, edits)
        stock.type_of(object)  # it remembers the stock classes
        monkeypatch.setattr(stock, "classes", lambda: {**classes, **composed})
        return fix

    with contextlib.ExitStack() as cleanup:
        yield carry


@pytest.fixture
def site(tmp_path):
    """A heat.conf, a plugin directory and a place for other packages, all empty."""
    from tests.unit.site import Site

    return Site(tmp_path)
