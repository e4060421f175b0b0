"""Choosing a starved job, and setting nodes aside for it. The plugins decide both."""

from karmada_py.nodes.plugin_set import unless_broken
from karmada_py.nodes.session import Session


def elect(session: Session) -> None:
    jobs = [job for job in session.cluster.waiting if not session.invalid(job)]
    for target_job in session.plugins["target_job"][:1]:
        unless_broken(target_job, jobs)


def reserve(session: Session) -> None:
    for reserve_nodes in session.plugins["reserve_nodes"]:
        unless_broken(reserve_nodes)
