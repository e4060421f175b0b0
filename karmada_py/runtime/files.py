"""Writing files that hold credentials."""

from pathlib import Path


def write_private(path: Path, content: str | bytes) -> None:
    """Replaces `path` in one step with a file that only its owner can read."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)  # One that was left there would keep its own permissions.
    draft.touch(mode=0o600, exist_ok=False)
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    draft.replace(path)
