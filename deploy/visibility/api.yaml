apiVersion: v1
kind: Service
metadata:
  name: kueue-visibility-server
spec:
  selector:
    app.kubernetes.io/name: kueue
    control-plane: controller-manager
  ports:
  - name: https
    port: 443
    targetPort: 8082
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.visibility.kueue.x-k8s.io
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta2
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: kueue-visibility-server, namespace: kueue-system}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.visibility.kueue.x-k8s.io
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 90
  insecureSkipTLSVerify: true
  service: {name: kueue-visibility-server, namespace: kueue-system}
