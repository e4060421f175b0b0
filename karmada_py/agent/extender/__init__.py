"""Serves the GPU and NUMA plugins to a stock kube-scheduler."""
