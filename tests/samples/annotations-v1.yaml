# Stands for what clusters have stored, so it must never be edited. A new version gets a new file.
usher/claim: >-
  {"v":1,"expires":"2030-01-01T00:00:00.250000Z","victims":["vision/job-a-1f2e3","speech/job-b-4d5c6"],"admission":{"clusterQueue":"gpus","podSetAssignments":[{"name":"main","count":4,"flavors":{"cpu":"spot"},"resourceUsage":{"cpu":"8"}}]}}
usher/added: >-
  {"v":1,"nodeSelector":{"zone":"a"},"tolerations":[{"key":"spot","operator":"Exists"}],"size":{"from":9,"to":4}}
usher/v1beta1: >-
  {"v":1,"admissionChecks":["budget"],"whenCanPreempt":"Preempt"}
