"""`jaxdocmt serve`."""

import argparse
import importlib.util
import logging
import os
from pathlib import Path

from jaxdocmt.errors import require

_EXTRA = ("starlette", "uvicorn", "python_multipart", "prometheus_client")

_log = logging.getLogger(__name__)


def run(options: argparse.Namespace) -> None:
    require(
        all(map(importlib.util.find_spec, _EXTRA)), "The server needs further packages: pip install 'jaxdocmt[serve]'"
    )
    from jaxdocmt.serving import logs, server
    from jaxdocmt.serving.service import Service
    from jaxdocmt.serving.translators import Translators

    key = os.environ.get(server.KEY_VARIABLE, "").strip()
    with server.bound(options.host, options.port, key) as listener:
        sources, targets = (
            [x.strip() for x in own.split(",") if x.strip()] for own in (options.source_lang, options.target_lang)
        )
        translators = Translators.load(options.model, sources, targets, dtype=options.dtype)
        service = Service(translators, options.glossaries or _default_folder(), key)
        _log.info(f"Preparing {', '.join(' → '.join(pair) for pair in translators.pairs)}.")
        logs.keep_texts_out()
        server.warm_up(translators)
        server.serve(service, listener, lambda address: print(address, flush=True))


def _default_folder() -> Path:
    folder = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    require(not folder.startswith("~"), "There is no home folder to keep glossaries in. Give --glossaries.")
    return Path(folder, "jaxdocmt", "glossaries")
