# While Usher is down, only the entries with failurePolicy Fail refuse anything: Usher's own kinds
# and jobs that have a queue label. Jobs without one go through the unlabelled.* entries, which
# serve the LocalQueue named default and manageJobsWithoutQueueName. Set those to Fail if no job
# may ever start unseen.
#
# The four *job.kb.io entries serve every kind that has a suspend field; one more kind is one more
# rule in each. They also list RayService, TrainJob and SparkApplication, which Usher does not
# queue, so that those are refused if they have a queue label.
#
# Usher fills in each caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kueue-mutating-webhook-configuration
webhooks:
# The job mutators validate too, so that a new job costs one call. They are called again if a later
# webhook edits the job.
- name: mjob.kb.io
  clientConfig: &job-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate-job}
  rules: &job-rules
  - {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
  - {operations: [CREATE], apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets]}
  - {operations: [CREATE], apiGroups: [kubeflow.org], apiVersions: [v1], resources: [jaxjobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]}
  - {operations: [CREATE], apiGroups: [kubeflow.org], apiVersions: [v2beta1], resources: [mpijobs]}
  - {operations: [CREATE], apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters, rayjobs, rayservices]}
  - {operations: [CREATE], apiGroups: [workload.codeflare.dev], apiVersions: [v1beta2], resources: [appwrappers]}
  - {operations: [CREATE], apiGroups: [trainer.kubeflow.org], apiVersions: [v1alpha1], resources: [trainjobs]}
  - {operations: [CREATE], apiGroups: [sparkoperator.k8s.io], apiVersions: [v1beta2], resources: [sparkapplications]}
  namespaceSelector: &job-namespaces
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kueue-system]}
  objectSelector: &labelled
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.mjob.kb.io
  clientConfig: *job-service
  rules: *job-rules
  namespaceSelector: *job-namespaces
  objectSelector: &unlabelled
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
  failurePolicy: Ignore
  timeoutSeconds: 5
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
# The pods of a job that Usher has started cost no call, and are made even while it is down.
- name: mpod.kb.io
  clientConfig: &pod-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate--v1-pod}
  rules: &pod-rules
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  matchConditions: &pod-conditions
  - name: not-of-a-started-job
    expression: >-
      !object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() ||
      object.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue() ||
      !object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.mpod.kb.io
  clientConfig: *pod-service
  rules: *pod-rules
  namespaceSelector: *job-namespaces
  objectSelector: *unlabelled
  matchConditions: *pod-conditions
  failurePolicy: Ignore
  timeoutSeconds: 2
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
# Kueue leaves the queue label off a StatefulSet's template.
- name: parented.mpod.kb.io
  clientConfig: *pod-service
  rules: *pod-rules
  namespaceSelector: *job-namespaces
  objectSelector: *unlabelled
  matchConditions:
  - name: of-a-queued-parent
    expression: object.metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent'].hasValue()
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
# These mark the pod templates, on every edit too.
- name: mserving.kb.io
  clientConfig: *job-service
  rules: &serving-rules
  - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets]}
  - {operations: [CREATE, UPDATE], apiGroups: [leaderworkerset.x-k8s.io], apiVersions: [v1], resources: [leaderworkersets]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  matchConditions: &serving-conditions
  - name: new-or-edited
    expression: >-
      request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.mserving.kb.io
  clientConfig: *job-service
  rules: *serving-rules
  namespaceSelector: *job-namespaces
  objectSelector: *unlabelled
  matchConditions: *serving-conditions
  failurePolicy: Ignore
  timeoutSeconds: 2
  sideEffects: None
  admissionReviewVersions: [v1]
- name: mclusterqueue.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate-kueue-x-k8s-io-v1beta2-clusterqueue}
  rules:
  - {operations: [CREATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [clusterqueues]}
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: mresourceflavor.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate-kueue-x-k8s-io-v1beta2-resourceflavor}
  rules:
  - {operations: [CREATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [resourceflavors]}
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: mworkload.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate-kueue-x-k8s-io-v1beta2-workload}
  rules:
  - {operations: [CREATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [workloads]}
  matchConditions:
  - name: not-usher
    expression: request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager'
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kueue-validating-webhook-configuration
webhooks:
# No entry sees an update that leaves the spec, labels and annotations alone, so finalizers can be
# removed while Usher is down. A new job with usher/queued-at was validated by the mutator.
- name: vjob.kb.io
  clientConfig: &job-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-job}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
  - {operations: [CREATE, UPDATE], apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets]}
  - {operations: [CREATE, UPDATE], apiGroups: [kubeflow.org], apiVersions: [v1], resources: [jaxjobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]}
  - {operations: [CREATE, UPDATE], apiGroups: [kubeflow.org], apiVersions: [v2beta1], resources: [mpijobs]}
  - {operations: [CREATE, UPDATE], apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters, rayjobs, rayservices]}
  - {operations: [CREATE, UPDATE], apiGroups: [workload.codeflare.dev], apiVersions: [v1beta2], resources: [appwrappers]}
  - {operations: [CREATE, UPDATE], apiGroups: [trainer.kubeflow.org], apiVersions: [v1alpha1], resources: [trainjobs]}
  - {operations: [CREATE, UPDATE], apiGroups: [sparkoperator.k8s.io], apiVersions: [v1beta2], resources: [sparkapplications]}
  namespaceSelector: &job-namespaces
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kueue-system]}
  objectSelector: &labelled
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  matchConditions: &job-conditions
  - name: unchecked-and-not-usher
    expression: >-
      request.operation == 'CREATE'
      ? !has(object.metadata.annotations) || !('usher/queued-at' in object.metadata.annotations)
      : request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager' &&
      (object.metadata.generation != oldObject.metadata.generation ||
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations)
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.vjob.kb.io
  clientConfig: *job-service
  rules:
  - {operations: [UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
  - {operations: [UPDATE], apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets]}
  - {operations: [UPDATE], apiGroups: [kubeflow.org], apiVersions: [v1], resources: [jaxjobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]}
  - {operations: [UPDATE], apiGroups: [kubeflow.org], apiVersions: [v2beta1], resources: [mpijobs]}
  - {operations: [UPDATE], apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters, rayjobs, rayservices]}
  - {operations: [UPDATE], apiGroups: [workload.codeflare.dev], apiVersions: [v1beta2], resources: [appwrappers]}
  - {operations: [UPDATE], apiGroups: [trainer.kubeflow.org], apiVersions: [v1alpha1], resources: [trainjobs]}
  - {operations: [UPDATE], apiGroups: [sparkoperator.k8s.io], apiVersions: [v1beta2], resources: [sparkapplications]}
  namespaceSelector: *job-namespaces
  objectSelector: &unlabelled
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
  matchConditions: *job-conditions
  failurePolicy: Ignore
  timeoutSeconds: 5
  sideEffects: None
  admissionReviewVersions: [v1]
