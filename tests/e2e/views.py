"""Callers of the visibility API."""

from urllib.parse import urlencode

from tests.cluster.api import Api, ApiError, Kind, object_path
from tests.cluster.control_plane import MANY_GROUPS, MANY_GROUPS_TOKEN
from tests.cluster.kinds import ServiceAccount, Workload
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


def bind(team, account, role="kueue-batch-user-role", cluster_wide=False, subject=None):
    """Gives `subject`, or the ServiceAccount "user" of the namespace `account`, a role in the
    team's."""
    fields = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [subject or {"kind": "ServiceAccount", "name": "user", "namespace": account}],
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


def many_groups_token(plane, team):
    """The token of a user in 1,000 groups, of which only the last has the batch user's role."""
    bind(team, "group", subject={"kind": "Group", "name": MANY_GROUPS[-1]})
    token = (plane.directory / MANY_GROUPS_TOKEN).read_text()
    api = Api(plane.api.connect().port, plane.directory / "cluster-ca.crt", token)
    wait_for(lambda: status_of(api, Workload.path(team.name)) == 200, "the group's rights")
    return token
