"""Speed and memory, measured. `python -m benchmarks` runs them all; docs/performance.md has the results."""
