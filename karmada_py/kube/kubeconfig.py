"""Finding a cluster as kubectl does: a named file, KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount.

The official loader is used only to run credential plugins. It takes 0.6 s to import, lets the last file choose the
current context where kubectl lets the first, and quotes whole entries, tokens included, in its errors.
"""

import base64
import binascii
import os
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import yaml

from karmada_py.api.objects import Json
from karmada_py.errors import InputError, UnreachableError
from karmada_py.kube.connection import Connection, Credentials

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True)
class _Entry:
    """A cluster, user or context, and the file that its relative paths start from."""

    file: Path
    fields: Json = field(repr=False)

    def read(self, name: str) -> bytes:
        """The content given inline as `<name>-data`, or in the file that `<name>` points to."""
        try:
            if inline := self.fields.get(f"{name}-data"):
                return base64.b64decode(inline)
            return (self.file.parent / self.fields[name]).read_bytes() if self.fields.get(name) else b""
        except (OSError, binascii.Error, TypeError) as error:
            raise InputError(f"{self.file}: {name}: {error}") from error


def load_connection(kubeconfig: Path | None = None, context: str | None = None) -> Connection:
    files = [kubeconfig] if kubeconfig else _default_files()
    if not files:
        if "KUBERNETES_SERVICE_HOST" in os.environ:
            return _in_cluster()
        raise InputError("no kubeconfig found: pass --kubeconfig or set KUBECONFIG (`karmada-py up` writes one)")
    documents = [(file, _read(file)) for file in files]
    context = context or next((name for _, document in documents if (name := document.get("current-context"))), None)
    if not context:
        raise InputError(f"{files[0]}: current-context is not set; pass --context")
    chosen = _find(documents, "context", context).fields
    cluster = _find(documents, "cluster", chosen.get("cluster"))
    if not cluster.fields.get("server"):
        raise InputError(f"{cluster.file}: cluster {chosen['cluster']!r} has no server")

    async def credentials() -> Credentials:
        if not chosen.get("user"):
            return Credentials()
        # Read again each time: whoever rotates a token or a certificate rewrites the file.
        return await _credentials(_find([(file, _read(file)) for file in files], "user", chosen["user"]))

    return Connection(
        server=str(cluster.fields["server"]).rstrip("/"),
        credentials=credentials,
        ca_pem=cluster.read("certificate-authority"),
        insecure=cluster.fields.get("insecure-skip-tls-verify") is True,
        server_name=cluster.fields.get("tls-server-name") or "",
        proxy=cluster.fields.get("proxy-url") or "",
        namespace=chosen.get("namespace") or "default",
    )


def single_context(name: str, cluster: Json, user: Json, *, user_name: str, **context: str) -> Json:
    """A kubeconfig for one cluster."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": user_name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": user_name, **context}}],
    }


def _default_files() -> list[Path]:
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return [file for name in listed.split(os.pathsep) if name and (file := Path(name).expanduser()).exists()]


def _read(file: Path) -> Json:
    try:
        document = yaml.safe_load(file.read_bytes()) or {}
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{file}: not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    if not isinstance(document, dict):
        raise InputError(f"{file}: not a kubeconfig")
    return document


def _find(documents: list[tuple[Path, Json]], section: str, name: str | None) -> _Entry:
    for file, document in documents:
        entries = document.get(f"{section}s")
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and entry.get("name") == name:
                return _Entry(file, entry[section] if isinstance(entry.get(section), dict) else {})
    raise InputError(f"{', '.join(str(file) for file, _ in documents)}: no {section} is named {name!r}")


async def _credentials(user: _Entry) -> Credentials:
    if user.fields.get("exec") or user.fields.get("auth-provider"):
        return await _run_plugin(user)
    token = user.read("tokenFile").decode().strip() or user.fields.get("token")
    return Credentials(
        authorization=f"Bearer {token}" if token else "",
        certificate_pem=user.read("client-certificate"),
        key_pem=user.read("client-key"),
    )


async def _run_plugin(user: _Entry) -> Credentials:
    from kubernetes.aio.config.kube_config import KubeConfigLoader

    config = single_context("only", {"server": "https://unused.invalid"}, user.fields, user_name="only")
    loaded = SimpleNamespace(api_key={}, cert_file=None, key_file=None)
    try:
        await KubeConfigLoader(config, config_base_path=str(user.file.parent)).load_and_set(loaded)
    except Exception as error:  # The loader has no exception hierarchy, and its messages may hold secrets.
        raise UnreachableError(f"{user.file}: the credential plugin failed ({type(error).__name__})") from None
    if not loaded.api_key and not loaded.cert_file:
        raise UnreachableError(f"{user.file}: the credential plugin gave neither a token nor a certificate")
    files = _Entry(user.file, {"certificate": loaded.cert_file, "key": loaded.key_file})
    return Credentials(
        authorization=loaded.api_key.get("BearerToken", ""),
        certificate_pem=files.read("certificate"),
        key_pem=files.read("key"),
    )


def _in_cluster() -> Connection:
    account = _Entry(_SERVICE_ACCOUNT / "token", {"tokenFile": "token", "ca": "ca.crt", "namespace": "namespace"})
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    return Connection(
        server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        credentials=lambda: _credentials(account),
        ca_pem=account.read("ca"),
        namespace=account.read("namespace").decode().strip(),
    )
