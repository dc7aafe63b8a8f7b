# What the daemon may do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-manager-role
rules:
# Queues. The patch right is for finalizers, and for the annotations of usage history.
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks, clusterqueues, cohorts, localqueues, resourceflavors, topologies]
  verbs: [get, list, watch, patch]
- apiGroups: [kueue.x-k8s.io]
  resources: [provisioningrequestconfigs, workloadpriorityclasses]
  verbs: [get, list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [kueue.x-k8s.io]
  resources:
  - admissionchecks/status
  - clusterqueues/status
  - cohorts/status
  - localqueues/status
  - workloads/status
  verbs: [patch]

# Policies.
- apiGroups: [policy.usher]
  resources: [budgets, queuepolicies, reservations]
  verbs: [get, list, watch]
- apiGroups: [policy.usher]
  resources: [budgets/status, queuepolicies/status, reservations/status]
  verbs: [patch]

# Provisioning. A Workload owns its requests, and a request its PodTemplates. Where owner references
# are enforced, changing a PodTemplate's owner takes the right to delete the PodTemplate, and blocking
# a Workload's deletion the right to update its finalizers.
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [list, watch, create, delete]
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads/finalizers]
  verbs: [update]

# Jobs. Deletion is for objectRetentionPolicies. A Workload blocks its owner's deletion, and where
# owner references are enforced that takes the right to update the owner's finalizers.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [batch]
  resources: [jobs/status]
  verbs: [patch]
- apiGroups: [batch]
  resources: [jobs/finalizers]
  verbs: [update]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets/finalizers]
  verbs: [update]
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [kubeflow.org]
  resources:
  - jaxjobs/finalizers
  - mpijobs/finalizers
  - paddlejobs/finalizers
  - pytorchjobs/finalizers
  - tfjobs/finalizers
  - xgboostjobs/finalizers
  verbs: [update]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [ray.io]
  resources: [rayclusters/finalizers, rayjobs/finalizers]
  verbs: [update]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers/finalizers]
  verbs: [update]
# These are queued through their pods. The patch right is to mark the pod templates of one that got
# its queue label with no webhook in place, or that has adopted a ReplicaSet.
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [get, list, watch, patch]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [get, list, patch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [list, watch, patch]
# To learn whose a CronJob's Job is. The get rights on apps do the same for pods.
- apiGroups: [batch]
  resources: [cronjobs]
  verbs: [get]
# To notice a kind of job, policy or request that is installed later.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]

# What decides a job's requests, priority and eligibility.
- apiGroups: [""]
  resources: [limitranges, namespaces]
  verbs: [get, list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]

# Devices: what jobs ask for, what nodes have, and what pods hold.
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: [get, list, watch]

# Queued pods, and topology: free capacity, lifting scheduling gates, and ending pods.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/finalizers]
  verbs: [update]

- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# Only a job's events tell why its pods cannot be created.
- apiGroups: [""]
  resources: [events]
  verbs: [list]

# To check who reads metrics and views, and who may submit jobs for others.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [extension-apiserver-authentication]
  verbs: [list, watch]

# To publish the CA.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [kueue-mutating-webhook-configuration]
  verbs: [list, watch, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [kueue-validating-webhook-configuration]
  verbs: [list, watch, patch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - clusterqueues.kueue.x-k8s.io
  - cohorts.kueue.x-k8s.io
  - localqueues.kueue.x-k8s.io
  - multikueueclusters.kueue.x-k8s.io
  - workloads.kueue.x-k8s.io
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-manager-rolebinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kueue-manager-role}
subjects:
- {kind: ServiceAccount, name: kueue-controller-manager, namespace: kueue-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-leader-election-role
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-leader-election-rolebinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kueue-leader-election-role}
subjects:
- {kind: ServiceAccount, name: kueue-controller-manager, namespace: kueue-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-manager-secrets-role
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [kueue-webhook-server-cert]
  verbs: [list, watch, patch]
# For jobHistory.postgres.secretName. The chart puts the configured name here.
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [usher-postgres]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-manager-secrets-rolebinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kueue-manager-secrets-role}
subjects:
- {kind: ServiceAccount, name: kueue-controller-manager, namespace: kueue-system}
---
# Usage history and job history. Their ConfigMaps' names are not known in advance.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-manager-history-role
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-manager-history-rolebinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kueue-manager-history-role}
subjects:
- {kind: ServiceAccount, name: kueue-controller-manager, namespace: kueue-system}
