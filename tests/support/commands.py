"""The real `kubectl` and `karmada-py` executables, run as a user would run them."""

import json
import os
import subprocess
import sys
from unittest import mock

import pytest
from typer.testing import CliRunner

from karmada_py.cli.app import main

KARMADA_PY = (sys.executable, "-m", "karmada_py")
_TIMEOUT_SECONDS = 280
# The developer's own cluster must be out of reach, and tables must not wrap.
_ENVIRONMENT = {"KUBECONFIG": os.devnull, "COLUMNS": "200", "NO_COLOR": "1"}


def run(command, *, stdin=None, check=True, env=None, cwd=None):
    """Returns the CompletedProcess, with text output. With `check`, a failure is an AssertionError that shows it."""
    result = subprocess.run(
        [str(word) for word in command],
        input=stdin or "",
        capture_output=True,
        text=True,
        timeout=_TIMEOUT_SECONDS,
        env={**os.environ, **_ENVIRONMENT, **(env or {})},
        cwd=cwd,
    )
    return _checked(result, check)


def _checked(result, check):
    assert not check or result.returncode == 0, f"{result.args}: {result.returncode}\n{result.stdout}{result.stderr}"
    return result


def karmada_py(*arguments, kubeconfig=None, env=None, **options):
    """`karmada_py("init", kubeconfig=hub.kubeconfig)`; pass `check=False` to look at a failure."""
    cluster = {"KUBECONFIG": str(kubeconfig)} if kubeconfig else {}
    return run([*KARMADA_PY, *arguments], env={**cluster, **(env or {})}, **options)


def in_process(*arguments, stdin=None, check=True):
    """As `karmada_py`, without half a second to start a process. For commands that need no server."""
    argv = ["karmada-py", *map(str, arguments)]
    with CliRunner().isolation(stdin, _ENVIRONMENT) as (out, err, _), mock.patch("sys.argv", argv):
        with pytest.raises(SystemExit) as ending:
            main()
        sys.stdout.flush()
        sys.stderr.flush()
        result = subprocess.CompletedProcess(argv, ending.value.code, out.getvalue().decode(), err.getvalue().decode())
    return _checked(result, check)


class Kubectl:
    """kubectl for one cluster. Calling it returns the CompletedProcess: `kubectl("scale", ..., check=False)`."""

    def __init__(self, bin_dir, kubeconfig):
        cache = kubeconfig.parent / "kubectl-cache"
        self._command = (bin_dir / "kubectl", f"--kubeconfig={kubeconfig}", f"--cache-dir={cache}")

    def __call__(self, *arguments, namespace=None, **options):
        scope = [f"--namespace={namespace}"] if namespace else []
        return run([*self._command, *scope, *arguments], **options)

    def apply(self, *manifests, **options):
        """Applies objects given as dicts or as YAML text."""
        text = "\n---\n".join(each if isinstance(each, str) else json.dumps(each) for each in manifests)
        return self("apply", "--filename=-", stdin=f"---\n{text}", **options)

    def get(self, kind, name, *, namespace=None):
        """The object, or None."""
        output = self("get", kind, name, "--ignore-not-found", "--output=json", namespace=namespace).stdout
        return json.loads(output) if output else None

    def list(self, kind, *arguments, namespace=None):
        return json.loads(self("get", kind, *arguments, "--output=json", namespace=namespace).stdout)["items"]
