"""Kubernetes gives the verdicts of samples/selectors.yaml, to which a unit test holds Usher."""

import pytest
import yaml

from tests.cluster.api import ApiError, condition
from tests.cluster.devices import ATTRIBUTES, CAPACITY, DRIVER, choice
from tests.cluster.kinds import Pod
from tests.cluster.usher import ROOT
from tests.cluster.wait import wait_for_value

from .team import container

pytestmark = [pytest.mark.together, pytest.mark.dra]

SAMPLE = yaml.safe_load((ROOT / "tests/samples/selectors.yaml").read_text())
VERDICTS = {"matches": "matches", "unknown": "matches", "misses": "misses", "fails": "fails"}


def request(devices, text):
    return choice(devices.whole, 1, text.replace("$A", ATTRIBUTES).replace("$C", CAPACITY))


def verdict(pod):
    message = (condition(pod, "PodScheduled") or {}).get("message", "")
    if pod["spec"].get("nodeName"):
        return "matches"
    if "CEL runtime error" in message:
        return "fails"
    return "misses" if "cannot allocate all claims" in message else message


def test_kube_scheduler_gives_each_selector_its_verdict(team, devices):
    assert SAMPLE["driver"] == DRIVER
    expected = {text: VERDICTS[key] for key in VERDICTS for text in SAMPLE[key]}
    gpus = [SAMPLE["device"] | {"name": f"gpu{i}"} for i in range(len(expected))]
    on_node = {"kubernetes.io/hostname": devices.node("gpus", gpus)}
    texts = {f"pod{i}": text for i, text in enumerate(expected)}
    for name, text in texts.items():
        spec = {"containers": [container()], "nodeSelector": on_node}
        team.create(
            Pod(name, team.name, spec=spec | devices.template(name, request(devices, text)))
        )

    def verdicts():
        pods = team.api.items(Pod, team.name)
        return {texts[pod["metadata"]["name"]]: verdict(pod) for pod in pods}

    wait_for_value(verdicts, expected)


def test_the_api_server_refuses_each_invalid_selector(devices):
    for case in SAMPLE["invalid"]:
        with pytest.raises(ApiError, match=r"selectors\[0\]\.cel"):
            devices.template("invalid", request(devices, case["text"]))
