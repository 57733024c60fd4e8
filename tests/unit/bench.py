# SPDX-License-Identifier: Apache-2.0
"""Stored stacks without a cloud, for the tests of a fix's decisions."""

import uuid
from unittest import mock

from heat.common import context
from heat.engine import environment, service, stack as stacks, stk_defn, template
from heat.engine.clients import client_plugin
from heat.engine.clients.os import glance, keystone, neutron, nova
from heat.engine.resources import stack_resource
from heat.rpc import client as rpc_client
from novaclient import api_versions

from heat_fixes.cli import findings
from heat_fixes.heatlib import retry, stored_stacks

NETWORK, SUBNET = str(uuid.uuid4()), str(uuid.uuid4())


class Bench:
    def __init__(self, monkeypatch):
        self.neutron, self.nova, self.glance = mock.MagicMock(), mock.MagicMock(), mock.MagicMock()
        self.nova.api_version = api_versions.APIVersion("2.96")
        self.stacks = []  # a resource has only a weak reference to its stack
        self.context = context.RequestContext(project_id=uuid.uuid4().hex, user_id="user", is_admin=False)
        clients = {neutron.NeutronClientPlugin: self.neutron, nova.NovaClientPlugin: self.nova}
        clients[glance.GlanceClientPlugin] = self.glance
        clients[keystone.KeystoneClientPlugin] = mock.MagicMock()
        for plugin, client in clients.items():
            monkeypatch.setattr(plugin, "client", lambda *_, client=client, **__: client)
        monkeypatch.setattr(neutron.NeutronClientPlugin, "find_resourceid_by_name_or_id", lambda _, kind, text: text)
        monkeypatch.setattr(nova.NovaClientPlugin, "find_flavor_by_name_or_id", lambda _, text: text)
        monkeypatch.setattr(nova.NovaClientPlugin, "get_max_microversion", lambda _: "2.96")
        monkeypatch.setattr(glance.GlanceClientPlugin, "find_image_by_name_or_id", lambda _, text: text)
        monkeypatch.setattr(client_plugin.ClientPlugin, "does_endpoint_exist", lambda *_, **__: True)
        monkeypatch.setattr(retry, "PAUSE_SECONDS", 0)
        self.engine = service.EngineService("host", "engine")
        monkeypatch.setattr(rpc_client.EngineClient, "call", self._answer)

    def _answer(self, context, message, **_):
        method, arguments = message
        return getattr(self.engine, method)(context, **arguments)

    def template(self, source, files=None, env=None):
        return template.Template(source, files=files, env=environment.Environment(env or {}))

    def create(self, source, files=None, convergence=True):
        """Store a stack, and those below it, as a create leaves them. Each resource gets a new physical ID."""
        return self._store(
            stacks.Stack(self.context, f"top{len(self.stacks)}", self.template(source, files), convergence=convergence)
        )

    def _store(self, stack):
        self.stacks.append(stack)
        stack.action, stack.status = stack.CREATE, stack.COMPLETE
        stack.current_traversal, stack.user_creds_id = "", None
        with mock.patch("heat.objects.user_creds.UserCreds.create", return_value=mock.Mock(id=None)):
            stack.store()
        for resource in stack.dependencies:
            resource.reparse()
            if isinstance(resource, stack_resource.StackResource):
                resource.action = resource.CREATE
                resource.store()
                name = resource.physical_resource_name()
                nested = resource._parse_nested_stack(name, resource.child_template(), resource.child_params())
                nested.convergence = stack.convergence
                resource.resource_id = self._store(nested).id
            else:
                resource.resource_id = str(uuid.uuid4())
            resource.action, resource.status = resource.CREATE, resource.COMPLETE
            resource.current_template_id = stack.t.id if stack.convergence else None
            resource.root_stack_id = stack.root_stack_id()
            resource._update_stored_properties()
            resource.store()
            with mock.patch.object(stack_resource.StackResource, "get_reference_id", lambda each: each.resource_id):
                stk_defn.update_resource_data(stack.defn, resource.name, resource.node_data())
        return stack

    def find(self, stack, path):
        """Return a stored resource by its path, such as "group/0/port"."""
        *above, name = path.split("/")
        for step in above:
            stack = stacks.Stack.load(self.context, stack[step].resource_id)
            self.stacks.append(stack)
        return stack[name]

    def in_update(self, resource, source=None):
        """Make a resource's stack the one that a worker has, with a new template if one is given."""
        stack = resource.stack
        if source:
            new = template.Template(source, files=stack.t.files, env=stack.env)
            new.store(self.context)
            stack.prev_raw_template_id = stack.t.id
            stack.defn = stack.defn.clone_with_new_template(new, stack.identifier())
        stack.action, stack.status, stack.in_convergence_check = stack.UPDATE, stack.IN_PROGRESS, True
        return resource

    def needs_update(self, resource):
        """Ask as an update does. It raises UpdateReplace for a replacement."""
        after, before = resource.stack.defn.resource_definition(resource.name), resource.frozen_definition()
        return resource._needs_update(after, before, *resource._prepare_update_props(after, before), None)

    def found_by(self, fix, stack):
        """Return the resources of a top stack that a fix would list, even on a Heat that has no need of it."""
        (tree,) = stored_stacks.trees(None, stack.id, findings.data_keys())
        return [name for name, *_ in fix.findings.find(tree[0])]

    def scan(self, stack):
        """Return what `scan` says of a stack, as {resource: (fix, finding)}."""
        (tree,) = stored_stacks.trees(None, stack.id, findings.data_keys())
        return {each.resource: (each.fix, each.finding) for each in findings.in_tree(tree)}
