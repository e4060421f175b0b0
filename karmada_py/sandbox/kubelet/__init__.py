"""Stands in for the kubelets and device plugins of a member. It runs no container.

It checks each pod as a node would, with code of its own: were it to call the scheduler's, a mistake there would be
made twice and never show.
"""
