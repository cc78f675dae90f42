"""Opens the system that `--model` names."""

import argparse
from typing import TYPE_CHECKING

import jaxdocmt
from jaxdocmt.commands.parser import keywords

if TYPE_CHECKING:
    from jaxdocmt.systems.system import System


def open_system(options: argparse.Namespace) -> "System":
    return jaxdocmt.load(**keywords(options, jaxdocmt.load))
