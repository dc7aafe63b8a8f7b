# While Usher is down, only the entries with failurePolicy Fail refuse anything: Usher's own kinds,
# jobs that have a queue label, resizes of their pods, and writes that set usher/user-checked or the
# user beside it. Jobs without a queue label go through the unlabelled.* entries, which serve the
# LocalQueue named default and manageJobsWithoutQueueName. Set those to Fail if no job may ever start
# unseen.
#
# The first two entries of each configuration serve every kind that has a suspend field; one more
# kind is one more rule in each. They also list RayService, TrainJob and SparkApplication, which
# Usher does not queue, so that those are refused if they have a queue label.
#
# A later webhook may add the queue label, and the API server then calls again only the entries that
# it called before and that still match. So the mutating unlabelled.* entries have no objectSelector.
# A condition keeps them from what the entry before them has dealt with.
#
# Usher fills in each caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kueue-mutating-webhook-configuration
webhooks:
# These validate a new job too, so that it costs one call. On an update they keep what Usher has set,
# and suspend a running job whose pods change. The children of a started job cost no call, and are
# made even while Usher is down.
- name: mjob.kb.io
  clientConfig: &job-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate-job}
  rules: &job-rules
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
  matchConditions:
  - &new-or-edited-job
    name: new-or-edited-and-not-by-usher
    expression: >-
      request.operation == 'CREATE' ||
      request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager' &&
      (object.?spec != oldObject.?spec ||
      object.metadata.?labels[?'kueue.x-k8s.io/queue-name'] !=
      oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'] ||
      object.metadata.?labels[?'usher/user-checked'] != oldObject.metadata.?labels[?'usher/user-checked'] ||
      ['usher/user', 'usher/top'].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]))
  # Anyone can make a job look like a child, to have it stored with any user. So the caller must be
  # the owner's controller, which writes its status: in all namespaces, if the child names a user.
  - name: no-new-child-of-a-started-job
    expression: >-
      request.operation != 'CREATE' ||
      ![object.?spec.?template, object.?spec.?headGroupSpec.?template].exists(t,
      t.?metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue()) ||
      !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind in ['AppWrapper', 'JobSet', 'MPIJob', 'RayJob'] &&
      authorizer.group({'AppWrapper': 'workload.codeflare.dev', 'JobSet': 'jobset.x-k8s.io',
      'MPIJob': 'kubeflow.org', 'RayJob': 'ray.io'}[o.kind]).resource(o.kind.lowerAscii() + 's')
      .subresource('status')
      .namespace(object.metadata.?annotations[?'usher/user'].hasValue() ? '' : request.namespace)
      .check('update').allowed())
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.mjob.kb.io
  clientConfig: *job-service
  rules: *job-rules
  namespaceSelector: *job-namespaces
  matchConditions:
  - *new-or-edited-job
  - name: no-new-child-of-a-started-job
    expression: >-
      request.operation != 'CREATE' ||
      !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind in ['AppWrapper', 'JobSet', 'MPIJob', 'RayJob']) ||
      ![object.?spec.?template, object.?spec.?headGroupSpec.?template].exists(t,
      t.?metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue())
  - name: not-dealt-with
    expression: >-
      request.operation == 'CREATE'
      ? !object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ||
      !object.metadata.?annotations[?'usher/queued-at'].hasValue()
      : !oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()
  failurePolicy: Ignore
  timeoutSeconds: 5
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
# The pods of a job that Usher has started cost no call here, and are made even while it is down.
- name: mpod.kb.io
  clientConfig: &pod-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate--v1-pod}
  rules: &pod-rules
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  matchConditions:
  - &not-of-a-started-job
    name: not-of-a-started-job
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
  matchConditions:
  - *not-of-a-started-job
  - name: not-dealt-with
    expression: >-
      !object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ||
      !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kueue.x-k8s.io/admission')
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
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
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
  matchConditions:
  - &new-or-edited
    name: new-or-edited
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
  matchConditions:
  - *new-or-edited
  - name: not-dealt-with
    expression: >-
      !object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ||
      ![object.?spec.?template, object.?spec.?leaderWorkerTemplate.?workerTemplate].exists(t,
      t.?metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent'].hasValue() &&
      t.?metadata.?labels[?'kueue.x-k8s.io/queue-name'] ==
      object.metadata.?labels[?'kueue.x-k8s.io/queue-name'])
  failurePolicy: Ignore
  timeoutSeconds: 2
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
# These set and keep usher/user, and check who sets usher/top, where the entries above are not called.
# A status subresource of a built-in kind can change annotations and labels too.
- name: user.kb.io
  clientConfig: &user-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /mutate-user}
  rules:
  - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status]}
  - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs/status, cronjobs, cronjobs/status]}
  - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [replicasets, replicasets/status, deployments/status, statefulsets/status]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  matchConditions:
  - &new-or-user-edited
    name: new-or-user-edited
    expression: >-
      request.operation == 'CREATE' ||
      ['usher/user', 'usher/top'].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k]) ||
      ['kueue.x-k8s.io/queue-name', 'kueue.x-k8s.io/managed', 'usher/user-checked'].exists(k,
      object.metadata.?labels[?k].hasValue() != oldObject.metadata.?labels[?k].hasValue())
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
# Without a queue label, usher/user counts only beside the label usher/user-checked, which Usher
# sets. So nobody else may store that label unseen, but for an admin who restores a backup.
- name: checked.user.kb.io
  clientConfig: *user-service
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status]}
  - {operations: [UPDATE], apiGroups: [batch, apps], apiVersions: [v1], resources: ["*/status"]}
  - operations: [CREATE, UPDATE]
    apiGroups: [batch, apps, jobset.x-k8s.io, kubeflow.org, leaderworkerset.x-k8s.io, ray.io, workload.codeflare.dev]
    apiVersions: ["*"]
    resources: ["*"]
  namespaceSelector: *job-namespaces
  objectSelector:
    matchExpressions:
    - {key: usher/user-checked, operator: Exists}
  matchConditions:
  - *new-or-user-edited
  - name: not-restored-or-replaced
    expression: >-
      request.operation == 'CREATE'
      ? !authorizer.group('').resource('users').check('impersonate').allowed()
      : object.metadata.?labels[?'usher/user-checked'].hasValue() ||
      request.kind.kind == 'Pod' || request.?subResource.orValue('') != ''
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
- name: unlabelled.user.kb.io
  clientConfig: *user-service
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [cronjobs]}
  - {operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [replicasets]}
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [bindings, pods/binding]}
  namespaceSelector: *job-namespaces
  matchConditions:
  - name: edited-cron-job-or-user
    expression: >-
      request.operation == 'CREATE'
      ? request.kind.kind == 'CronJob' ||
      object.metadata.?annotations[?'usher/user'].hasValue() &&
      (request.kind.kind == 'Binding' || !object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue())
      : object.spec != oldObject.spec ||
      object.metadata.?labels[?'usher/user-checked'] != oldObject.metadata.?labels[?'usher/user-checked'] ||
      object.metadata.?annotations[?'usher/user'] != oldObject.metadata.?annotations[?'usher/user']
  failurePolicy: Ignore
  timeoutSeconds: 2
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
  - {operations: [CREATE, UPDATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [workloads]}
  matchConditions:
  - name: new-or-user-edited-and-not-by-usher
    expression: >-
      request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager' &&
      (request.operation == 'CREATE' ||
      object.metadata.?annotations[?'usher/user'] != oldObject.metadata.?annotations[?'usher/user'])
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
  - &no-new-child
    name: no-new-child-of-a-started-job
    expression: >-
      request.operation != 'CREATE' ||
      !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind in ['AppWrapper', 'JobSet', 'MPIJob', 'RayJob']) ||
      ![object.?spec.?template, object.?spec.?headGroupSpec.?template].exists(t,
      t.?metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue())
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
# The entries above miss a version that the API server cannot convert to the one that they list, such
# as the training operator's MPIJob. Usher would never see that job, so its queue label is refused.
- name: version.vjob.kb.io
  clientConfig: *job-service
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], resources: [jobsets]}
  - {operations: [CREATE, UPDATE], apiGroups: [kubeflow.org], apiVersions: ["*"], resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]}
  - {operations: [CREATE, UPDATE], apiGroups: [ray.io], apiVersions: ["*"], resources: [rayclusters, rayjobs, rayservices]}
  - {operations: [CREATE, UPDATE], apiGroups: [workload.codeflare.dev], apiVersions: ["*"], resources: [appwrappers]}
  - {operations: [CREATE, UPDATE], apiGroups: [trainer.kubeflow.org], apiVersions: ["*"], resources: [trainjobs]}
  - {operations: [CREATE, UPDATE], apiGroups: [sparkoperator.k8s.io], apiVersions: ["*"], resources: [sparkapplications]}
  namespaceSelector: *job-namespaces
  objectSelector: *labelled
  matchConditions:
  - name: unchecked-or-newly-labelled
    expression: >-
      request.operation == 'CREATE'
      ? !object.metadata.?annotations[?'usher/queued-at'].hasValue() ||
      request.kind.kind == 'MPIJob' && request.kind.version != 'v2beta1'
      : !oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()
  - *no-new-child
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
# A Scale has no labels to select by, and cannot suspend its job. An AppWrapper may wrap the kinds
# of apps.
- name: scale.vjob.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-job-scale}
  rules:
  - {operations: [UPDATE], apiGroups: [kubeflow.org], apiVersions: [v1], resources: [jaxjobs/scale, paddlejobs/scale, pytorchjobs/scale, tfjobs/scale, xgboostjobs/scale]}
  - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments/scale, statefulsets/scale]}
  namespaceSelector: *job-namespaces
  matchConditions:
  - name: raised
    expression: object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
  failurePolicy: Ignore
  timeoutSeconds: 2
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
# The pods of a started job, of any kind: only a resize, or an edit of the topology gate or the marks.
- name: started.vpod.kb.io
  clientConfig: &started-pod-service
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-started-pod}
  rules:
  - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/resize]}
  namespaceSelector: *job-namespaces
  objectSelector: &started
    matchExpressions:
    - {key: kueue.x-k8s.io/podset, operator: Exists}
  matchConditions:
  - name: resized-or-unmarked-and-not-by-usher
    expression: >-
      request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager' &&
      (request.?subResource.orValue('') == 'resize' ||
      object.spec.containers.map(c, c.?resources.orValue({})) !=
      oldObject.spec.containers.map(c, c.?resources.orValue({})) ||
      object.metadata.?labels[?'kueue.x-k8s.io/podset'] !=
      oldObject.metadata.?labels[?'kueue.x-k8s.io/podset'] ||
      object.metadata.?annotations[?'kueue.x-k8s.io/workload'] !=
      oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload'] ||
      oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kueue.x-k8s.io/topology') &&
      !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kueue.x-k8s.io/topology'))
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
# An edit of a LimitRange or a RuntimeClass can make a started job's next pods larger than its charge.
# Leave this at Ignore, so that a running job can make its pods while Usher is down.
- name: defaulted.vpod.kb.io
  clientConfig: *started-pod-service
  rules:
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  namespaceSelector: *job-namespaces
  objectSelector: *started
  matchConditions:
  - name: given-defaults-or-overhead
    expression: >-
      object.metadata.?annotations[?'kubernetes.io/limit-ranger'].hasValue() ||
      has(object.spec.overhead)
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
# A CRD's rules cannot read an annotation.
- name: vprovisioningrequestconfig.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-kueue-x-k8s-io-v1beta2-provisioningrequestconfig}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [kueue.x-k8s.io], apiVersions: [v1beta2], resources: [provisioningrequestconfigs]}
  matchConditions:
  - name: new-timeout
    expression: >-
      object.metadata.?annotations[?'usher/provisioning-timeout'].hasValue() &&
      (request.operation == 'CREATE' ||
      object.metadata.?annotations[?'usher/provisioning-timeout'] !=
      oldObject.metadata.?annotations[?'usher/provisioning-timeout'])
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
- name: vpolicy.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-policy}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [policy.usher], apiVersions: [v1], resources: [budgets, queuepolicies, reservations]}
  matchConditions:
  - name: new-or-edited
    expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
# This only warns of misspelt and misplaced keys, where the entries above are not called.
- name: keys.kb.io
  clientConfig:
    service: {namespace: kueue-system, name: kueue-webhook-service, path: /validate-keys}
  rules:
  - operations: [CREATE, UPDATE]
    apiGroups: [kueue.x-k8s.io]
    apiVersions: [v1beta2]
    resources:
    - admissionchecks
    - clusterqueues
    - cohorts
    - localqueues
    - provisioningrequestconfigs
    - resourceflavors
    - topologies
    - workloadpriorityclasses
  matchConditions:
  - name: new-key-and-not-usher
    expression: >-
      request.userInfo.username != 'system:serviceaccount:kueue-system:kueue-controller-manager' &&
      (object.metadata.?labels.orValue({}).exists(k, k.matches('^(usher|kueue)') &&
      (request.operation == 'CREATE' || !oldObject.metadata.?labels[?k].hasValue())) ||
      object.metadata.?annotations.orValue({}).exists(k, k.matches('^(usher|kueue)') &&
      (request.operation == 'CREATE' || !oldObject.metadata.?annotations[?k].hasValue())))
  failurePolicy: Ignore
  timeoutSeconds: 1
  sideEffects: None
  admissionReviewVersions: [v1]
