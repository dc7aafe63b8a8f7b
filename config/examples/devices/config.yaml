# Add this to Usher's configuration, and restart it. Each device of the class then counts as one
# example.com/gpu.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
resources:
  deviceClassMappings:
  - name: example.com/gpu
    deviceClassNames: [gpu.example.com]
