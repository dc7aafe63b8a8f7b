"""The chart, the overlays and the packages, as far as they need no cluster."""

import shutil
import tarfile

import pytest
import yaml

from tests.cluster import programs
from tests.cluster.manager import callers
from tests.cluster.usher import NAMESPACE, ROOT

from .shipping import (
    CHART,
    chart,
    config_of,
    configured,
    helm,
    kustomize,
    named,
    of_kind,
    pod_of,
    run,
    webhook_entries,
)

pytestmark = pytest.mark.offline

SPARED = {"key": "kubernetes.io/metadata.name", "operator": "NotIn"}


def by_name(manifests):
    return {(each["kind"], each["metadata"]["name"]): each for each in manifests}


def job_selectors(manifests):
    entries = webhook_entries(manifests)
    selectors = [each["namespaceSelector"] for each in entries if "namespaceSelector" in each]
    assert selectors
    return selectors


def test_the_chart_installs_what_kustomize_does(binary):
    expected = by_name(kustomize("default") + kustomize("monitoring"))
    rendered = chart({"enablePrometheus": True}, flags=["--no-hooks"])

    # All that may differ.
    del expected["Namespace", NAMESPACE]
    for crd in of_kind(rendered, "CustomResourceDefinition"):
        assert crd["metadata"]["annotations"].pop("helm.sh/resource-policy") == "keep"
        if not crd["metadata"]["annotations"]:
            del crd["metadata"]["annotations"]
    ours, theirs = (each["spec"] for each in of_kind([*rendered, *expected.values()], "Deployment"))
    theirs["template"]["metadata"]["labels"]["app.kubernetes.io/instance"] = "usher"
    theirs["selector"]["matchLabels"] = theirs["template"]["metadata"]["labels"]
    theirs["template"]["spec"]["containers"][0]["image"] += f":{run(binary, 'version').split()[1]}"
    assert list(ours["template"]["metadata"].pop("annotations")) == ["usher/config-checksum"]

    rendered = by_name(rendered)
    differing = [key for key in expected | rendered if expected.get(key) != rendered.get(key)]
    assert not differing, "run `make chart`"


def test_as_a_subchart_it_takes_a_configuration_and_follows_the_namespace(tmp_path):
    shutil.copytree(CHART, tmp_path / "charts/usher", symlinks=True)
    parent = {"apiVersion": "v2", "name": "platform", "version": "1.0.0"}
    parent["dependencies"] = [{"name": "usher", "version": "*", "alias": "kueue"}]
    (tmp_path / "Chart.yaml").write_text(yaml.dump(parent))
    values = configured(
        "webhook: {port: 10443}\nhealth: {healthProbeBindAddress: '[::]:18081'}\n"
        "managedJobsNamespaceSelector: {matchLabels: {queued: 'yes'}}  # {{ stays text }}\n"
    )
    rendered = chart({"kueue": values, "global": {"other": 1}}, "123", tmp_path)

    assert NAMESPACE not in str(rendered)
    assert {each["metadata"].get("namespace") for each in rendered} == {None, "123"}
    assert list(named(rendered, "ConfigMap", "kueue-manager-config")["data"].values()) == list(
        values["managerConfig"].values()
    )
    ports = {
        p["name"]: p["containerPort"] for p in pod_of(rendered)["spec"]["containers"][0]["ports"]
    }
    assert (ports["webhook-server"], ports["health"], ports["metrics"]) == (10443, 18081, 8443)
    (port,) = named(rendered, "Service", "kueue-webhook-service")["spec"]["ports"]
    assert port["targetPort"] == 10443
    for selector in job_selectors(rendered):
        assert selector["matchLabels"] == {"queued": "yes"}
        assert selector["matchExpressions"] == [SPARED | {"values": ["kube-system", "123"]}]
    assert pod_of(rendered)["metadata"] != pod_of(chart())["metadata"]  # So the pods restart.


def test_usher_may_read_the_secret_that_its_configuration_names():
    rendered = chart(configured("jobHistory: {postgres: {secretName: accounting}}\n"))
    rules = named(rendered, "Role", "kueue-manager-secrets-role")["rules"]
    assert {rule["resourceNames"][0]: rule["verbs"] for rule in rules} == {
        "kueue-webhook-server-cert": ["list", "watch", "patch"],
        "accounting": ["list", "watch"],
    }


