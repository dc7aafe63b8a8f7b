apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadpriorityclasses.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    singular: workloadpriorityclass
    shortNames: [wpc]
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns: &columns
    - {name: Value, type: integer, jsonPath: .value}
    schema: &schema
      openAPIV3Schema:
        description: >-
          A WorkloadPriorityClass is a named priority for queueing and preemption. A job names it
          in the label kueue.x-k8s.io/priority-class. The priority of the job's pods is not
          affected.
        type: object
        required: [value]
        properties:
          apiVersion: {type: string, description: The API group and version.}
          kind: {type: string, description: The name of this kind.}
          metadata: {type: object}
          value:
            description: >-
              The priority; higher goes first. A change reaches all Workloads of this class, running
              ones too.
            type: integer
            format: int32
          description:
            description: Advice to users on when to choose this class.
            type: string
            maxLength: 2048
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    additionalPrinterColumns: *columns
    schema: *schema
