"""The key that signs sessions and links, when the operator supplies none."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def secret_key_in(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        # Processes that start together must agree: a link appears whole, and only once.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text()
