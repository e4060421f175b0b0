"""Editing one part of an image reference."""

import re
from typing import NamedTuple

_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_DIGEST = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*:[0-9a-fA-F]{32,}")


class Image(NamedTuple):
    registry: str
    repository: str
    tag: str
    digest: str

    @classmethod
    def parse(cls, text: str) -> "Image":
        name, _, digest = text.partition("@")
        first, slash, rest = name.partition("/")
        has_registry = slash and ("." in first or ":" in first or first == "localhost")
        registry, path = (first, rest) if has_registry else ("", name)
        repository, _, tag = path.partition(":")
        return cls(registry, repository, tag, digest)

    def __str__(self) -> str:
        registry = self.registry and f"{self.registry}/"
        return f"{registry}{self.repository}{self.tag and f':{self.tag}'}{self.digest and f'@{self.digest}'}"


def edit_image(text: str, component: str, operator: str, value: str) -> str:
    image = Image.parse(text)
    before = {"Registry": image.registry, "Repository": image.repository, "Tag": image.tag or image.digest}[component]
    after = {"add": before + value, "replace": value, "remove": ""}[operator]
    if component != "Tag":
        return str(image._replace(registry=after) if component == "Registry" else image._replace(repository=after))
    if operator == "remove" or _TAG.fullmatch(after):
        return str(image._replace(tag=after, digest=""))
    return str(image._replace(tag="", digest=after)) if _DIGEST.fullmatch(after) else text
