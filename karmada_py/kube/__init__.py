"""A small asynchronous Kubernetes client over plain dicts.

The official client's typed models cost several times the CPU and twice the memory per object, so requests go through
aiohttp and orjson, and the official package only runs credential plugins.
"""

from karmada_py.kube.client import Client, Page, connect
from karmada_py.kube.connection import Connection, Credentials, static_credentials
from karmada_py.kube.discovery import Discovery, cluster_id, discover, resolve_kind
from karmada_py.kube.errors import (
    ApiError,
    ConflictError,
    FencedError,
    ForbiddenError,
    GoneError,
    InvalidError,
    NotFoundError,
    TooManyRequestsError,
    UnauthorizedError,
)
from karmada_py.kube.kubeconfig import load_connection

__all__ = [
    "ApiError",
    "Client",
    "ConflictError",
    "Connection",
    "Credentials",
    "Discovery",
    "FencedError",
    "ForbiddenError",
    "GoneError",
    "InvalidError",
    "NotFoundError",
    "Page",
    "TooManyRequestsError",
    "UnauthorizedError",
    "cluster_id",
    "connect",
    "discover",
    "load_connection",
    "resolve_kind",
    "static_credentials",
]
