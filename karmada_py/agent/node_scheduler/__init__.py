"""The node scheduler as a process: it feeds `nodes` from the API server and carries out its decisions."""
