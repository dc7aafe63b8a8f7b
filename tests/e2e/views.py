"""Callers of the visibility API."""

from urllib.parse import urlencode

from tests.cluster.api import Api, ApiError, Kind, object_path
from tests.cluster.kinds import ServiceAccount
from tests.cluster.usher import VISIBILITY
from tests.cluster.wait import wait_for

API = f"{VISIBILITY}/v1beta2"
RBAC = "rbac.authorization.k8s.io"


def status_of(api, path, method="GET"):
    try:
        api.text(method, path)
    except ApiError as error:
        return error.status
    return 200


class Viewer:
    """Reads Usher's views, in a namespace or else at cluster scope."""

    def __init__(self, api, namespace=None):
        self.api, self.namespace = api, namespace

    def path(self, view, **query):
        scope = f"/namespaces/{self.namespace}" if self.namespace else ""
        return f"{API}{scope}/views/{view}?{urlencode(query)}"

    def __call__(self, view, **query):
        def answer():
            try:
                return self.api.call("GET", self.path(view, **query))
            except ApiError as error:
                if error.status != 429:  # Usher makes only a few costly views at once.
                    raise
                return None

        return wait_for(answer, f"a turn at the view {view}")

    def status(self, view, **query):
        return status_of(self.api, self.path(view, **query))


def bind(team, account, role="kueue-batch-user-role", cluster_wide=False):
    """Gives the ServiceAccount "user" of the namespace `account` a role in the team's."""
    fields = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": "user", "namespace": account}],
    }
    kind = Kind(f"{RBAC}/v1", "ClusterRoleBinding" if cluster_wide else "RoleBinding")
    team.create(
        kind(team.unique(f"{account}-{role}"), None if cluster_wide else team.name, **fields)
    )


def token_of(plane, team):
    """A token of the team's ServiceAccount "user"."""
    path = object_path(ServiceAccount("user", team.name), "token")
    return plane.api.call("POST", path, {"spec": {}})["status"]["token"]


def user_of(plane, team, role="kueue-batch-user-role", cluster_wide=False):
    """A Viewer who has only this role, once that is in force."""
    team.create(ServiceAccount("user", team.name))
    bind(team, team.name, role, cluster_wide)
    token = token_of(plane, team)
    api = Api(plane.api.connect().port, plane.directory / "cluster-ca.crt", token)
    viewer = Viewer(api, None if cluster_wide else team.name)
    wait_for(lambda: viewer.status("access") == 200, "the user's rights")
    return viewer
