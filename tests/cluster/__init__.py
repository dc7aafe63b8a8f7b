"""A throwaway Kubernetes cluster on loopback, with Usher installed.

The control plane is the real one.  Only the nodes are simulated.
"""
