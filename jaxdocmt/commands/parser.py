"""The argument parser, and the flags that several commands have."""

import argparse
import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from jaxdocmt.errors import UserError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if re.search(r"required: .*--model\b", message):
            raise UserError(
                f"{message[0].upper()}{message[1:]}.\nTo choose a model, see: jaxdocmt models --target_lang=L"
            )
        raise UserError(f"{message[0].upper()}{message[1:]}.\nSee: {self.prog} --help")


def as_path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    if text.startswith("gs://"):
        raise argparse.ArgumentTypeError("only training reads a bucket. Copy this here, with gcloud storage rsync")
    return Path(text).expanduser()


def as_output(text: str) -> tuple[Path, bool]:
    """Returns a path, and whether its last slash says that it is a folder."""
    return as_path(text), text.endswith(("/", os.sep))


def keywords(options: argparse.Namespace, function: Callable[..., object]) -> dict[str, Any]:
    """Returns the options that a function has parameters for, so that no command lists them again."""
    return {name: value for name, value in vars(options).items() if name in inspect.signature(function).parameters}


def add_encoding(parser: Parser) -> None:
    parser.add_argument("--encoding", default="utf-8", metavar="NAME", help="of input without a BOM (default: utf-8)")


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
