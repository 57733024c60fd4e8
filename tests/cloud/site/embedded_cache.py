# SPDX-License-Identifier: Apache-2.0
"""Repeat Neutron's answer to a read, for as long as nothing has written to the caller's project.

Generated histories spend most of their time in Neutron's lookups. Only their projects get this, so other tests and
the benchmark see Neutron's own speed. Nothing in this cloud writes to Neutron but through its API.
"""

import collections
import io
import json

PROJECTS = "history-"
_projects = {}  # by token
_answers = collections.defaultdict(dict)  # by project, and then by token and URL


def around(application):
    def cached(environ, start_response):
        token = environ.get("HTTP_X_AUTH_TOKEN")
        if environ["REQUEST_METHOD"] != "GET":
            return _write(application, environ, start_response)
        project, key = _projects.get(token), (token, environ["PATH_INFO"], environ["QUERY_STRING"])
        answers = _answers[project] if project else {}  # a write meanwhile throws this very map away
        answer = answers.get(key) or _call(application, environ)
        if project:
            environ["HTTP_X_PROJECT_ID"] = project  # for the access log
        elif environ.get("HTTP_X_PROJECT_NAME", "").startswith(PROJECTS):
            _projects[token] = environ["HTTP_X_PROJECT_ID"]
        if answer[0].startswith("200"):
            answers[key] = answer
        start_response(*answer[:2])
        return [answer[2]]

    return cached


def _call(application, environ):
    head, body = [], io.BytesIO()
    body.writelines(application(environ, lambda status, headers, *_: head.extend([status, headers])))
    return head[0], head[1], body.getvalue()


def _write(application, environ, start_response):
    status, headers, body = _call(application, environ)
    if "admin" not in environ.get("HTTP_X_ROLES", "").split(","):
        _answers.pop(environ.get("HTTP_X_PROJECT_ID"), None)
    elif status.startswith("2") and body.startswith(b'{"port":'):  # Nova binds a member's port
        _answers.pop(json.loads(body)["port"]["project_id"], None)
    else:
        _answers.clear()
    start_response(status, headers)
    return [body]
