"""The unit tests need no service. Those that ask for `registry` get Heat's, with the package loaded."""

import pytest

import tests.cloud.site.sitecustomize  # noqa: F401 (loopback only, from before Heat is imported)


@pytest.fixture(scope="session")
def registry():
    from heat.common import config, messaging  # noqa: F401
    from heat.engine import resources
    from oslo_config import cfg

    from heat_fixes.cli.plugin_dir import PLUGIN_DIR

    cfg.CONF([], project="heat", default_config_files=[], default_config_dirs=[])
    cfg.CONF.set_override("plugin_dirs", [str(PLUGIN_DIR)])
    cfg.CONF.set_override("environment_dir", "/nonexistent")
    messaging.setup("fake://", optional=True)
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


@pytest.fixture
def site(tmp_path):
    """A heat.conf, a plugin directory and a place for other packages, all empty."""
    from tests.unit.site import Site

    return Site(tmp_path)
