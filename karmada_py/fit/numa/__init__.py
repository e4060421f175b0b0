"""NUMA zones: what a node's report says, whether its kubelet will admit a pod, and how well the pod suits it."""
