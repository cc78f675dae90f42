"""What a saved system says of how it was made."""

import platform
from importlib import metadata
from typing import Any

from ml_collections import ConfigDict

import jaxdocmt
from jaxdocmt.experiments import parts
from jaxdocmt.experiments.config import settings_of
from jaxdocmt.experiments.context import RunContext

LIBRARIES = ("jax", "jaxlib", "flax", "optax", "numpy", "sentencepiece", "sacrebleu")


def versions() -> dict[str, str]:
    return {"jaxdocmt": jaxdocmt.__version__, "python": platform.python_version()} | {
        name: metadata.version(name) for name in LIBRARIES
    }


def provenance(run: RunContext, config_name: str, config: ConfigDict, part: Any) -> dict[str, Any]:
    """Returns the settings, the data's SHA-256 digests and the versions. A file is named without its full path."""
    steps = run.store.workdir / "steps"
    files = [
        {"file": f"{path.absolute().parent.name}/{path.name}", "sha256": digest}
        for path, digest in run.data.files.items()
        if not path.is_relative_to(steps)  # Such a file is a copy of another, in plain lines.
    ]
    return {
        "config_name": config_name,
        "config": dict(settings_of(config)),
        "system": repr(part),
        "chosen": {str(x): run.chosen[x] for x in parts.models_in(part) if x in run.chosen},
        "data": files,
        "suites": {name: suite.content for name, suite in run.data.suites.items()},
        "versions": versions(),
    }
