# SPDX-License-Identifier: Apache-2.0
"""Create stacks through Heat's API, and be sure to delete them."""

from __future__ import annotations

import threading
import time
import uuid
from typing import TYPE_CHECKING, Any, Callable, Mapping
from urllib import parse

from keystoneauth1 import identity, session as sessions
from openstack.config import cloud_region

from heat_fixes.probes.errors import ProbeFailed, ProbeSkipped, StillDeleting, expect

if TYPE_CHECKING:
    from keystoneauth1.access import AccessInfo
    from openstack.connection import Connection

POLL_SECONDS = 0.5
TIMEOUT_MINUTES = 15
INTERRUPTED = "interrupted"


class CloudRefused(Exception):
    """A service answered with an error."""

    def __init__(self, reply: Any) -> None:
        try:
            # Heat and Neutron each wrap the message in a map of their own.
            error = next(each for each in reply.json().values() if isinstance(each, dict))
        except (ValueError, AttributeError, StopIteration):
            error = {}
        message = str(error.get("message") or "").strip() or f"{reply.status_code} {reply.reason}"
        super().__init__(message.splitlines()[0])
        self.status = reply.status_code
        self.error_type: str | None = error.get("type")


def call(service: Any, method: str, path: str, body: Any = None, **query: Any) -> Any:
    """Call a service's REST API, which differs less between releases than openstacksdk's models do."""
    reply = service.request(path, method, json=body, params=query, raise_exc=False)
    if not reply.ok:
        raise CloudRefused(reply)
    return reply.json() if "json" in reply.headers.get("Content-Type", "") and reply.content else None


def call_for_all_pages(service: Any, method: str, path: str, body: Any = None, **query: Any) -> Any:
    """Do as `call`. An operator can limit how much Neutron and Nova list at a time."""
    whole = page = call(service, method, path, body, **query)
    while method == "GET" and "limit" not in query and (following := _next_page(page)):
        key, marker = following
        page = call(service, method, path, body, **{**query, "marker": marker})
        whole[key] += page[key]
    return whole


