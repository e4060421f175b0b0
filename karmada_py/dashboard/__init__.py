"""The read-only page for the person on call, and the JSON that it is drawn from."""
