# SPDX-License-Identifier: Apache-2.0
"""The last steps of some histories. Each adds resources, sends them a release that fails, and then one that works."""

from heat_fixes.probes import templates as t
from tests.histories import resource_types as rt, stacks
from tests.histories.endings import setting
from tests.histories.history import TOP, outside, own, references
from tests.histories.obstacles import REFUSED_BY_NEUTRON

AGAIN, BACK = {"edits": []}, {"edits": [], "back": True}
GUEST = (TOP, "agent")


def steps_for(seed, chance, subject, files):
    """A subject's seeds take its releases in turn."""
    choices = RELEASES.get(subject)
    return choices[(seed - 1) // len(stacks.SUBJECTS) % len(choices)](chance, files) if choices else []


def _server(**properties):
    settings = {"image": outside("image:web"), "flavor": stacks.FLAVOR, "networks": [{"allocate_network": "none"}]}
    return ["set", list(GUEST), t.resource(rt.SERVER, **settings, **properties)]


def deploy(chance, files):
    def exiting_with(code):
        return setting((TOP, "deployment"), input_values={"code": code})

    settings = {"actions": ["CREATE", "UPDATE", "DELETE"], "signal_transport": "HEAT_SIGNAL"}
    deployment = ["set", [TOP, "deployment"], t.resource(rt.DEPLOYMENT, server=own(GUEST[1]), **settings)]
    server = _server(user_data_format="SOFTWARE_CONFIG", software_config_transport="POLL_SERVER_HEAT")
    new_server = setting(GUEST, user_data="data-i")
    return [
        {"edits": [server, deployment, *exiting_with("0")]},
        {"edits": exiting_with("1") + chance.choice([[], new_server]), "rollback": chance.random() < 0.4},
        chance.choice([BACK, {"edits": exiting_with("0") + new_server}]),
    ]


def wait_for_a_signal(chance, files):
    def saying(status):
        user_data = {"list_join": [" ", [status, "now", {"get_attr": ["handle", "curl_cli"]}]]}
        return _server(user_data_format="RAW", user_data=user_data)

    handle = ["set", [TOP, "handle"], t.resource("OS::Heat::WaitConditionHandle")]
    ready = ["set", [TOP, "ready"], t.resource(rt.WAIT_CONDITION, [GUEST[1]], handle=own("handle"), timeout=3000)]
    return [{"edits": [handle, ready, saying("FAILURE")]}, {"edits": [saying("SUCCESS")]}]


def fail_a_rolling_update(chance, files):
    """It uses a network that the project has anyway, since a server may count on there being only one."""
    networks = [node for _, node in references(files[TOP], "outside") if node["outside"].startswith("network:")]
    networks += [own(name) for name, each in files[TOP].items() if each["type"] == rt.NET and name == "net"]
    if not networks:
        return []

    def release(name, **more):
        return setting(
            (TOP, "fleet"), resource={"type": rt.PORT, "properties": {"network": networks[0], "name": name, **more}}
        )

    rolling = {"min_in_service": 2, "max_batch_size": chance.choice([1, 1, 2])}
    fleet = t.resource(rt.SCALING_GROUP, min_size=1, max_size=3, desired_capacity=2, rolling_updates=rolling)
    return [
        {"edits": [["set", [TOP, "fleet"], fleet], *release("web-one")]},
        {"edits": release("web-two", value_specs=REFUSED_BY_NEUTRON)},
        *[AGAIN] * chance.choice([0, 1]),
        {"edits": release("web-three")},
    ]


RELEASES = {"floating": [deploy, wait_for_a_signal], "scaling": [fail_a_rolling_update]}
