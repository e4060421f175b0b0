"""The supported Python API: what a cluster plugin, a node plugin or an interpreter may import."""
