# SPDX-License-Identifier: Apache-2.0
"""Serve an API on loopback: embedded_serve APPLICATION PORT ACCESS_LOG [ARG...]

The remaining arguments become sys.argv, where oslo.config looks for them. A line
of the access log is: method, path, status, user agent, project.

The fake:// transport carries messages inside one process only. With it, a service's
workers start here too, beside its API.
"""

import gc
import importlib
import importlib.util
import os
import sys

APPLICATION, PORT, ACCESS_LOG = sys.argv[1:4]
del sys.argv[1:4]
if APPLICATION == "heat":
    # First of all, since it selects threads or patches the standard library for eventlet.
    import heat.cmd.engine  # noqa: F401
if APPLICATION != "heat" or "NOT_MEASURED" in os.environ:
    gc.set_threshold(100_000)  # trades memory for speed; a Heat that is measured keeps the default
if APPLICATION != "heat":
    sys.setswitchinterval(0.05)  # a request that is interrupted holds SQLite's lock for longer

import socketserver  # noqa: E402
import threading  # noqa: E402
import time  # noqa: E402
from pathlib import Path  # noqa: E402
from urllib.parse import quote  # noqa: E402
from wsgiref import simple_server  # noqa: E402

import embedded_cache  # noqa: E402
import embedded_faults  # noqa: E402
import embedded_nova  # noqa: E402
import embedded_sqlite  # noqa: E402, F401
from oslo_config import cfg  # noqa: E402

SERVICE = Path(ACCESS_LOG).stem
# Neutron's relationships to the tables of drivers and plugins that this cloud does not load.
NEVER_FILLED = """
    bgp_leak_routes conntrack_helpers data_plane_status device_profile evpn_instance hardware_offload_type hints
    ndp_proxy_state numa_affinity_policy pvlan qos_network_policy_binding qos_policy_binding
    segment_host_mapping trusted
""".split()


def without_broker():
    return cfg.CONF.transport_url.startswith("fake:")


def read_snapshots_in_their_transaction():
    """Heat 22 returns this query unread. Reading it opens a transaction that nothing ends, which locks SQLite."""
    from heat.objects.snapshot import db_api

    query = getattr(db_api, "snapshot_get_all_by_stack", None)
    if query and hasattr(db_api, "context_manager"):
        reader = db_api.context_manager.reader
        db_api.snapshot_get_all_by_stack = reader(lambda context, stack_id: list(query(context, stack_id)))


def heat_application():
    if importlib.util.find_spec("heat.wsgi"):
        from heat.wsgi.api import application
    else:
        from heat.httpd import heat_api

        application = heat_api.init_application()
    if without_broker():
        from heat.engine import service

        read_snapshots_in_their_transaction()
        service.EngineService(cfg.CONF.host, "engine").start()
    return application


def forget_interfaces_with_their_guest():
    """The fake driver remembers a deleted guest's ports, and refuses to attach them to another."""
    from nova.virt.fake import FakeDriver

    destroy = FakeDriver.destroy

    def destroy_and_forget(driver, context, instance, network_info, *args, **kwargs):
        for interface in network_info or ():
            driver._interfaces.pop(interface["id"], None)
        return destroy(driver, context, instance, network_info, *args, **kwargs)

    FakeDriver.destroy = destroy_and_forget


def let_addresses_lag():
    """A server with "settling" in its name shows its old addresses for five more seconds, as under a busy Nova."""
    from nova.api.openstack.compute.views.servers import ViewBuilder

    get_addresses = ViewBuilder._get_addresses
    seen = {}  # for each server: what is shown, and since when that has been out of date

    def lagging(builder, request, instance, *args, **kwargs):
        addresses = get_addresses(builder, request, instance, *args, **kwargs)
        if "settling" not in instance.display_name or not addresses:
            return addresses
        shown, since = seen.get(instance.uuid, (addresses, None))
        since = since or time.monotonic()
        if shown == addresses or time.monotonic() > since + 5:
            shown, since = addresses, None
        seen[instance.uuid] = shown, since
        return shown

    ViewBuilder._get_addresses = lagging


