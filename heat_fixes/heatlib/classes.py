# SPDX-License-Identifier: Apache-2.0
"""Heat's classes, under short names. A row is what the database has of an object."""

# ruff: noqa: F401

from typing import Any, Generator

from heat.common.context import RequestContext
from heat.engine.clients.client_plugin import ClientPlugin
from heat.engine.constraints import Schema
from heat.engine.dependencies import Dependencies
from heat.engine.environment import Environment
from heat.engine.properties import Properties
from heat.engine.resource import Resource, UpdateReplace
from heat.engine.resources import stack_resource
from heat.engine.resources.openstack.neutron import port
from heat.engine.resources.openstack.nova import server
from heat.engine.rsrc_defn import ResourceDefinition
from heat.engine.stack import Stack
from heat.engine.stk_defn import StackDefinition
from heat.engine.template import Template
from heat.objects.resource import Resource as ResourceRow
from heat.objects.stack import Stack as StackRow
from sqlalchemy.engine import Row  # what `heatlib.database` returns

# From Heat 22, `from module import Class` would make a second copy of a resource's module.
Port, Server, StackResource = port.Port, server.Server, stack_resource.StackResource
Task = Generator[Any, None, None]  # as Heat's scheduler runs it: each `yield` waits for a second
