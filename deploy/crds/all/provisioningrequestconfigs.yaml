apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    singular: provisioningrequestconfig
    shortNames: [prc]
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns: &columns
    - {name: Class, type: string, jsonPath: .spec.provisioningClassName}
    - {name: Retries, type: integer, jsonPath: .spec.retryStrategy.backoffLimitCount}
    - {name: Timeout, type: string, jsonPath: .metadata.annotations.usher/provisioning-timeout}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema: &schema
      openAPIV3Schema:
        description: >-
          A ProvisioningRequestConfig says how to ask an autoscaler for a Workload's nodes. An
          AdmissionCheck of the controller kueue.x-k8s.io/provisioning-request names it in its
          parameters. The annotation usher/provisioning-timeout limits how long each attempt may
          take.
        type: object
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          spec:
            description: What each ProvisioningRequest asks for, and what follows from its answer.
            type: object
            required: [provisioningClassName]
            properties:
              provisioningClassName:
                description: >-
                  The provider's way of getting nodes, such as
                  best-effort-atomic-scale-up.autoscaling.x-k8s.io. A provider ignores requests of a
                  class that it does not know.
                type: string
                minLength: 1
                maxLength: 253
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              parameters:
                description: >-
                  Settings of that class, copied to each request. A job adds or overrides one with
                  the annotation provreq.kueue.x-k8s.io/NAME.
                type: object
                maxProperties: 100
                additionalProperties: {type: string, maxLength: 255}
              managedResources:
                description: >-
                  Nodes are requested only for pod sets that use one of these resources, and a
                  Workload that has no such pod set passes the check at once. If this is empty, they
                  are requested for all pod sets.
                type: array
                maxItems: 100
                x-kubernetes-list-type: set
                items: {type: string}
              retryStrategy:
                description: >-
                  After a failed request the Workload gives up its quota, waits, and queues again.
                type: object
                default: {backoffLimitCount: 3, backoffBaseSeconds: 60, backoffMaxSeconds: 1800}
                properties:
                  backoffLimitCount:
                    description: >-
                      How many attempts may follow the first. When the last fails, the Workload is
                      deactivated.
                    type: integer
                    format: int32
                    default: 3
                  backoffBaseSeconds:
                    description: The wait after the first failure. It doubles with each further one.
                    type: integer
                    format: int32
                    default: 60
                  backoffMaxSeconds:
                    description: The longest wait between two attempts.
                    type: integer
                    format: int32
                    default: 1800
              podSetUpdates:
                description: What is added to the pods once their nodes are provisioned.
                type: object
                properties:
                  nodeSelector:
                    description: Node selectors whose values the provider gives.
                    type: array
                    maxItems: 8
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [key]
                    items:
                      type: object
                      required: [key, valueFromProvisioningClassDetail]
                      properties:
                        key:
                          description: The node label to select by.
                          type: string
                          minLength: 1
                          maxLength: 317
                          pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
                        valueFromProvisioningClassDetail:
                          description: >-
                            The entry of the request's status.provisioningClassDetails that has the
                            label's value. If there is no such entry, the selector is left out.
                          type: string
                          minLength: 1
                          maxLength: 32768
              podSetMergePolicy:
                description: >-
                  Which pod sets count as one in a request, for providers that accept only one.
                  IdenticalPodTemplates merges those whose whole templates are equal.
                  IdenticalWorkloadSchedulingRequirements compares only requests, node selectors,
                  tolerations, affinity and resource claims. By default none are merged.
                type: string
                enum: [IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements]
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    additionalPrinterColumns: *columns
    schema: *schema
