"""The `members` role. Each replica that runs it is a shard, and serves the Push members that are assigned to it."""
