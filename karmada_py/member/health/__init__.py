"""Whether a member answers, and the rest of its Cluster status."""