def _next_page(page: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return the key of a page's list, and the next one's marker. Behind a proxy, the link itself may lead nowhere."""
    for key in page:
        for link in page.get(f"{key}_links", ()):
            if link["rel"] == "next":
                return key, parse.parse_qs(parse.urlsplit(link["href"]).query)["marker"][0]
    return None


class Sandbox:
    """One probe's view of the cloud.

    :param server: The image and flavor to boot, if the caller knows any.
    :param colleague: The connection of a second user in the same project.
    :param stranger: The connection of a user in another project.
    """

    def __init__(
        self,
        connection: Connection,
        server: Mapping[str, str] | None = None,
        colleague: Connection | None = None,
        stranger: Connection | None = None,
    ) -> None:
        self.connection, self.server = connection, server
        self.interrupted = threading.Event()
        self.abandoned = threading.Event()  # ends the wait for a deletion too
        self.stacks: list[Stack] = []
        self.being_deleted: list[str] = []  # the names of the stacks for whose deletion `clean_up` could not wait
        self._connections = {"colleague": colleague, "stranger": stranger}
        self._others: dict[str, Sandbox] = {}

    @property
    def access(self) -> AccessInfo:
        session = self.connection.session
        return session.auth.get_access(session)

    @property
    def colleague(self) -> Sandbox:
        return self._other("colleague")

    @property
    def stranger(self) -> Sandbox:
        return self._other("stranger")

    def has_colleague(self) -> bool:
        if self._connections["colleague"] is None:
            return False
        theirs = self.colleague.access
        return theirs.project_id == self.access.project_id and theirs.user_id != self.access.user_id

    def has_stranger(self) -> bool:
        return self._connections["stranger"] is not None and self.stranger.access.project_id != self.access.project_id

    def _other(self, who: str) -> Sandbox:
        if self._connections[who] is None:
            raise ProbeSkipped(f"it has no {who}")
        if who not in self._others:
            other = self._others[who] = Sandbox(self._connections[who], self.server)
            other.interrupted, other.abandoned = self.interrupted, self.abandoned
        return self._others[who]

    def has_service(self, service_type: str) -> bool:
        """The catalog may have it under an alias, such as volumev3 for block-storage."""
        return any(self.access.service_catalog.get_endpoints_data(service_type=service_type).values())

    @staticmethod
    def unique(label: str) -> str:
        return f"heat-fixes-{label}-{uuid.uuid4().hex[:8]}"

    def heat(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return call(self.connection.orchestration, method, path, body, **query)

    def neutron(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return call_for_all_pages(self.connection.network, method, path, body, **query)

    def nova(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return call_for_all_pages(self.connection.compute, method, path, body, **query)

    def glance(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return call(self.connection.image, method, path, body, **query)

    def cinder(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return call(self.connection.block_storage, method, path, body, **query)

    def octavia(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return call(self.connection.load_balancer, method, "/lbaas" + path, body, **query)

    def start(self, template: Any, **request: Any) -> Stack:
        """Start to create a stack. `request` goes into the body: files, parameters, environment."""
        if self.interrupted.is_set():
            raise ProbeSkipped(INTERRUPTED)
        stack = Stack(self, self.unique("verify"))
        self.stacks.append(stack)  # first, since Heat may create it and the reply be lost
        body = {"stack_name": stack.name, "template": template, "timeout_mins": TIMEOUT_MINUTES, **request}
        stack.path += "/" + self.heat("POST", "/stacks", body)["stack"]["id"]
        return stack

    def create(self, template: Any, **request: Any) -> Stack:
        return self.start(template, **request).expect("CREATE_COMPLETE")

    def preview(self, template: Any) -> list[Any]:
        """Validate a new stack, and return its resources as they would be."""
        body = {"stack_name": self.unique("verify"), "template": template}
        return self.heat("POST", "/stacks/preview", body)["stack"]["resources"]

    def wait_for(self, condition: Callable[[], Any], seconds: float) -> bool:
        """Return whether a condition came true in time."""
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            if self.interrupted.wait(POLL_SECONDS):
                raise ProbeSkipped(INTERRUPTED)
        return True

    def connect_as(self, user_id: str, password: str) -> Connection:
        """Log another user in to this project."""
        session = self.connection.session
        auth = identity.Password(
            session.auth.auth_url, user_id=user_id, password=password, project_id=self.access.project_id
        )
        own = sessions.Session(auth, verify=session.verify, cert=session.cert, timeout=session.timeout)
        region = self.connection.config
        config = cloud_region.CloudRegion(session=own, config=region.config, region_name=region.region_name)
        return type(self.connection)(config=config)

    def adopt_stacks(self, other: Sandbox) -> None:
        """Take over another sandbox's stacks, to use them and to delete them."""
        while other.stacks:
            stack = other.stacks.pop(0)
            stack.sandbox = self
            self.stacks.append(stack)

    def require_convergence(self) -> None:
        """Skip the probe on the legacy engine, which refuses to update a stack that is in progress."""
        slow = {"type": "OS::Heat::TestResource", "properties": {"action_wait_secs": {"create": 10}}}
        template = {"heat_template_version": "2016-10-14", "resources": {"slow": slow}}
        stack = self.start(template)
        try:
            stack.start_update(template)
        except CloudRefused as refusal:
            if refusal.status == 409:
                raise ProbeSkipped("the legacy engine keeps stock behaviour here") from None
            raise

    def clean_up(self) -> list[str]:
        """Delete the stacks, newest first, and describe those that could not be deleted."""
        remaining = []
        for other in self._others.values():
            remaining += other.clean_up()
            self.being_deleted += other.being_deleted
        while self.stacks:
            stack = self.stacks.pop()
            try:
                stack.delete()
            except StillDeleting:
                self.being_deleted.append(stack.name)
            except Exception as error:
                remaining.append(f"{stack.name} ({error})")
        return remaining


class Stack:
    def __init__(self, sandbox: Sandbox, name: str, stack_id: str | None = None) -> None:
        self.sandbox, self.name = sandbox, name
        self.path = f"/stacks/{name}/{stack_id}" if stack_id else f"/stacks/{name}"

    def show(self, outputs: bool = False) -> Any:
        return self.sandbox.heat("GET", self.path, resolve_outputs=outputs)["stack"]

    def outputs(self) -> dict[str, Any]:
        return {each["output_key"]: each["output_value"] for each in self.show(outputs=True)["outputs"]}

    def settle(self) -> Any:
        """Wait until the stack is no longer in progress."""
        return self._wait(lambda status: not status.endswith("IN_PROGRESS"), self.sandbox.interrupted)

    def expect(self, status: str) -> Stack:
        stack = self.settle()
        expect(stack["stack_status"] == status, f"{stack['stack_status']}: {stack['stack_status_reason']}")
        return self

    def start_update(self, template: Any = None, **request: Any) -> Stack:
        """Start an update. What is not given stays as it is."""
        self.sandbox.heat("PATCH", self.path, {"template": template, **request} if template else request)
        return self

    def update(self, template: Any = None, **request: Any) -> Stack:
        return self.start_update(template, **request).expect("UPDATE_COMPLETE")

    def check(self) -> Any:
        """Run `stack check`, and return the stack as that leaves it. The last action must have been another."""
        self.sandbox.heat("POST", self.path + "/actions", {"check": None})
        return self._wait(lambda status: status in ("CHECK_COMPLETE", "CHECK_FAILED"), self.sandbox.interrupted)

    def dry_run(self, template: Any = None, nested: bool = False, **request: Any) -> dict[str, list[Any]]:
        body = {"template": template, **request} if template else request
        return self.sandbox.heat("PATCH", self.path + "/preview", body, show_nested=nested)["resource_changes"]

    def resources(self, type_name: str | None = None) -> dict[str, Any]:
        """Return the resources at any depth, by their paths, such as "group/0/port"."""
        rows = self.sandbox.heat("GET", self.path + "/resources", nested_depth=10)["resources"]
        owners = {row["physical_resource_id"]: row for row in rows}

        def path(row: Any) -> str:
            owner = owners.get(next(link["href"] for link in row["links"] if link["rel"] == "stack").split("/")[-1])
            return f"{path(owner)}/{row['resource_name']}" if owner else row["resource_name"]

        return {path(row): row for row in rows if type_name in (None, row["resource_type"])}

    def ids(self, type_name: str | None = None) -> dict[str, str]:
        return {path: row["physical_resource_id"] for path, row in self.resources(type_name).items()}

    def nested(self, path: str) -> Stack:
        link = next(link["href"] for link in self.resources()[path]["links"] if link["rel"] == "nested")
        return Stack(self.sandbox, *link.split("/")[-2:])

    def template(self) -> Any:
        return self.sandbox.heat("GET", self.path + "/template")

    def delete(self) -> None:
        try:
            stack = self.show()
        except CloudRefused as refusal:
            if refusal.status == 404:
                return
            raise
        self.path = f"/stacks/{self.name}/{stack['id']}"
        if stack["stack_status"] == "DELETE_COMPLETE":
            return
        if stack["stack_status"] != "DELETE_IN_PROGRESS":
            self.sandbox.heat("DELETE", self.path)
        if stack["stack_status"] == "DELETE_FAILED":
            time.sleep(4 * POLL_SECONDS)  # the old status stays until an engine has begun
        try:
            stack = self._wait(lambda status: status in ("DELETE_COMPLETE", "DELETE_FAILED"), self.sandbox.abandoned)
        except ProbeSkipped:
            raise StillDeleting(self.name) from None
        expect(stack["stack_status"] == "DELETE_COMPLETE", stack["stack_status_reason"])

    def _wait(self, done: Callable[[str], bool], interrupted: threading.Event) -> Any:
        deadline = time.monotonic() + TIMEOUT_MINUTES * 60
        while time.monotonic() < deadline:
            stack = self.show()
            if done(stack["stack_status"]):
                return stack
            if interrupted.wait(POLL_SECONDS):
                raise ProbeSkipped(INTERRUPTED)
        raise ProbeFailed(f"still {stack['stack_status']} after {TIMEOUT_MINUTES} minutes")
