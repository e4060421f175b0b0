"""The `clusters` role: each Cluster's lifecycle and taints, and what every member gets without a policy."""
