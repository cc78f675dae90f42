"""The inputs of the races. Those that take time to make are kept in the workdir."""

import dataclasses
import functools
import itertools
import json
import math
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from jaxdocmt.data.corpus import Split, find_split
from jaxdocmt.experiments import setups
from jaxdocmt.files.atomic import atomic_folder
from jaxdocmt.formats.nbest import read_entries
from jaxdocmt.models.pretrained.hub import download
from jaxdocmt.text.documents import Row
from jaxdocmt.vocabulary.subwords import VocabularySettings, train_vocabulary

MODEL = "google-t5/t5-small"
OPUS_VOCABULARY = 58_101  # Which is the default of transformers.


@dataclasses.dataclass(frozen=True)
class Work:
    data: Path
    workdir: Path
    share: float

    def scaled(self, count: int) -> int:
        return math.ceil(count * self.share)

    @functools.cached_property
    def model(self) -> Path:
        return download(MODEL)

    @functools.cached_property
    def news(self) -> list[Row]:
        return list(self._split("wmt-news-en-de/newstest2018").pairs())

    def sentences(self, count: int) -> list[tuple[str, ...]]:
        return [row.texts for row in self.news[:count]]

    def everyday(self, count: int) -> list[tuple[str, ...]]:
        return [row.texts for row in itertools.islice(self._split("tatoeba-en-de/train").pairs(), count)]

    def nbest_pairs(self, lists: int, size: int) -> list[tuple[str, str]]:
        sources = [source for source, _ in self.sentences(lists)]

        def make(folder: Path) -> None:
            flags = [f"--model={self.model}", "--source_lang=en", "--target_lang=de", f"--nbest={size}"]
            command = [sys.executable, "-m", "jaxdocmt.main", "translate", *flags, f"--output={folder}/nbest"]
            subprocess.run(command, input="\n".join(sources), encoding="utf-8", check=True)

        entries = read_entries(self._kept(f"nbest-{lists}-{size}", make) / "nbest")
        return [(sources[number], alternative.text) for number, alternative in entries]

    def converted(self, model: Path) -> Path:
        """In CTranslate2's format, with float32 weights. It quantises them as it loads."""

        def make(folder: Path) -> None:
            converter = Path(sys.executable).with_name("ct2-transformers-converter")
            subprocess.run([converter, f"--model={model}", f"--output_dir={folder}", "--force"], check=True)

        return self._kept(f"ctranslate2-{model.name}", make)

    def random_marian(self) -> Path:
        """A model of the shape of OPUS-MT's from English to German."""

        def make(folder: Path) -> None:
            import torch
            import transformers

            pieces = ["</s>", "<unk>", *(f"▁{x}" for x in range(OPUS_VOCABULARY - 3)), "<pad>"]
            (folder / "vocab.json").write_text(json.dumps({x: at for at, x in enumerate(pieces)}), encoding="utf-8")
            files = [str(self.model / "spiece.model")] * 2 + [str(folder / "vocab.json")]  # No text is ever segmented.
            transformers.MarianTokenizer(*files, source_lang="en", target_lang="de").save_pretrained(folder)
            stack = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
            shape = {f"{x}_{key}": value for x in ("encoder", "decoder") for key, value in stack.items()}
            others = {"d_model": 512, "activation_function": "swish", "scale_embedding": True, "init_std": 0.05}
            torch.manual_seed(0)
            model = transformers.MarianMTModel(transformers.MarianConfig(**shape, **others))
            model.final_logits_bias[0, 0] = -100
            model.save_pretrained(folder)

        return self._kept("marian", make)

    def training_corpus(self) -> Path:
        """Multi30k as text, and as subword ids for the peers."""

        def make(folder: Path) -> None:
            pairs = [row.texts for row in self._split("multi30k-en-de/train").pairs()]
            settings = VocabularySettings(**setups.load("cpu").vocabulary)
            vocabulary = train_vocabulary(itertools.chain(*pairs), settings)
            (folder / "source.spm").write_bytes(vocabulary.files["spm"])
            for language, lines in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
                ids = [" ".join(map(str, vocabulary.encode(line))) for line in lines]
                for name, content in (("train", lines), ("ids", ids), ("few_ids", ids[:4])):
                    (folder / f"{name}.{language}").write_text("\n".join(content) + "\n", encoding="utf-8")

        return self._kept("multi30k", make)

    def _split(self, prefix: str) -> Split:
        split = find_split(self.data / prefix, "en", "de")
        if split is None:
            raise SystemExit(f"There is no {self.data / prefix}.en.")
        return split

    def _kept(self, name: str, make: Callable[[Path], None]) -> Path:
        if not (self.workdir / name).exists():
            self.workdir.mkdir(parents=True, exist_ok=True)
            with atomic_folder(self.workdir / name) as draft:
                make(draft)
        return self.workdir / name
