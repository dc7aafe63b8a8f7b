apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: admissionchecks.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: AdmissionCheck
    listKind: AdmissionCheckList
    plural: admissionchecks
    singular: admissioncheck
    shortNames: [ac]
  versions:
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    schema: &schema
      openAPIV3Schema:
        description: >-
          An AdmissionCheck lets another controller approve Workloads after they reserve quota and
          before they start. That controller gives its verdict in each Workload's
          status.admissionChecks.
        type: object
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: Who decides, and with what settings.
            type: object
            required: [controllerName]
            properties:
              controllerName:
                description: The name that the deciding controller answers to. It cannot be changed.
                type: string
                minLength: 1
                maxLength: 253
                x-kubernetes-validations:
                - rule: self == oldSelf
                  message: controllerName is immutable
              retryDelayMinutes:
                description: Stored so that v1beta1 manifests apply. It has no effect.
                type: integer
                format: int64
              parameters:
                description: >-
                  An object that holds settings for the controller. For
                  kueue.x-k8s.io/provisioning-request it is a ProvisioningRequestConfig.
                type: object
                required: [apiGroup, kind, name]
                properties:
                  apiGroup:
                    description: The object's API group.
                    type: string
                    minLength: 1
                    maxLength: 253
                    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                  kind:
                    description: The object's kind.
                    type: string
                    minLength: 1
                    maxLength: 63
                    pattern: '^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$'
                  name:
                    description: The object's name.
                    type: string
                    minLength: 1
                    maxLength: 63
                    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
          status:
            description: Whether the check works. Its controller writes this.
            type: object
            properties:
              conditions:
                description: >-
                  A ClusterQueue that uses the check admits nothing until Active is True.
                type: array
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  x-kubernetes-map-type: atomic
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                      maxLength: 316
                      pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
                    status:
                      description: Whether it holds.
                      type: string
                      enum: ["True", "False", Unknown]
                    reason:
                      description: The cause in one word, for programs.
                      type: string
                      minLength: 1
                      maxLength: 1024
                      pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'
                    message:
                      description: The cause in full, for people.
                      type: string
                      maxLength: 32768
                    lastTransitionTime:
                      description: When status took its present value.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The object's generation when the condition was written.
                      type: integer
                      format: int64
                      minimum: 0
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    subresources:
      status: {}
    schema: *schema
