"""What fits where. The hub and the node scheduler both ask this layer, so they give the same answer.

`state` decides exactly for one node, `table` for thousands at once, and `packing` says which fitting node is best.
"""
