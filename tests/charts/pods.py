"""Runs a rendered chart's containers as processes, since no container engine is at hand.

The commands, files and rights are the chart's. Only addresses change: each becomes a free port on loopback.
"""

import base64
import functools
import re
import ssl
from pathlib import Path

import yaml

from karmada_py.sandbox.folder import LOOPBACK, free_port
from tests.support.commands import KARMADA_PY, run
from tests.support.programs import background, fetch, program
from tests.support.waiting import eventually

CHARTS = Path(__file__).parents[2] / "charts"


def render(chart, *settings):
    output = run(
        [
            program("helm"),
            "template",
            "test",
            CHARTS / chart,
            "--namespace=default",
            *(f"--set={each}" for each in settings),
        ]
    ).stdout
    return [each for each in yaml.safe_load_all(output) if each]


class Pods:
    def __init__(self, objects, folder, bin_dir, stack):
        self.objects = {(each["kind"], each["metadata"]["name"]): each for each in objects}
        self.port = functools.cache(lambda port: free_port())
        folder.mkdir(exist_ok=True)
        self._folder, self._bin_dir, self._stack = folder, bin_dir, stack

    def localized(self, text):
        text = re.sub(r"[-a-z]+\.default\.svc|0\.0\.0\.0", LOOPBACK, text)
        return re.sub(r"(?<=[:=])(2379|2380|2381|5443|8080|10257)\b", lambda match: str(self.port(int(match[1]))), text)

    def files(self, kind, name):
        folder = self._folder / f"{kind}-{name}"
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in self.objects[kind, name]["data"].items():
            text = base64.b64decode(content).decode() if kind == "Secret" else content
            (folder / file).write_text(self.localized(text) if file == "kubeconfig" else text)
        return folder

    def start(self, kind, name, *extra, ca=None):
        """Runs the init containers, starts the other, and waits for its own probe."""
        pod = self.objects[kind, name]["spec"]["template"]["spec"]
        for container in pod.get("initContainers", ()):
            run(self._command(pod, container))
        [container] = pod["containers"]
        process = self._stack.enter_context(
            background([*self._command(pod, container), *extra], self._folder / f"{name}.log")
        )
        if ca is not False:
            probe = (container.get("readinessProbe") or container["livenessProbe"])["httpGet"]
            port = self.port(8080 if probe["port"] == "http" else probe["port"])
            url = f"{probe.get('scheme', 'http').lower()}://{LOOPBACK}:{port}{probe['path']}"
            tls = ssl.create_default_context(cafile=ca)
            tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
            eventually(lambda: process.poll() is not None or fetch(url, tls=tls)[0] == 200, ignoring=[OSError])
            assert process.poll() is None

    def _command(self, pod, container):
        volumes, words = (
            {each["name"]: each for each in pod["volumes"]},
            list(map(self.localized, container["command"])),
        )
        for mount in container["volumeMounts"]:
            volume = volumes.get(mount["name"], {})
            if "secret" in volume or "configMap" in volume:
                source = (
                    self.files("Secret", volume["secret"]["secretName"])
                    if "secret" in volume
                    else self.files("ConfigMap", volume["configMap"]["name"])
                )
            else:
                source = self._folder / mount["name"]
            if mount["mountPath"] != "/tmp":
                words = [word.replace(f"={mount['mountPath']}", f"={source}") for word in words]
        return [*(KARMADA_PY if words[0] == "karmada-py" else [self._bin_dir / words[0]]), *words[1:]]
