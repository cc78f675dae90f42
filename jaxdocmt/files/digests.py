"""Tells files apart by their content."""

import hashlib
from pathlib import Path


def digest_of_file(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
