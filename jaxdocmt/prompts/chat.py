"""Turns sentences and their translations into the tokens of a conversation.

The templates never see a user's text, only a numbered slot for it, which is filled after the control tokens have been
found. So no text can act as a template or as a control token.
"""

import dataclasses
import datetime
import functools
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from jaxdocmt.errors import UserError, require
from jaxdocmt.prompts.prompting import Prompting
from jaxdocmt.text.guidance import Formality
from jaxdocmt.text.languages import language_name
from jaxdocmt.vocabulary.pretrained import JsonVocabulary

# Some templates tell the model the date. Today's would make a translation depend on when it is made.
DATE = datetime.date(2025, 1, 1)
_SLOT = re.compile("\ue000Slot([0-9]+)\ue001")  # A filter that changes its case loses it, and so is noticed.


class _Printable:
    """What a prompt gets for a user's text. Any test of it fails, which would otherwise test the slot."""

    def __init__(self, slot: str) -> None:
        self._slot = slot

    def __str__(self) -> str:
        return self._slot


class Turn(NamedTuple):
    source: str
    answer: str = ""  # In a conversation's last turn, it may be only the beginning.
    terms: Sequence[tuple[str, str]] = ()
    formality: Formality | None = None


class Conversation(NamedTuple):
    ids: list[int]  # Up to the end of the last answer, without the token that closes it.
    answers: list[slice]  # Each turn's.
    source: slice  # The last turn's.


@dataclasses.dataclass(frozen=True)
class Chat:
    prompting: Prompting
    vocabulary: JsonVocabulary
    languages: tuple[str, str]

    def encode(self, turns: Sequence[Turn]) -> Conversation:
        *earlier, last = turns
        pieces, slots = self._rendered([*earlier, last._replace(answer="")], open_ended=True)
        ids, spans = self.vocabulary.encode_pieces(pieces)
        whole = self.vocabulary.encode_pieces([*pieces, self._lead + last.answer])[0] if last.answer else ids
        if whole[: len(ids)] != ids:  # The answer's first token would reach into the prompt.
            whole = ids + self.vocabulary.encode(last.answer)
        answers = [spans[slots["answer", at]] for at in range(len(earlier))]
        return Conversation(whole, [*answers, slice(len(ids), len(whole))], spans[slots["source", len(earlier)]])

    @functools.cached_property
    def ends(self) -> tuple[int, int]:
        """The token that opens every conversation, and the one that closes an answer."""
        pieces, slots = self._rendered([Turn("a", "b")], open_ended=False)
        after = [x.lstrip(" ") if isinstance(x, str) else x for x in pieces[slots["answer", 0] + 1 :]]
        closer = next(filter(lambda x: x != "", after), "\n")
        first = self.vocabulary.encode_pieces(pieces)[0][0]
        return first, closer if isinstance(closer, int) else self.vocabulary.line_feed

    @functools.cached_property
    def _lead(self) -> str:
        """What the template puts between the prompt and an answer: a space, or nothing."""
        (asked, _), (answered, slots) = (self._rendered([Turn("a", "b")], open_ended) for open_ended in (True, False))
        before = answered[slots["answer", 0] - 1]
        return " " if before in (" ", f"{asked[-1]} ") else ""

    def _rendered(self, turns: Sequence[Turn], open_ended: bool) -> tuple[list[str | int], dict[Any, int]]:
        """Returns texts and control tokens, and the place among them of each turn's source and answer."""
        texts: list[tuple[Any, str]] = []

        def slot(key: Any, text: str) -> str:
            texts.append((key, text))
            return f"\ue000Slot{len(texts) - 1}\ue001"

        messages: list[Any] = [] if (own := self.prompting.system) is None else [{"role": "system", "content": own}]
        for at, turn in enumerate(turns):
            terms = [[_Printable(slot(None, x)) for x in pair] for pair in turn.terms]
            source = _Printable(slot(("source", at), turn.source))
            wishes = {"text": source, "terms": terms, "formality": turn.formality or ""}
            prompt = "{{ text }}" if self.prompting.with_codes else self.prompting.prompt
            request = _render(prompt, "prompt", **self._names, **wishes, first=not at)
            messages.append({"role": "user", "content": self._as_content(request)})
            messages.append({"role": "assistant", "content": slot(("answer", at), turn.answer)})
        rendered = _render(
            self.prompting.chat_template,
            "chat template",
            messages=messages[:-1] if open_ended else messages,
            add_generation_prompt=open_ended,
            enable_thinking=False,
            date_string=f"{DATE:%d %b %Y}",
            **dict(self.prompting.tokens),
        )
        if rendered.rstrip().endswith("<think>"):  # Some models are made to reason, whatever they are told.
            rendered += "\n</think>\n\n"
        pieces, slots, key = list[str | int](), {}, None
        for at, part in enumerate(_SLOT.split(rendered)):
            if at % 2:
                key, text = texts[int(part)]
                slots[key] = len(pieces)
                pieces.append(re.sub("[\r\n]", " ", text))
            elif part.startswith("\n") and key and key[0] == "answer":
                # A tokeniser would join it to the answer's last sign, which search could then not write.
                pieces += [self.vocabulary.line_feed, *self.vocabulary.with_controls(part[1:])]
            else:
                pieces += self.vocabulary.with_controls(part)
        require(
            ("source", len(turns) - 1) in slots,
            "The prompt leaves out the text to translate. Put {{ text }} in it, with no filter.",
        )
        answers = (("answer", at) in slots for at in range(len(turns) - open_ended))
        require(all(answers), "This model's chat template leaves out its earlier answers, so it cannot be used.")
        return pieces, slots

    def _as_content(self, request: str) -> Any:
        codes = dict(zip(("source_lang_code", "target_lang_code"), self.languages, strict=True))
        return [{"type": "text", "text": request, **codes}] if self.prompting.with_codes else request

    @functools.cached_property
    def _names(self) -> dict[str, str]:
        source, target = self.languages
        names = {"source": language_name(source), "target": language_name(target)}
        return names | {"source_code": source, "target_code": target, "target_in_chinese": language_name(target, "zh")}


def _render(template: str, role: str, **variables: Any) -> str:
    try:
        compiled, names = _compiled(template, strict=role == "prompt")
        if role == "prompt" and (unknown := sorted(names - variables.keys())):  # In a branch too, before any work.
            raise ValueError(f"{unknown[0]} is no variable. There are {', '.join(variables)}")
        return compiled.render(**variables)
    except (jinja2.TemplateError, ArithmeticError, TypeError, ValueError, RecursionError) as error:
        where = f" in line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        cause = "text and terms can only be printed" if _Printable.__name__ in str(error) else str(error).rstrip(".")
        raise UserError(f"The {role} has a fault{where}: {cause}.") from None


@functools.lru_cache(maxsize=16)
def _compiled(template: str, strict: bool) -> tuple[jinja2.Template, set[str]]:
    """Also returns the variables that it reads. Chat templates are written for these options, as transformers has."""

    def raise_exception(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.loopcontrols"],
        undefined=jinja2.StrictUndefined if strict else jinja2.Undefined,
    )
    sandbox.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
    # This tag only marks the answers for transformers' training.
    template = re.sub(r"(\{%-?\s*(?:end)?)generation(?=\s*-?%\})", r"\1with", template)
    sandbox.globals |= {"raise_exception": raise_exception, "strftime_now": DATE.strftime}
    return sandbox.from_string(template), jinja2.meta.find_undeclared_variables(sandbox.parse(template))
