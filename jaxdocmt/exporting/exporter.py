"""Checks that another toolkit can run a model, and writes its folder."""

import dataclasses
from pathlib import Path

from jaxdocmt.errors import UserError, require
from jaxdocmt.exporting import for_ctranslate2, for_transformers
from jaxdocmt.exporting.tokenisers import ExportedTokeniser
from jaxdocmt.files.atomic import atomic_folder, require_new_folder
from jaxdocmt.models import adapters
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.loading import open_model
from jaxdocmt.systems.system import System
from jaxdocmt.vocabulary.subwords import PreparedVocabulary

WRITERS = {"transformers": for_transformers.write, "ctranslate2": for_ctranslate2.write}
_README = """# Translation from {0} to {1}

```python
{2}
```

Give it {3}. The guard, the revision of drafts, the handling of markup and
beam search's penalty for repeats stay in jaxdocmt.
"""


def export_model(model: str, to: str, output: Path, source_lang: str | None, target_lang: str | None) -> None:
    require(to in WRITERS, f"--to is {to!r}. Use {' or '.join(WRITERS)}.")
    require_new_folder(output, "--output")
    system = _exportable(open_model(model, Direction(source_lang, target_lang)), to)
    tokeniser = ExportedTokeniser(system)
    with atomic_folder(output.resolve()) as folder:
        tokeniser.write(folder)
        example = WRITERS[to](system, tokeniser, folder).replace("FOLDER", repr(output.resolve().name), 2)
        at_once = f"up to {system.max_sentences} sentences at a time, with <sep> between them"
        text = _README.format(
            *system.languages, example, at_once if system.max_sentences > 1 else "one sentence at a time"
        )
        (folder / "README.md").write_text(text, encoding="utf-8")


def _exportable(system: System, to: str) -> DirectSystem:
    require(not system.parts, f"This system is several models. Export one of its folders: {', '.join(system.parts)}.")
    if type(system) is not DirectSystem:
        raise UserError("Only an encoder-decoder that translates can be exported, and this is not one.")
    model = system.settings.model
    require(not model.focused, f"{to} cannot mark the sentence that Doc2Sent translates. Export a Sent or a Doc2Doc.")
    obstacles = {
        "model.local=false": model.local,
        "model.priors=false": model.priors,
        "model.sentence_aware=false": model.sentence_aware and system.max_sentences > 1,
        "model.ensemble=1": len(system.members) > 1,
        "vocabulary.joint=true": to == "transformers" and model.pre_norm and not model.shared_embeddings,
        **{
            f"moses.{name}=false": isinstance(system.source_vocabulary, PreparedVocabulary)
            for name in ("normalise", "tokenise", "truecase")
        },
    }
    flags = " ".join(f"--config.{flag}" for flag, needed in obstacles.items() if needed)
    require(
        not flags, f"This model has settings for which {to} has no equivalent.\nTo export it, train it with: {flags}"
    )
    return dataclasses.replace(system, members=[adapters.merged(system.members[0])])
