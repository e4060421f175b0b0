"""Making a member hold what its Works say, and nothing else of ours."""
