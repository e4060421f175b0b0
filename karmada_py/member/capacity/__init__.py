"""What room a member has left, and which replicas have already taken theirs."""
