"""A Hugging Face model as a system."""

import dataclasses
import json
from pathlib import Path
from typing import cast

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.templates import Template
from jaxdocmt.errors import UserError, require
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.decoders import DECODERS
from jaxdocmt.models.pretrained.families import family_of
from jaxdocmt.models.pretrained.family import Direction, Family, Side
from jaxdocmt.prompts.chat import Chat
from jaxdocmt.prompts.prompting import PLAIN_TEMPLATE, Advice, Prompting, advice_for, default_advice, repair_prompt
from jaxdocmt.runtime.disk_cache import Stamp
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.prompted import PromptedSystem
from jaxdocmt.systems.settings import DirectSettings, SearchSettings
from jaxdocmt.text.languages import LanguageNeeded, language_name, parallel_names, variety_distance, written_code
from jaxdocmt.vocabulary.pretrained import JsonVocabulary

# These models were trained on up to 512 subwords a side, and a translation is often the longer one.
MAX_TOKENS, MAX_SENTENCE_TOKENS, LENGTH_RATIO = 512, 384, 1.2
MAX_LM_TOKENS = 2048  # In a window of a language model whose positions have no limit.


def read_pretrained(checkpoint: Checkpoint, name: str, direction: Direction, stamp: Stamp) -> DirectSystem:
    family = family_of(checkpoint, name)
    model, (source, target) = family.settings(checkpoint), family.sides(checkpoint, direction)
    if direction.training and model.encoder_layers:
        source, target = _with_way_back(family, checkpoint, direction, source, target)
    most = model.position_rows or MAX_LM_TOKENS
    settings = DirectSettings(
        source_lang=source.language,
        target_lang=target.language,
        source_frame=source.frame,
        target_frame=target.frame,
        model=model,
        context=ContextScheme(max_tokens=MAX_TOKENS)
        if model.encoder_layers
        else ContextScheme(max_sentences=most, max_tokens=most),
        search=SearchSettings(),
        max_sentence_tokens=MAX_SENTENCE_TOKENS,
        length_ratio=LENGTH_RATIO,
    )
    kind, advice = DirectSystem if model.encoder_layers else LanguageModel, None
    if family is DECODERS:
        vocabulary, advice = cast(JsonVocabulary, target.vocabulary), _advice(checkpoint, name, direction)
        start = vocabulary.controls[_start_token(checkpoint, vocabulary)]
        settings = dataclasses.replace(settings, model=dataclasses.replace(model, start_id=start))
        if advice:
            kind, settings = PromptedSystem, _prompted(settings, checkpoint, vocabulary, advice, direction)
    require(
        advice or direction.prompt is None or direction.as_language_model, f"{name} takes no prompt. Leave that out."
    )
    system = kind(
        settings=settings,
        source_vocabulary=source.vocabulary,
        target_vocabulary=target.vocabulary,
        members=[family.params(checkpoint, model)],
        stamp=stamp,
    )
    return (
        system.with_search(beam_size=advice.beam_size, context_sentences=advice.context_sentences) if advice else system
    )


def _advice(checkpoint: Checkpoint, name: str, direction: Direction) -> Advice | None:
    """Returns how to ask a decoder, or None if it is to be a plain language model, as one that cannot chat is."""
    folder = checkpoint.folder.resolve()
    in_cache = folder.parents[1].name if folder.parent.name == "snapshots" else ""
    advice = advice_for(Path(name).name, Path(checkpoint.config.get("_name_or_path") or "").name, folder.name, in_cache)
    is_asked = advice or checkpoint.chat_template or direction.prompt is not None or direction.training
    return (advice or default_advice()) if is_asked and not direction.as_language_model else None


def _prompted(
    settings: DirectSettings, checkpoint: Checkpoint, vocabulary: JsonVocabulary, advice: Advice, direction: Direction
) -> DirectSettings:
    if not (direction.source and direction.target):
        flags = " and ".join(direction.flag(side) for side in ("source", "target") if not getattr(direction, side))
        message = f"This model needs {flags}.\nGive a code such as en or de."
        raise LanguageNeeded(message, direction.flag("target" if direction.source else "source"))
    languages = written_code(direction.source), written_code(direction.target)
    for side, code in zip(("source", "target"), languages, strict=True):
        require(
            language_name(code) != code, f"{direction.flag(side)} is {code}, which is unknown. Give a code such as de."
        )
    tokens = checkpoint.named_tokens | {"start_token": _start_token(checkpoint, vocabulary)}
    template = advice.chat_template or checkpoint.chat_template or PLAIN_TEMPLATE
    repairs = variety_distance(*languages) == 0
    prompting = Prompting(
        chat_template=template,
        prompt=direction.prompt if direction.prompt is not None else repair_prompt() if repairs else advice.prompt,
        system=advice.system,
        only_translates=bool(advice.names),
        tokens=tuple(sorted(tokens.items())),
    )
    require(
        not prompting.with_codes or direction.prompt is None,
        "This model's chat template writes its own request, so it takes no prompt of yours.",
    )
    start, closer = Chat(prompting, vocabulary, languages).ends
    if start not in vocabulary.controls.values():  # Then it might be a user's word, and the decoder needs a fixed one.
        prompting = dataclasses.replace(prompting, chat_template="{{ start_token }}" + template)
        start = settings.model.start_id
    stops = {closer, *checkpoint.end_ids, vocabulary.controls.get(tokens.get("eos_token", ""), closer)}
    names = [sum(len(vocabulary.encode(f" {x}")) for x in side) for side in parallel_names(*languages)]
    return dataclasses.replace(
        settings,
        source_lang=languages[0],
        target_lang=languages[1],
        source_frame=Template(closer),
        target_frame=Template(closer),
        model=dataclasses.replace(settings.model, start_id=start, prompted=True),
        context=ContextScheme(max_tokens=MAX_TOKENS),
        prompting=dataclasses.replace(prompting, stops=tuple(sorted(stops))),
        # A vocabulary can need many times the tokens for one language as for another.
        length_ratio=round(max(LENGTH_RATIO, names[1] / max(1, names[0])), 1),
    )


def _start_token(checkpoint: Checkpoint, vocabulary: JsonVocabulary) -> str:
    """Returns the token before each text in pretraining: the tokeniser's own, or the end of the last text."""
    named, added = checkpoint.named_tokens, json.dumps(vocabulary.post_processor, ensure_ascii=False)
    own = [named["bos_token"]] if named.get("bos_token", "\n") in added else []
    found = [
        x for x in (*own, "<|endoftext|>", named.get("eos_token"), *vocabulary.controls) if x in vocabulary.controls
    ]
    require(found, "This model's tokeniser has no control token, so nothing can begin a text.")
    return str(found[0])


def _with_way_back(
    family: Family, checkpoint: Checkpoint, direction: Direction, source: Side, target: Side
) -> tuple[Side, Side]:
    """Adds the model's own prompt for the reverse direction, if it has one, for training in both directions."""
    try:
        back = family.sides(checkpoint, Direction(direction.target, direction.source, training=True))
    except UserError:
        return source, target
    openings = [side.frame.opening for side in (source, *back)]
    if openings[0] == openings[1] or len(openings[0]) != len(openings[1]):
        return source, target
    return (
        source._replace(frame=dataclasses.replace(source.frame, turned_opening=openings[2])),
        target._replace(frame=dataclasses.replace(target.frame, turned_opening=openings[1])),
    )
