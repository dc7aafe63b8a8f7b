"""People who submit jobs, and the users that their objects get."""

import copy

from tests.cluster.api import Kind
from tests.cluster.wait import wait_for

from .views import RBAC

USER, CHECKED = "usher/user", "usher/user-checked"

# Every right in the namespace, on subresources too, but none to impersonate.
EVERYTHING = {
    "apiGroups": ["*"],
    "resources": ["*"],
    "verbs": ["get", "list", "create", "update", "patch", "delete"],
}


def user_on(obj):
    return obj["metadata"].get("annotations", {}).get(USER)


def naming(user):
    """A merge patch.  None removes the annotation."""
    return {"metadata": {"annotations": {USER: user}}}


def grant(team, user, rule, cluster_wide=False):
    """Returns once the first verb of `rule` is allowed."""
    scope, namespace = ("Cluster", None) if cluster_wide else ("", team.name)
    name = team.unique(f"{user}-{rule['verbs'][0]}-{rule['resources'][0].strip('*')}x")
    team.create(Kind(f"{RBAC}/v1", f"{scope}Role")(name, namespace, rules=[rule]))
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": f"{scope}Role", "name": name},
        "subjects": [{"kind": "User", "name": user}],
    }
    team.create(Kind(f"{RBAC}/v1", f"{scope}RoleBinding")(name, namespace, **binding))
    attributes = {"verb": rule["verbs"][0], "resource": rule["resources"][0]}
    attributes |= {"namespace": namespace, "name": rule.get("resourceNames", [""])[0]}
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: team.api.call("POST", path, review)["status"]["allowed"], f"{user}'s rights")


def person(team, user):
    """The team, as `user` acts in its namespace."""
    grant(team, user, EVERYTHING)
    acting = copy.copy(team)
    acting.api = team.api.impersonating(user)
    return acting
