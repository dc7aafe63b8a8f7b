"""The kinds of object that the cluster and the tests handle."""

from .api import Kind

ConfigMap = Kind("v1", "ConfigMap")
Event = Kind("v1", "Event")
LimitRange = Kind("v1", "LimitRange")
Namespace = Kind("v1", "Namespace")
Node = Kind("v1", "Node")
Pod = Kind("v1", "Pod")
PodTemplate = Kind("v1", "PodTemplate")
Secret = Kind("v1", "Secret")
ServiceAccount = Kind("v1", "ServiceAccount")

CronJob = Kind("batch/v1", "CronJob")
Definition = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
Deployment = Kind("apps/v1", "Deployment")
Job = Kind("batch/v1", "Job")
JobSet = Kind("jobset.x-k8s.io/v1alpha2", "JobSet")
LeaderWorkerSet = Kind("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet")
Lease = Kind("coordination.k8s.io/v1", "Lease")
Policy = Kind("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy")
PolicyBinding = Kind("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding")
PriorityClass = Kind("scheduling.k8s.io/v1", "PriorityClass")
ProvisioningRequest = Kind("autoscaling.x-k8s.io/v1", "ProvisioningRequest")
ReplicaSet = Kind("apps/v1", "ReplicaSet")
RuntimeClass = Kind("node.k8s.io/v1", "RuntimeClass")
StatefulSet = Kind("apps/v1", "StatefulSet")

_DRA = "resource.k8s.io/v1"
DeviceClass = Kind(_DRA, "DeviceClass")
ResourceClaim = Kind(_DRA, "ResourceClaim")
ResourceClaimTemplate = Kind(_DRA, "ResourceClaimTemplate")
ResourceSlice = Kind(_DRA, "ResourceSlice")

AppWrapper = Kind("workload.codeflare.dev/v1beta2", "AppWrapper")
JAXJob = Kind("kubeflow.org/v1", "JAXJob")
MPIJob = Kind("kubeflow.org/v2beta1", "MPIJob")
PaddleJob = Kind("kubeflow.org/v1", "PaddleJob")
ProvisioningRequest = Kind("autoscaling.x-k8s.io/v1", "ProvisioningRequest")
PyTorchJob = Kind("kubeflow.org/v1", "PyTorchJob")
RayCluster = Kind("ray.io/v1", "RayCluster")
RayJob = Kind("ray.io/v1", "RayJob")
TFJob = Kind("kubeflow.org/v1", "TFJob")
XGBoostJob = Kind("kubeflow.org/v1", "XGBoostJob")

_KUEUE = "kueue.x-k8s.io/v1beta2"
AdmissionCheck = Kind(_KUEUE, "AdmissionCheck")
ClusterQueue = Kind(_KUEUE, "ClusterQueue")
Cohort = Kind(_KUEUE, "Cohort")
LocalQueue = Kind(_KUEUE, "LocalQueue")
ProvisioningRequestConfig = Kind(_KUEUE, "ProvisioningRequestConfig")
ResourceFlavor = Kind(_KUEUE, "ResourceFlavor")
Topology = Kind(_KUEUE, "Topology")
Workload = Kind(_KUEUE, "Workload")
WorkloadPriorityClass = Kind(_KUEUE, "WorkloadPriorityClass")

_POLICY = "policy.usher/v1"
Budget = Kind(_POLICY, "Budget")
QueuePolicy = Kind(_POLICY, "QueuePolicy")
Reservation = Kind(_POLICY, "Reservation")
