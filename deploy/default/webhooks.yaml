# While Usher is down, only the entries with failurePolicy Fail refuse anything: Usher's own kinds
# and jobs that have a queue label. Jobs without one go through the unlabelled.* entries, which
# serve the LocalQueue named default and manageJobsWithoutQueueName. Set those to Fail if no job
# may ever start unseen.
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
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate-batch-v1-job}
  rules: &job-rules
  - {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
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
- name: mjobset.kb.io
  clientConfig: &jobset-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate-jobset-x-k8s-io-v1alpha2-jobset}
  rules: &jobset-rules
  - {operations: [CREATE], apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.mjobset.kb.io
  clientConfig: *jobset-service
  rules: *jobset-rules
  namespaceSelector: *job-namespaces
  objectSelector: *unlabelled
  failurePolicy: Ignore
  timeoutSeconds: 5
  reinvocationPolicy: IfNeeded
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
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-batch-v1-job}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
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
  namespaceSelector: *job-namespaces
  objectSelector: &unlabelled
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
  matchConditions: *job-conditions
  failurePolicy: Ignore
  timeoutSeconds: 5
  sideEffects: None
  admissionReviewVersions: [v1]
- name: vjobset.kb.io
  clientConfig: &jobset-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-jobset-x-k8s-io-v1alpha2-jobset}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  matchConditions: *job-conditions
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.vjobset.kb.io
  clientConfig: *jobset-service
  rules:
  - {operations: [UPDATE], apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets]}
  namespaceSelector: *job-namespaces
  objectSelector: *unlabelled
  matchConditions: *job-conditions
  failurePolicy: Ignore
  timeoutSeconds: 5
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
