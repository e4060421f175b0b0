"""The role that turns templates and policies into bindings and Works, and brings their status back.

`propagator` is the cycle, and `triggers` says which change runs it for which binding.
"""
