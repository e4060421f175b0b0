"""The local fleet: real Kubernetes control planes on this machine, with simulated kubelets."""
