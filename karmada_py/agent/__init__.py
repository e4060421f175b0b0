"""The processes that run inside a member: the Pull agent, the node scheduler and the extender."""
