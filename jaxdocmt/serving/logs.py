"""The server's log, which holds no user's text."""

import logging
import traceback

log = logging.getLogger("jaxdocmt.serving")


def keep_texts_out() -> None:
    """Turns off the messages about single files and requests, some of which quote them."""
    logging.getLogger("jaxdocmt").setLevel(logging.ERROR)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    log.setLevel(logging.INFO)


def log_fault(error: BaseException) -> None:
    """Logs where a fault arose, without its message."""
    log.error(f"A request failed with {type(error).__name__}:\n{''.join(traceback.format_tb(error.__traceback__))}")
