"""Serve an API on loopback: embedded_serve APPLICATION PORT ACCESS_LOG [ARG...]

The remaining arguments become sys.argv, where oslo.config looks for them. A line
of the access log is: method, path, status, user agent.

The fake:// transport carries messages inside one process only. With it, a service's
workers start here too, beside its API.
"""

import gc
import importlib
import importlib.util
import sys

APPLICATION, PORT, ACCESS_LOG = sys.argv[1:4]
del sys.argv[1:4]
if APPLICATION == "heat":
    # First of all, since it selects threads or patches the standard library for eventlet.
    import heat.cmd.engine  # noqa: F401
else:
    gc.set_threshold(100_000)  # trades memory for speed; Heat, which is measured, keeps the default

import socketserver  # noqa: E402
from wsgiref import simple_server  # noqa: E402

import embedded_sqlite  # noqa: E402, F401
from oslo_config import cfg  # noqa: E402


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


def nova_application():
    from nova.wsgi.osapi_compute import application

    if without_broker():
        from nova import service

        for name in ("conductor", "scheduler", "compute"):
            service.Service.create(binary=f"nova-{name}", topic=name).start()
    return application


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
        agent = self.headers.get("User-Agent", "-").partition(" ")[0]
        with open(ACCESS_LOG, "a") as log:
            log.write(f"{self.command} {self.path} {code} {agent}\n")


load = {"heat": heat_application, "nova": nova_application}.get(APPLICATION)
application = load() if load else importlib.import_module(APPLICATION).application
simple_server.make_server("127.0.0.1", int(PORT), application, Server, Handler).serve_forever()
