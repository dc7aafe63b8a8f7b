"""The commands with which an admin builds, renders and installs Usher."""

import json
import os
import subprocess

import yaml

from tests.cluster import programs
from tests.cluster.usher import NAMESPACE, ROOT

CHART = ROOT / "deploy/helm"
HEADER = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"


def run(*command, variables=None, cwd=ROOT, succeeds=True, stdin=""):
    """Returns the standard output, or the standard error of a command that is meant to fail."""
    # No cluster but the one in `variables`, and no part in the make that runs the tests.
    env = os.environ | {"KUBECONFIG": os.devnull, "MAKEFLAGS": ""} | (variables or {})
    result = subprocess.run(
        command, cwd=cwd, env=env, input=stdin, capture_output=True, text=True, check=False
    )
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout if succeeds else result.stderr


def objects(text):
    return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]


def kustomize(directory):
    return objects(run(programs.find("kubectl"), "kustomize", ROOT / "deploy" / directory))


def helm(*args, values=None, **options):
    given = ["--values", "-"] if values else []
    return run(programs.find("helm"), *args, *given, stdin=json.dumps(values), **options)


def chart(values=None, namespace=NAMESPACE, path=CHART, flags=()):
    return objects(helm("template", "usher", path, "-n", namespace, *flags, values=values))


def configured(text):
    """The values that give the chart a configuration file."""
    return {"managerConfig": {"controllerManagerConfigYaml": HEADER + text}}


def of_kind(manifests, kind):
    return [each for each in manifests if each["kind"] == kind]


def named(manifests, kind, name):
    (found,) = (each for each in of_kind(manifests, kind) if each["metadata"]["name"] == name)
    return found


def pod_of(manifests):
    (deployment,) = of_kind(manifests, "Deployment")
    return deployment["spec"]["template"]


def config_of(manifests):
    (text,) = named(manifests, "ConfigMap", "kueue-manager-config")["data"].values()
    return yaml.safe_load(text)


def webhook_entries(manifests):
    return [entry for each in manifests for entry in each.get("webhooks", [])]