def nova_application():
    from nova.wsgi.osapi_compute import application

    let_addresses_lag()
    embedded_nova.misbehave_if_asked()
    if without_broker():
        import os_vif
        from nova import service

        os_vif.initialize()  # as the command nova-compute does
        forget_interfaces_with_their_guest()
        for name in ("conductor", "scheduler"):
            service.Service.create(binary=f"nova-{name}", topic=name).start()
        service.Service.create(binary="nova-compute", topic="compute", topic_alt="compute-alt").start()  # for resizes
    return application


def keystone_application():
    """Keystone keeps the caller's token on its one middleware, so on threads a request can act as another's user."""
    from keystone.server.flask.request_processing.middleware.auth_context import AuthContextMiddleware

    request = threading.local()
    AuthContextMiddleware.token = property(
        lambda _: getattr(request, "token", None), lambda _, token: setattr(request, "token", token)
    )
    return importlib.import_module(APPLICATION).application


def load_policies_once():
    """oslo.policy goes through all rules at each check, in case their file has changed. Here it never does."""
    from oslo_policy.policy import Enforcer

    load_rules = Enforcer.load_rules

    def load_if_new(enforcer, force_reload=False):
        if force_reload or not enforcer.rules or vars(enforcer).get("loaded") != len(enforcer.registered_rules):
            load_rules(enforcer, force_reload)
            enforcer.loaded = len(enforcer.registered_rules)

    Enforcer.load_rules = load_if_new


def load_relationships_by_key():
    """SQLAlchemy builds the query for a "subquery" relationship anew each time. "selectin" gets the same rows."""
    from sqlalchemy import orm

    strategies = orm.RelationshipProperty._all_strategies[orm.RelationshipProperty]
    orm.RelationshipProperty.strategy_for(lazy="subquery")(strategies[(("lazy", "selectin"),)])


def neutron_application():
    """Neutron spends most of its time loading what hangs on each port and network."""
    from sqlalchemy import orm

    backref = orm.backref

    def cheaper(name, **options):
        if name in NEVER_FILLED:
            options["lazy"] = "noload"
        return backref(name, **options)

    orm.backref = cheaper
    from neutron.common import cache_utils

    # Its policy looks up a network's owner, which never changes, again after five seconds.
    region = cache_utils._get_memory_cache_region
    cache_utils._get_memory_cache_region = lambda expiration_time=None: region(3600)
    return embedded_cache.around(importlib.import_module(APPLICATION).application)


class Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    daemon_threads = True
    request_queue_size = 256


class Handler(simple_server.WSGIRequestHandler):
    def get_environ(self):
        environ = super().get_environ()
        if "Content-Type" not in self.headers:
            del environ["CONTENT_TYPE"]  # wsgiref invents text/plain
        return environ

    def log_request(self, code="-", size="-"):
        """`observed` does that."""


def observed(environ, start_response):
    query = environ["QUERY_STRING"]
    request = f"{environ['REQUEST_METHOD']} {quote(environ['PATH_INFO'])}" + (f"?{query}" if query else "")

    def log_and_respond(status, *args):
        """The line is there before the client has its answer. Keystone's middleware has set the project by now."""
        agent = environ.get("HTTP_USER_AGENT", "-").partition(" ")[0]
        with open(ACCESS_LOG, "a") as log:
            log.write(f"{request} {status.split()[0]} {agent} {environ.get('HTTP_X_PROJECT_ID', '-')}\n")
        return start_response(status, *args)

    rule = embedded_faults.rule_that_hits(f"{SERVICE} {request}", environ)
    if rule is None:
        return application(environ, log_and_respond)
    embedded_faults.carry_out(rule, lambda: list(application(environ, lambda *_: None)))
    log_and_respond("503 Service Unavailable", [("Content-Type", "text/plain")])
    return [b"503 Service Unavailable"]


LOADERS = {
    "heat": heat_application,
    "keystone.wsgi.api": keystone_application,
    "nova": nova_application,
    "neutron.wsgi.api": neutron_application,
    "cinder": lambda: importlib.import_module("embedded_cinder").start(),
    "octavia": lambda: importlib.import_module("embedded_octavia").start(),
}
if APPLICATION != "heat":
    load_relationships_by_key()
application = LOADERS[APPLICATION]() if APPLICATION in LOADERS else importlib.import_module(APPLICATION).application
if APPLICATION != "heat":
    load_policies_once()
simple_server.make_server("127.0.0.1", int(PORT), observed, Server, Handler).serve_forever()
