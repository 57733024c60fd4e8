# SPDX-License-Identifier: Apache-2.0
"""Play the guests of a project's servers through Heat's API, each with only the credentials in its user data.

A deployment's script is not run. It counts as exiting with its input `code`, or else with the number after "exit",
and as never ending if that is "never". It always succeeds for DELETE.
"""

import base64
import contextlib
import email
import json
import re
import threading

from keystoneauth1 import exceptions, identity, session

CURL = re.compile(r"^(SUCCESS|FAILURE) .*curl .*X-Auth-Token: ([^']+)'.* http://[^/]+(/\S+)")


class StackUser:
    def __init__(self, heat, auth_url, user_id, password, project_id):
        auth = identity.Password(auth_url, user_id=user_id, password=password, project_id=project_id)
        self.session, self.url = session.Session(auth), f"http://127.0.0.1:{heat.port}/v1/{project_id}"

    def request(self, method, stack_path, resource, what, body=None):
        url = f"{self.url}/stacks/{stack_path}/resources/{resource}/{what}"
        return self.session.request(url, method, json=body, raise_exc=False)


def user_data_of(cloud, server_id):
    """Only an admin is shown it."""
    reply = cloud.call("GET", "nova", f"/v2.1/servers/{server_id}", headers={"X-OpenStack-Nova-API-Version": "2.3"})
    return base64.b64decode(reply["server"]["OS-EXT-SRV-ATTR:user_data"] or "").decode()


def settings_in(user_data):
    """Return what os-collect-config would be told of Heat, if anything."""
    for part in email.message_from_string(user_data).walk():
        if part.get_filename() == "cfn-init-data":
            return json.loads(part.get_payload()).get("os-collect-config", {}).get("heat")
    return None


class Guest:
    def __init__(self, heat, server_id):
        self.heat, self.server_id = heat, server_id
        user_data = user_data_of(heat.cloud, server_id)
        self.settings, self.curl = settings_in(user_data), CURL.match(user_data)
        if self.settings:
            self.user = StackUser(heat, *map(self.settings.get, ("auth_url", "user_id", "password", "project_id")))
        self.seen, self.ran = set(), []  # the IDs of the configs, and the action and the exit code of each

    def poll(self):
        return self.user.request("GET", self.settings["stack_id"], self.settings["resource_name"], "metadata")

    def deployments(self):
        """Return the ID and the inputs of each."""
        reply = self.poll()
        configs = reply.json()["metadata"].get("deployments", ()) if reply.ok else ()
        return {each["id"]: {"script": each["config"], **_inputs(each)} for each in configs}

    def signal(self, inputs, code, user=None):
        keys = ("deploy_auth_url", "deploy_user_id", "deploy_password", "deploy_project_id")
        user = user or StackUser(self.heat, *map(inputs.get, keys))
        outputs = {"deploy_status_code": code, "deploy_stdout": self.server_id}
        return user.request("POST", inputs["deploy_stack_id"], inputs["deploy_resource_name"], "signal", outputs)

    def work(self):
        if self.curl:
            status, token, path = self.curl.groups()
            headers, body = {"X-Auth-Token": token}, {"status": status, "reason": f"the guest said {status}"}
            session.Session().post(f"http://127.0.0.1:{self.heat.port}{path}", json=body, headers=headers)
            self.curl = None
        for key, inputs in self.deployments().items() if self.settings else ():
            if key not in self.seen:
                code = (
                    "0" if inputs["deploy_action"] == "DELETE" else inputs.get("code") or inputs["script"].split()[-1]
                )
                if code == "never" or self.signal(inputs, code).ok:
                    self.seen.add(key)
                    self.ran.append((inputs["deploy_action"], code))


def _inputs(config):
    return {each["name"]: each["value"] for each in config["inputs"]}


@contextlib.contextmanager
def playing(heat, sandbox):
    """Play each running server of a project for as long as the block lasts. Yield the guests, by their servers' IDs."""
    guests, has_ended = {}, threading.Event()

    def play():
        while not has_ended.wait(1):
            for server in sandbox.nova("GET", "/servers", status="ACTIVE")["servers"]:
                with contextlib.suppress(exceptions.ClientException):  # its server, its user or the engine has gone
                    if server["id"] not in guests:
                        guests[server["id"]] = Guest(heat, server["id"])
                    guests[server["id"]].work()

    thread = threading.Thread(target=play)
    thread.start()
    try:
        yield guests
    finally:
        has_ended.set()
        thread.join()
