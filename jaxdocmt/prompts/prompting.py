"""All that decides how a model is asked, and the choice of it for a published model."""

import dataclasses
import functools
import re
import tomllib
from pathlib import Path
from typing import Any

from jaxdocmt.files.lines import read_lines

# For a model without a chat template: each request with its answer after it, and then a blank line.
PLAIN_TEMPLATE = (
    "{{ start_token }}{% for message in messages %}"
    '{{ message.content.rstrip(" ") if message.role == "user" else " " + message.content + "\\n\\n" }}{% endfor %}'
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Prompting:
    """It is saved with a system. Both templates are Jinja's, and run in its sandbox."""

    chat_template: str
    prompt: str  # Of one request.
    system: str | None = None  # A turn before the first request.
    only_translates: bool = False  # It was made for that, and adds no remarks.
    tokens: tuple[tuple[str, str], ...] = ()  # The chat template's names for control tokens, such as bos_token.
    stops: tuple[int, ...] = ()  # The control tokens by which the model may end an answer.
    tuned: bool = False  # It was trained here, and reads as many sentences as it did then.

    @property
    def with_codes(self) -> bool:
        """Whether the chat template writes the request itself, from the text and the languages' codes."""
        return "source_lang_code" in self.chat_template


@dataclasses.dataclass(frozen=True, kw_only=True)
class Advice:
    """An entry of prompts.toml."""

    prompt: str
    names: str = ""
    system: str | None = None
    chat_template: str = ""
    beam_size: int = 1
    context_sentences: int = 2


def advice_for(*names: str) -> Advice | None:
    """Returns how the makers of a model with one of these names ask it, if it is a known translator."""
    known = (x for name in names for x in _entries().values() if x.names and re.search(x.names, name, re.IGNORECASE))
    return next(known, None)


def default_advice() -> Advice:
    return _entries()["default"]


def repair_prompt() -> str:
    return _entries()["repair"].prompt


def read_prompt(path: Path) -> str:
    return "\n".join(read_lines(path, "utf-8"))


@functools.cache
def _entries() -> dict[str, Advice]:
    entries: dict[str, Any] = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text("utf-8"))
    return {name: Advice(**entry) for name, entry in entries.items()}