# Many parties edit pods, so these see only a resize, or an edit of the gates or of Usher's own keys.
- name: vpod.kb.io
  clientConfig: &pod-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate--v1-pod}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/resize]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  matchConditions: &pod-conditions
  - name: unchecked-and-not-usher
    expression: >-
      request.operation == 'CREATE'
      ? !object.metadata.?annotations[?'usher/queued-at'].hasValue() &&
      !object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue()
      : request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager' &&
      (request.?subResource.orValue('') == 'resize' ||
      object.spec.?schedulingGates != oldObject.spec.?schedulingGates ||
      [[object.metadata, oldObject.metadata], [oldObject.metadata, object.metadata]].exists(m,
      m[0].?labels.orValue({}).exists(k,
      k.startsWith('kueue.x-k8s.io/') && m[0].labels[?k] != m[1].?labels[?k]) ||
      m[0].?annotations.orValue({}).exists(k,
      (k.startsWith('kueue.x-k8s.io/') || k.startsWith('usher/')) &&
      m[0].annotations[?k] != m[1].?annotations[?k])))
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.vpod.kb.io
  clientConfig: *pod-service
  rules:
  - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  namespaceSelector: *job-namespaces
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
    - {key: kueue.x-k8s.io/managed, operator: Exists}
  matchConditions: *pod-conditions
  failurePolicy: Ignore
  timeoutSeconds: 2
  sideEffects: None
  admissionReviewVersions: [v1]
- name: vserving.kb.io
  clientConfig: *job-service
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets]}
  - {operations: [CREATE, UPDATE], apiGroups: [leaderworkerset.x-k8s.io], apiVersions: [v1], resources: [leaderworkersets]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  matchConditions:
  - name: new-or-edited
    expression: >-
      request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
# A Scale has no labels to select by. A StatefulSet that is resized unseen stops and queues again.
- name: scale.vserving.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-apps-v1-statefulset-scale}
  rules:
  - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [statefulsets/scale]}
  namespaceSelector: *job-namespaces
  failurePolicy: Ignore
  timeoutSeconds: 2
  sideEffects: None
  admissionReviewVersions: [v1]
- name: vclusterqueue.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-kueue-x-k8s-io-v1beta2-clusterqueue}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [clusterqueues]}
  matchConditions: &own-kind-conditions
  - name: changed-and-not-usher
    expression: >-
      request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager' &&
      (request.operation == 'CREATE' ||
      object.metadata.generation != oldObject.metadata.generation ||
      object.metadata.?annotations != oldObject.metadata.?annotations ||
      object.?status != oldObject.?status)
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: vcohort.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-kueue-x-k8s-io-v1beta2-cohort}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [cohorts]}
  matchConditions: *own-kind-conditions
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: vresourceflavor.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-kueue-x-k8s-io-v1beta2-resourceflavor}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [resourceflavors]}
  matchConditions: *own-kind-conditions
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: vworkload.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-kueue-x-k8s-io-v1beta2-workload}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [workloads, workloads/status]}
  matchConditions: *own-kind-conditions
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
