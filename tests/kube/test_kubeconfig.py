import json
import os
import sys

import pytest
import yaml

from karmada_py.errors import InputError, UnreachableError
from karmada_py.kube import load_connection


def write_config(path, name, user=None, current=True):
    config = {
        "clusters": [{"name": name, "cluster": {"server": f"https://{name}.invalid/"}}],
        "users": [{"name": name, "user": user or {"token": f"{name}-token"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    path.write_text(yaml.safe_dump({**config, "current-context": name} if current else config))
    return path


def plugin(script):
    command = {"command": sys.executable, "args": ["-c", script], "apiVersion": "client.authentication.k8s.io/v1"}
    return {"exec": command}


def test_the_first_file_that_names_a_context_chooses_it(tmp_path, monkeypatch):
    files = [write_config(tmp_path / name, name, current=name != "a") for name in "abc"]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [tmp_path / "missing", *files])))
    assert load_connection().server == "https://b.invalid"
    assert load_connection(context="c").server == "https://c.invalid"


async def test_a_rotated_token_file_is_read_again(tmp_path):
    connection = load_connection(write_config(tmp_path / "config", "a", {"tokenFile": "token"}))
    for token in ("first", "second"):
        (tmp_path / "token").write_text(token + "\n")
        assert (await connection.credentials()).authorization == f"Bearer {token}"


async def test_a_credential_plugin_is_run(tmp_path):
    reply = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "issued"}}
    connection = load_connection(write_config(tmp_path / "config", "a", plugin(f"print({json.dumps(reply)!r})")))
    assert (await connection.credentials()).authorization == "Bearer issued"


async def test_a_failing_credential_plugin_is_an_error_and_not_an_anonymous_request(tmp_path):
    connection = load_connection(write_config(tmp_path / "config", "a", plugin("raise SystemExit(1)")))
    with pytest.raises(UnreachableError, match="credential plugin"):
        await connection.credentials()


def test_an_unknown_context_is_named_with_its_file(tmp_path):
    with pytest.raises(InputError, match="config: no context is named 'prod'"):
        load_connection(write_config(tmp_path / "config", "a"), "prod")


def test_a_syntax_error_does_not_quote_the_token(tmp_path):
    (tmp_path / "config").write_text("users:\n- user:\n    token: 'hunter2\n")
    with pytest.raises(InputError, match="not valid YAML") as raised:
        load_connection(tmp_path / "config")
    assert "hunter2" not in str(raised.value)
