"""The fault run: jobs through two replicas while everything around them breaks."""
