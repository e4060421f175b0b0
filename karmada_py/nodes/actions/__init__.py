"""The steps of a cycle. Each is a function of the session, and the configuration says which run, in what order."""
