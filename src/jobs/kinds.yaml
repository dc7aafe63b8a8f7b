# The kinds that Usher knows as data, in the form in which an admin adds one: see docs/kinds.md.
# This file is compiled in. An admin's definition replaces the one here of the same group and kind.
#
# No kind has `ready` or `active`, because these operators' statuses say less than the pods do. A job
# with no status yet counts as `stopped`, so that one which its operator ignores can be evicted.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  kinds:
  # A worker group that is suspended is left out by ray_cluster.c.
  - apiVersion: ray.io/v1
    kind: RayCluster
    resource: rayclusters
    suspend: spec.suspend
    podSets:
    - name: head
      template: spec.headGroupSpec.template
    - &ray-workers
      forEach: spec.workerGroupSpecs
      nameFrom: groupName
      template: template
      count: {path: replicas, atLeast: minReplicas, atMost: maxReplicas, times: numOfHosts}
      rankLabel: ray.io/worker-group-replica-index
      subRankLabel: ray.io/replica-host-index
    stopped:
      any:
      - {condition: RayClusterSuspending}
      - {condition: RayClusterSuspended}
      - not: {path: status}
      # Before KubeRay 1.3. The state stays `suspended` after a resumption until all pods are ready.
      - all:
        - not: {path: status.conditions.*.type, in: [RayClusterSuspended]}
        - {path: status.state, in: [suspended]}
    refuse:
    - when: {path: spec.enableInTreeAutoscaling}
      field: spec.enableInTreeAutoscaling
      message: &autoscaling Usher does not support elastic jobs, so a queued Ray cluster cannot autoscale

  # The submitter is added by ray_job.c.
  - apiVersion: ray.io/v1
    kind: RayJob
    resource: rayjobs
    suspend: spec.suspend
    podSets:
    - name: head
      template: spec.rayClusterSpec.headGroupSpec.template
    - <<: *ray-workers
      forEach: spec.rayClusterSpec.workerGroupSpecs
    succeeded:
      all:
      - {path: status.jobDeploymentStatus, in: [Complete, Failed]}
      - {path: status.jobStatus, in: [SUCCEEDED]}
    failed: {path: status.jobDeploymentStatus, in: [Complete, Failed, ValidationFailed]}
    message: status.message
    endTime: status.endTime
    stopped:
      any:
      - {path: status.jobDeploymentStatus, in: [Suspended]}
      - not: {path: status.jobDeploymentStatus}
    deadlineSeconds: spec.activeDeadlineSeconds
    ignore:
      all:
      - {path: spec.clusterSelector}
      - not: {path: spec.rayClusterSpec}
    refuse:
    - when: {path: spec.clusterSelector}
      field: spec.clusterSelector
      message: a RayJob with a cluster of its own cannot also select one
    - when: {not: {path: spec.shutdownAfterJobFinishes}}
      field: spec.shutdownAfterJobFinishes
      message: must be true in a queued RayJob, or KubeRay would not suspend it
    - when: {path: spec.rayClusterSpec.enableInTreeAutoscaling}
      field: spec.rayClusterSpec.enableInTreeAutoscaling
      message: *autoscaling

  - &kubeflow
    apiVersion: kubeflow.org/v1
    kind: XGBoostJob
    resource: xgboostjobs
    suspend: spec.runPolicy.suspend
    podSets:
    - &replicas
      forEach: spec.xgbReplicaSpecs
      order: [Launcher, Chief, Master, PS, Worker, Evaluator]
      template: template
      count: {path: replicas}
      rankLabel: training.kubeflow.org/replica-index
    succeeded: {condition: Succeeded}
    failed: {condition: Failed}
    stopped:
      any:
      - {condition: Suspended}
      - not: {path: status.conditions}
    priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
    deadlineSeconds: spec.runPolicy.activeDeadlineSeconds

  - <<: *kubeflow
    kind: PyTorchJob
    resource: pytorchjobs
    podSets: [{<<: *replicas, forEach: spec.pytorchReplicaSpecs}]
    refuse:
    - when: {path: spec.elasticPolicy.metrics}
      field: spec.elasticPolicy.metrics
      message: Usher does not support elastic jobs, so a queued job cannot autoscale

  - <<: *kubeflow
    kind: TFJob
    resource: tfjobs
    podSets: [{<<: *replicas, forEach: spec.tfReplicaSpecs}]

  - <<: *kubeflow
    kind: PaddleJob
    resource: paddlejobs
    podSets: [{<<: *replicas, forEach: spec.paddleReplicaSpecs}]

  - <<: *kubeflow
    kind: JAXJob
    resource: jaxjobs
    podSets: [{<<: *replicas, forEach: spec.jaxReplicaSpecs}]

  # The ranks under runLauncherAsWorker are shifted by mpi_job.c.
  - <<: *kubeflow
    apiVersion: kubeflow.org/v2beta1
    kind: MPIJob
    resource: mpijobs
    podSets: [{<<: *replicas, forEach: spec.mpiReplicaSpecs}]
    # An evicted worker sets the condition too, but the operator goes on until the launcher ends.
    failed:
      all:
      - {condition: Failed}
      - {path: status.completionTime}
