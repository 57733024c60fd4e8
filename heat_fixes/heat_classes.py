# SPDX-License-Identifier: Apache-2.0
"""Heat's classes, for annotations. Import this only under TYPE_CHECKING.

An engine object can act on the cloud. A row is what the database has of it.
"""

from heat.common.context import RequestContext
from heat.engine.clients.client_plugin import ClientPlugin
from heat.engine.constraints import Schema
from heat.engine.dependencies import Dependencies
from heat.engine.environment import Environment
from heat.engine.properties import Properties
from heat.engine.resource import Resource
from heat.engine.resources.openstack.neutron.port import Port
from heat.engine.resources.openstack.nova.server import Server
from heat.engine.resources.stack_resource import StackResource
from heat.engine.rsrc_defn import ResourceDefinition
from heat.engine.service import EngineService
from heat.engine.stack import Stack
from heat.engine.stk_defn import StackDefinition
from heat.engine.template import Template
from heat.objects.resource import Resource as ResourceRow
from heat.objects.stack import Stack as StackRow
from sqlalchemy.engine import Row  # what `helpers.database` returns

__all__ = [
    "ClientPlugin",
    "Dependencies",
    "EngineService",
    "Environment",
    "Port",
    "Properties",
    "RequestContext",
    "Resource",
    "ResourceDefinition",
    "ResourceRow",
    "Row",
    "Schema",
    "Server",
    "Stack",
    "StackDefinition",
    "StackResource",
    "StackRow",
    "Template",
]
