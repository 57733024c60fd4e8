# SPDX-License-Identifier: Apache-2.0
"""Read the example on a fix's page, and run it with the `openstack` command."""

import json
import os
import re
import sys

from tests import commands
from tests.cloud.cloud import IMAGE

# python-heatclient takes the catalog's "orchestration" service, and the embedded cloud has several Heats.
OPENSTACK = f"""#!{sys.executable}
import os, sys, warnings
warnings.simplefilter("ignore")
from heatclient.v1.client import Client
from openstackclient import shell
create = Client.__init__
Client.__init__ = lambda self, **options: create(self, **dict(options, service_type=os.environ["HEAT_SERVICE"]))
sys.exit(shell.main())
"""
SEPARATOR = "--- next command ---"
# The other users that an example may name with --os-cloud, and their roles in its project.
ROLES = {"admin": ["admin", "service"], "colleague": ["member"]}


def files_in(page):
    return dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.MULTILINE | re.DOTALL))


class Example:
    def __init__(self, fix):
        page = (commands.REPOSITORY / f"docs/fixes/{fix}.md").read_text()
        self.text = page.split("## Example\n")[1].split("\n## ")[0]
        self.files = files_in(self.text)
        self.commands = re.search(r"```sh\n(.*?)\n```", self.text, re.DOTALL)[1].splitlines()
        (self.answer,) = self._quoted("With the fix")
        # Empty if stock Heat's answer is a matter of chance or of time, or shows only in a guest.
        self.stock_answers = self._quoted(r"Stock Heat(?: \d[^|]*)?")

    def _quoted(self, label):
        row = re.search(rf"^\| {label} \| (.*) \|$", self.text, re.MULTILINE)
        texts = re.findall("`([^`]+)`", row[1]) if row else []
        return [f"\n{text}\n" if text.isdecimal() else text for text in texts]  # a number must be a whole line

    def run(self, heat, external_network, directory):
        """Run the commands until one fails, and return what the last of them has printed."""

        def localised(text):
            return re.sub(r"\bpublic\b", external_network, text).replace("cirros", IMAGE)

        for name, content in self.files.items():
            (directory / name).write_text(localised(content))
        (directory / "openstack").write_text(OPENSTACK)
        (directory / "openstack").chmod(0o755)
        clouds = {name: {"auth": auth} for name, auth in self.users.items()}
        (directory / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
        script = localised(f"\necho {SEPARATOR}\n".join(self.commands))
        variables = {"OS_CLOUD": "member", "HEAT_SERVICE": heat.service_type, "HEAT": f"http://127.0.0.1:{heat.port}"}
        path = f"{directory}:{os.environ['PATH']}"
        argv = ["timeout", "600", "bash", "-ec", "exec 2>&1\n" + script]
        output = commands.run(*argv, cwd=directory, PATH=path, **variables).stdout
        return output.rpartition(SEPARATOR)[2] + "\n"

    def add_users(self, cloud, project):
        """Make the project and its users. Return the name of the one who sends the last template."""
        project_id = cloud.add_member(project)
        self.users = {"member": cloud.credentials(project), "stranger": cloud.credentials("stranger")}
        for name, roles in ROLES.items():
            if f"--os-cloud {name}" in self.text:
                cloud.add_user(f"{project}-{name}", project_id, roles)
                self.users[name] = cloud.credentials(f"{project}-{name}", project)
        senders = ["member", *re.findall(r"--os-cloud (\w+) stack", self.text)]
        return self.users[senders[-1]]["username"]
