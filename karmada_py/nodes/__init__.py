"""The node scheduler's decisions: a batch framework in the manner of Volcano, with no I/O."""
