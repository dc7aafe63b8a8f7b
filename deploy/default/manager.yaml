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
  replicas: 2
  # An old pod goes only once the Services have had time to learn of its successor.
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # A selector cannot be changed. This is the one in Kueue's release, so either applies over the other.
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels: &pod-labels
        app.kubernetes.io/name: kueue
        control-plane: controller-manager
    spec:
      serviceAccountName: kueue-controller-manager
      terminationGracePeriodSeconds: 30
      # Preferences, so that a cluster of one node runs both.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: *pod-labels}
          - weight: 50
            podAffinityTerm:
              topologyKey: topology.kubernetes.io/zone
              labelSelector: {matchLabels: *pod-labels}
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
        - --shutdown-delay=5s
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
          httpGet: {path: "/readyz?exclude=watches", port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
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
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kueue-manager-pdb
spec:
  maxUnavailable: 1
  # A replica that is broken anyway must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kueue
      control-plane: controller-manager