def test_values_reach_the_pod():
    manager = {
        "image": {"repository": "registry.example.com/usher", "tag": 7, "pullPolicy": "Always"},
        "resources": {"limits": {"memory": "4Gi"}},
        "logLevel": 3,
    }
    gates = [{"name": "PartialAdmission", "enabled": False}]
    values = {"manager": manager, "featureGates": gates, "nodeSelector": {"pool": "system"}}
    pod = pod_of(chart({"controllerManager": values}))["spec"]
    (container,) = pod["containers"]
    assert container["image"] == "registry.example.com/usher:7"
    assert container["imagePullPolicy"] == "Always"
    assert container["args"][-2:] == ["--zap-log-level=3", "--feature-gates=PartialAdmission=false"]
    assert container["resources"]["limits"] == {"memory": "4Gi"}
    assert container["resources"]["requests"]
    assert pod["nodeSelector"] == {"pool": "system"}


def test_switches_leave_out_their_objects_and_no_others():
    values = {"crds": {"install": False}, "enableVisibility": False}
    whole, rest = by_name(chart()), by_name(chart(values))
    optional = {key for key in whole if key[0] in ("CustomResourceDefinition", "APIService")}
    assert whole.keys() - rest.keys() == optional | {("Service", "kueue-visibility-server")}

    default = kustomize("default")
    assert kustomize("no-crds") == [o for o in default if o["kind"] != "CustomResourceDefinition"]


def test_for_kubernetes_1_29_the_chart_makes_the_crds_that_the_overlay_does():
    def specs(manifests):
        return {
            key: o["spec"] for key, o in by_name(manifests).items() if key[0].startswith("Custom")
        }

    assert specs(chart(flags=["--kube-version=1.29.4"])) == specs(kustomize("kubernetes-1.29"))


def test_cert_manager_issues_what_the_pod_mounts_and_every_caller_gets_its_ca():
    rendered = chart({"enableCertManager": True}, "queues")
    certificate = named(rendered, "Certificate", "kueue-serving-cert")["spec"]
    assert certificate["dnsNames"] == ["kueue-webhook-service.queues.svc"]
    assert pod_of(rendered)["spec"]["volumes"][-1]["secret"] == {
        "secretName": certificate["secretName"]
    }
    assert not of_kind(rendered, "Secret")
    assert config_of(rendered)["internalCertManagement"] == {"enable": False}
    sources = {
        each["metadata"]["annotations"]["cert-manager.io/inject-ca-from"]
        for each in rendered
        if callers(each)
    }
    assert sources == {"queues/kueue-serving-cert"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("leaderElection: {leaderElect: false}", "set controllerManager.replicas to 1"),
        ("internalCertManagement: {enable: false}", "set enableCertManager"),
        ("namespace: elsewhere", "must be the release's"),
        ("internalCertManagement: {webhookSecretName: mine}", "must be kueue-webhook-server-cert"),
        ("a: [", "is not YAML"),
    ],
)
def test_the_chart_refuses_a_configuration_that_could_not_work(text, message):
    assert message in helm("template", CHART, values=configured(text), succeeds=False)


def test_the_openshift_overlay_narrows_the_daemon_and_every_job_webhook_alike():
    rendered = kustomize("openshift")
    config = config_of(rendered)
    managed = config.pop("managedJobsNamespaceSelector")
    assert managed["matchLabels"] == {"kueue.openshift.io/managed": "true"}
    assert config == config_of(kustomize("default"))
    for entry in webhook_entries(rendered):
        groups = {group for rule in entry["rules"] for group in rule["apiGroups"]}
        is_own = groups <= {"kueue.x-k8s.io", "policy.usher"}
        assert is_own or entry["namespaceSelector"] == managed, entry["name"]
    assert not {"runAsUser", "fsGroup"} & pod_of(rendered)["spec"]["securityContext"].keys()


def expect_working(programs_directory, rest):
    variables, kubectl = {"PATH": str(programs_directory)}, programs.find("kubectl")
    lab = rest / "config/examples/lab/queues.yaml"
    run(kubectl, "usher", "check", "-f", lab, variables=variables, cwd="/")
    assert run(programs_directory / "kubectl_complete-usher", "pend", cwd="/").startswith("pending")
    assert "kind: Deployment" in run(kubectl, "kustomize", rest / "deploy/openshift", cwd="/")
    assert of_kind(chart(path=rest / "deploy/helm"), "Deployment")
    for path in [*programs_directory.iterdir(), *rest.rglob("*")]:
        assert not path.resolve().is_relative_to(ROOT / "build")


def test_make_install_works_away_from_the_checkout(tmp_path):
    for _ in range(2):
        run("make", "install", f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/usher")
    prefix = (tmp_path / "a stage/opt/usher").rename(tmp_path / "moved")
    expect_working(prefix / "bin", prefix / "share/usher")


def test_make_dist_works_away_from_the_checkout(binary, tmp_path):
    run("make", "dist")
    (package,) = ROOT.glob(f"build/usher-{run(binary, 'version').split()[1]}-*.tar.gz")
    with tarfile.open(package) as archive:
        archive.extractall(tmp_path)
    (home,) = tmp_path.iterdir()
    expect_working(home / "bin", home)
