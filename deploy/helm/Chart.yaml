apiVersion: v2
name: usher
description: A job queue manager for Kubernetes that reads the same YAML as Kueue
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
