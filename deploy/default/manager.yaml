apiVersion: v1
kind: Namespace
metadata:
  name: kueue-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-controller-manager
---
# Usher keeps its certificates here. It starts empty so that Usher needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: kueue-webhook-server-cert
---
apiVersion: v1
kind: Service
metadata:
  name: kueue-webhook-service
spec:
  selector:
    app.kubernetes.io/name: kueue
    control-plane: controller-manager
  ports:
  - name: https
    port: 443
    targetPort: 9443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue-controller-manager
  labels:
    control-plane: controller-manager
spec:
  replicas: 1
  selector:
    matchLabels: &pod-labels
      app.kubernetes.io/name: kueue
      control-plane: controller-manager
  template:
    metadata:
      labels: *pod-labels
    spec:
      serviceAccountName: kueue-controller-manager
      terminationGracePeriodSeconds: 15
      # No runAsUser: OpenShift assigns one, and elsewhere the image's applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: usher
        imagePullPolicy: IfNotPresent
        args:
        - run
        - --config=/etc/usher/controller_manager_config.yaml
        ports:
        - {name: webhook-server, containerPort: 9443}
        - {name: visibility, containerPort: 8082}
        - {name: metrics, containerPort: 8443}
        - {name: health, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 200m, memory: 128Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: config, mountPath: /etc/usher, readOnly: true}
      volumes:
      - name: config
        configMap:
          name: kueue-manager-config
