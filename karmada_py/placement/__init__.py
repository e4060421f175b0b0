"""Which clusters get a workload, and how many replicas each. Pure functions of a `Fleet`: start at `scheduler`."""
