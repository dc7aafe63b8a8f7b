apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- admissionchecks.yaml
- clusterqueues.yaml
- cohorts.yaml
- localqueues.yaml
- provisioningrequestconfigs.yaml
- resourceflavors.yaml
- topologies.yaml
- workloadpriorityclasses.yaml
- workloads.yaml
- ../policy
