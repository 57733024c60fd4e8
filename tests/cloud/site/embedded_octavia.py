# SPDX-License-Identifier: Apache-2.0
"""Octavia's real API, with its locks, its refusals and its VIP ports, over a driver that balances nothing.

A thread reports each PENDING_* object as ACTIVE or DELETED a moment later, through the code that takes a real
driver's reports. A request that names an object `embedded-error` leaves it in ERROR, and one that names it
`embedded-slow` keeps its balancer busy. The driver refuses a member whose `monitor_port` is 1. One whose
`monitor_port` is 2 is accepted, and then goes to ERROR, as with the amphora and OVN drivers.
"""

import logging
import threading
import time

import sqlalchemy
from octavia.api.drivers.driver_agent import driver_updater
from octavia.common import constants
from octavia.db import api as database, base_models, models
from octavia_lib.api.drivers import exceptions, provider_base
from oslo_config import cfg

MOMENT, SLOW = 0.5, 20  # in seconds
requested_names = {}  # by each object's ID


class Driver(provider_base.ProviderDriver):
    def accept(self, *args):
        new = args[-1]
        name = getattr(new, "name", None)
        if getattr(new, "monitor_port", None) == 1:
            raise exceptions.UnsupportedOptionError(user_fault_string="The driver refuses this port.")
        if getattr(new, "monitor_port", None) == 2:
            name = "embedded-error"
        requested_names[getattr(new, type(new).__name__.lower() + "_id")] = name

    def ignore(self, *args):
        pass

    loadbalancer_create = listener_create = pool_create = member_create = accept
    loadbalancer_update = listener_update = pool_update = member_update = accept
    health_monitor_create = l7policy_create = l7rule_create = accept
    health_monitor_update = l7policy_update = l7rule_update = accept
    loadbalancer_delete = listener_delete = pool_delete = member_delete = ignore
    health_monitor_delete = l7policy_delete = l7rule_delete = ignore
    loadbalancer_failover = member_batch_update = ignore


def pending_objects(balancer):
    policies = [policy for listener in balancer.listeners for policy in listener.l7policies]
    tree = {
        "loadbalancers": [balancer],
        "listeners": balancer.listeners,
        "pools": balancer.pools,
        "members": [member for pool in balancer.pools for member in pool.members],
        "healthmonitors": [pool.health_monitor for pool in balancer.pools if pool.health_monitor],
        "l7policies": policies,
        "l7rules": [rule for policy in policies for rule in policy.l7rules],
    }
    if balancer.provisioning_status == "PENDING_DELETE":
        return tree
    return {kind: [each for each in tree[kind] if each.provisioning_status.startswith("PENDING")] for kind in tree}


def outcome(pending, balancer):
    if "PENDING_DELETE" in (pending.provisioning_status, balancer.provisioning_status):
        return {"id": pending.id, "provisioning_status": "DELETED"}
    if requested_names.pop(pending.id, None) == "embedded-error":
        return {"id": pending.id, "provisioning_status": "ERROR", "operating_status": "ERROR"}
    return {"id": pending.id, "provisioning_status": "ACTIVE", "operating_status": "ONLINE"}


def due_reports(busy_since):
    session = database.get_session()
    with session.begin():
        is_busy = models.LoadBalancer.provisioning_status.like("PENDING%")
        for balancer in session.query(models.LoadBalancer).filter(is_busy):
            pending = pending_objects(balancer)
            names = [requested_names.get(each.id) for objects in pending.values() for each in objects]
            waited = time.monotonic() - busy_since.setdefault(balancer.id, time.monotonic())
            if waited >= (SLOW if "embedded-slow" in names else MOMENT):
                del busy_since[balancer.id]
                yield {kind: [outcome(each, balancer) for each in objects] for kind, objects in pending.items()}


def report_for_ever():
    busy_since = {}
    while True:
        time.sleep(0.3)
        try:
            for report in list(due_reports(busy_since)):
                answer = driver_updater.DriverUpdater().update_loadbalancer_status(report)
                if answer["status_code"] != 200:
                    logging.error("Octavia refused a report: %s", answer)
        except Exception:
            logging.exception("The embedded driver could not report")


def start():
    """Start the thread that reports, and return the API."""
    from octavia.wsgi.api import application

    if cfg.CONF.database.connection.startswith("sqlite"):
        cfg.CONF.set_override("pool_timeout", None, "database")  # Octavia has a default, and SQLite no pool
    threading.Thread(target=report_for_ever, daemon=True).start()
    return application


def create_tables(url):
    """Octavia's migrations do not run on SQLite; its models do. Its API checks values before the lookup tables do."""
    words = [{"name": each} for each in {each for each in vars(constants).values() if isinstance(each, str)}]
    with sqlalchemy.create_engine(url).begin() as connection:
        base_models.BASE.metadata.create_all(connection)
        for lookup in [*base_models.LookupTableMixin.__subclasses__(), models.ClientAuthenticationMode]:
            connection.execute(lookup.__table__.insert(), words)
