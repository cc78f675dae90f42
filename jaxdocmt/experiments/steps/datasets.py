"""The files that a setup names, found and fingerprinted."""

import dataclasses
import itertools
import logging
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.data.cleaning import KEPT, REASONS, Cleaning, count_reasons, fingerprint, judge_pairs
from jaxdocmt.data.corpus import Split, find_file, find_split, locate, short_names
from jaxdocmt.data.public import public_name_for
from jaxdocmt.data.synthetic import corpus as synthetic
from jaxdocmt.errors import UserError, require
from jaxdocmt.evaluation.contrastive import sample
from jaxdocmt.evaluation.suites.example import Example
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.experiments.settings import DataSettings
from jaxdocmt.experiments.setups import BUILT_IN_CORPUS
from jaxdocmt.experiments.steps.detokenising import SAMPLE_LINES, detokenised
from jaxdocmt.experiments.steps.importing import import_splits
from jaxdocmt.experiments.store import Store, digest_of
from jaxdocmt.experiments.workdir.ownership import BEING_WRITTEN, may_hold_step
from jaxdocmt.formats.parallel import find_parallel, is_parallel
from jaxdocmt.formats.parts import Source
from jaxdocmt.text.styles import Style, style_of

_log = logging.getLogger(__name__)


class Dataset(NamedTuple):
    split: Split
    content: Any  # What a step's name depends on.

    def reversed(self) -> "Dataset":
        return Dataset(self.split.reversed(), [self.content, "reversed"])

    def target_alone(self) -> "Dataset":
        return Dataset(self.split.target_alone(), [self.content, "target"])

    def source_alone(self) -> "Dataset":
        return self.reversed().target_alone()

    def style(self, side: int) -> Style:
        """Returns whether the first lines of the source (0) or of the target (1) are tokenised, and in lower case."""
        return style_of(row.texts[side] for row in itertools.islice(self.split.pairs(), SAMPLE_LINES))

    def repeated(self, times: int) -> "Dataset":
        return Dataset(dataclasses.replace(self.split, repeats=times), [self.content, times]) if times > 1 else self


class Suite(NamedTuple):
    examples: list[Example]
    content: Any


@dataclasses.dataclass(frozen=True, kw_only=True)
class Datasets:
    train: list[Dataset]
    documents: list[Dataset]  # What document models train on.
    mono: list[Dataset]
    dev: list[Dataset]
    test: dict[str, Dataset]
    suites: dict[str, Suite]
    synthetic: bool
    other_domains: dict[str, Path]  # The prefixes of the test sets that are out of domain, by their names.
    by_domain: bool
    dropped: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict)  # By config key and reason.
    files: dict[Path, str] = dataclasses.field(default_factory=dict)  # The digest of each that was read.


def find_datasets(settings: DataSettings, store: Store) -> Datasets:
    """Returns all corpora, sets and suites that the settings name, with the training text cleaned."""
    names, first_read = _listed(settings.path), len(store.files.read)
    folders = [_built_in(store) if name == BUILT_IN_CORPUS else locate(name) for name in names]
    documents, mono = ([*map(locate, _listed(text))] for text in (settings.documents, settings.mono))
    for key, paths in (("path", folders), ("documents", documents), ("mono", mono)):
        for folder in paths:
            is_file = key != "mono" and folder.is_file() and is_parallel(folder)
            others = " or a TMX, XLIFF, TSV, SGML or XML file" * (key != "mono")
            require(
                folder.is_dir() or is_file,
                f"data.{key} names {folder}, which is not a folder{others}.{_how_to_fetch(folder)}",
            )
    suite_paths = [_locate_prefix(name) if Path(name).suffix else locate(name) for name in _listed(settings.suites)]
    for path in suite_paths:
        require(path.exists() or not _how_to_fetch(path), f"There is no {path}.{_how_to_fetch(path)}")
    further_dev, further_tests = ([*map(_locate_prefix, _listed(text))] for text in (settings.dev, settings.test))
    if BUILT_IN_CORPUS in names and (settings.source_lang, settings.target_lang) == synthetic.LANGUAGES:
        if settings.by_domain:
            further_tests.insert(0, _built_in(store) / synthetic.OTHER_DOMAIN / "test")
        else:
            suite_paths.insert(0, _built_in(store) / synthetic.SUITES)
        mono = mono or [_built_in(store) / synthetic.MONO]
    languages = (settings.source_lang, settings.target_lang)

    def held_out(split: str, further: list[Path]) -> dict[Path, Dataset]:
        own = [x / split for x in folders + documents if settings.own_sets and _find(x / split, settings, store)]
        found = {prefix: _dataset(prefix, settings, store) for prefix in [*own, *further]}
        for prefix, dataset in found.items():  # Read through now: a fault found after training would cost hours.
            dropped: Counter[str] = Counter()
            require(
                sum(1 for _ in dataset.split.pairs(dropped)), f"{prefix} has no pairs. Fill its files, or remove them."
            )
            if dropped:
                _log.warning(f"Pairs of {prefix} that are left out because one side is blank: {dropped.total():,}.")
        return found

    tests = held_out("test", further_tests)
    prefixes = dict(zip(short_names(list(tests)), tests, strict=True))
    own_folders = [folder.resolve() for folder in folders + documents]
    other_domains = {name: prefix for name, prefix in prefixes.items() if prefix.parent.resolve() not in own_folders}
    train = [_training(folder, settings, store) for folder in folders]
    data = Datasets(
        train=train,
        documents=[_training(folder, settings, store) for folder in documents] or train,
        mono=[_monolingual(folder / "train", settings, store) for folder in mono],
        dev=list(held_out("dev", further_dev).values()),
        test={name: tests[prefix] for name, prefix in prefixes.items()},
        suites={
            name: _suite(examples, settings.most_generated)
            for name, examples in read_suites(
                suite_paths, languages, settings.encoding, "--config.data.encoding"
            ).items()
        },
        synthetic=any((folder / synthetic.NOTICE).exists() for folder in folders),
        other_domains=other_domains,
        by_domain=settings.by_domain or 0 < len(other_domains) < len(tests),
    )
    cleaned, dropped = dict[str, list[Dataset]](), {}
    for key, datasets in {"path": train, "documents": data.documents if documents else [], "mono": data.mono}.items():
        if datasets:
            cleaned[key], dropped[key] = _clean(datasets, f"data.{key}", data, settings, store)
    return dataclasses.replace(
        data,
        train=cleaned["path"],
        documents=cleaned.get("documents", cleaned["path"]),
        mono=cleaned.get("mono", []),
        dropped=dropped,
        files=dict(store.files.read[first_read:]),
    )


def _suite(examples: list[Example], most_generated: int) -> Suite:
    examples = sample(examples, most_generated) if examples[0].expected else examples
    return Suite(examples, digest_of(repr(example).encode() for example in examples))


def _clean(
    datasets: list[Dataset], label: str, data: Datasets, settings: DataSettings, store: Store
) -> tuple[list[Dataset], dict[str, int]]:
    rules = Cleaning(
        max_ratio=settings.max_ratio,
        drop_duplicates=settings.drop_duplicates,
        stock_length=settings.stock_length,
        pseudo_documents=settings.pseudo_documents,
        monolingual=datasets is data.mono,
    )
    if not (rules.max_ratio or rules.drop_duplicates or settings.drop_overlap):
        return datasets, {}
    sets, suites = ([*data.dev, *data.test.values()], [*data.suites.values()]) if settings.drop_overlap else ([], [])

    def make(folder: Path) -> dict[str, int]:
        pairs = [row.texts for dataset in sets for row in dataset.split.pairs()]
        pairs += [pair for suite in suites for x in suite.examples for pair in zip(x.source, x.right, strict=False)]
        verdicts = judge_pairs([x.split for x in datasets], rules, {fingerprint(rules.sides(x)) for x in pairs})
        for number, own in enumerate(verdicts):
            own.tofile(folder / f"{number:04}")
        return {"kept": sum(int((own == KEPT).sum()) for own in verdicts), **count_reasons(verdicts)}

    inputs = {
        "data": [x.content for x in datasets],
        "rules": rules,
        "held_out": [x.content for x in sets] + [x.content for x in suites],
    }
    step = store.step("cleaning", inputs, make)
    counts = {why: step.result.get(why, 0) for why in REASONS.values()}
    reasons = ", ".join(f"{count:,} for {why}" for why, count in counts.items())
    _log.info(f"{label}: cleaning keeps {step.result['kept']:,} lines, and drops {reasons}.")
    require(
        step.result["kept"] or not any(counts.values()),
        f"Cleaning leaves nothing of {label}. See data.max_ratio, data.drop_duplicates and data.drop_overlap.",
    )
    return [
        Dataset(dataclasses.replace(split, verdicts=step.folder / f"{number:04}"), [content, verdicts])
        for number, ((split, content), verdicts) in enumerate(zip(datasets, step.content, strict=True))
    ], counts


def of_all_domains(data: Datasets, settings: DataSettings, store: Store) -> list[Dataset]:
    """Returns the training data, and the `train` files beside each out-of-domain test set."""
    folders = dict.fromkeys(prefix.parent for prefix in data.other_domains.values())
    require(folders, "Training on all domains needs a test set of another domain. Give --config.data.test.")
    first_read = len(store.files.read)
    others = [_training(folder, settings, store) for folder in folders]
    data.files.update(store.files.read[first_read:])
    return data.train + _clean(others, "The other domains", data, settings, store)[0]


def _training(folder: Path, settings: DataSettings, store: Store) -> Dataset:
    split, content = _dataset(folder / "train", settings, store)
    return Dataset(dataclasses.replace(split, max_words=settings.max_words), [*content, settings.max_words])


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _how_to_fetch(path: Path) -> str:
    advice = "\nTo download it, run: jaxdocmt fetch"
    if path.match("contrapro-en-de/en.txt") and not find_file(path.with_suffix(""), "txt"):
        # The download of that folder's own name is ContraPro's other release, which has no such file.
        return f"{advice} contrastive/contrapro-text-en-de\nThen copy its files into {path.parent}."
    name = None if path.exists() or (path.suffix and path.parent.is_dir()) else public_name_for(str(path))
    return f"{advice} {name}" if name else ""


def _built_in(store: Store) -> Path:
    """Returns the built-in corpus's folder: `synthetic/`, or one under `steps/` if the user has taken that name."""

    def make(folder: Path) -> None:
        (folder / BEING_WRITTEN).touch()
        if store.bucket:
            store.bucket.send(folder / BEING_WRITTEN)
        synthetic.write_corpus(folder)

    folder = store.workdir / "synthetic"
    is_free = may_hold_step(folder, "synthetic", store.bucket)
    return store.step("synthetic", {}, make, folder=folder if is_free else None).folder


def _locate_prefix(name: str) -> Path:
    return locate(Path(name).parent) / Path(name).name


def _find(prefix: Path, settings: DataSettings, store: Store) -> Split | None:
    """Returns the split with this prefix, if any. A parallel file also gives dev and test, unless they are named."""
    languages = settings.source_lang, settings.target_lang

    def imported(path: Path, held_out: tuple[str, ...] = ()) -> dict[str, Split]:
        return import_splits(
            Source(path, settings.encoding, languages, encoding_flag="--config.data.encoding"), store, held_out
        )

    if prefix.parent.is_file() and is_parallel(prefix.parent):
        return imported(prefix.parent, tuple(x for x in ("dev", "test") if not getattr(settings, x))).get(prefix.name)
    split = find_split(prefix, *languages, settings.encoding)
    return imported(path)["train"] if not split and (path := find_parallel(prefix)) else split


def _dataset(prefix: Path, settings: DataSettings, store: Store) -> Dataset:
    split = _find(prefix, settings, store)
    if split is None:
        meant = [
            x for x in (prefix.with_suffix(""), prefix / "test") if prefix.name and find_file(x, settings.source_lang)
        ]
        require(not meant, f"{prefix} should be the files' path without a suffix, such as {next(iter(meant), '')}.")
        raise UserError(
            f"Found neither {prefix}.{settings.source_lang} nor {prefix}.{settings.target_lang}.\n"
            "Check the path, and that data.source_lang and data.target_lang are the files' suffixes."
            + _how_to_fetch(prefix.parent)
        )
    split = detokenised(split, (settings.source_lang, settings.target_lang), store) if settings.detokenise else split
    return _fingerprinted(split, split.files, settings, store)


def _monolingual(prefix: Path, settings: DataSettings, store: Store) -> Dataset:
    text = find_file(prefix, settings.target_lang)
    if text is None:
        raise UserError(f"Found no {prefix}.{settings.target_lang}.\ndata.mono takes folders of target-language text.")
    split = Split(text, text, find_file(prefix, "docids"), settings.encoding)
    require(next(split.pairs(), None), f"{text} has no text. Fill it, or take its folder out of data.mono.")
    split = detokenised(split, (settings.target_lang,) * 2, store) if settings.detokenise else split
    return _fingerprinted(split, split.files[1:], settings, store)


def _fingerprinted(split: Split, files: list[Path], settings: DataSettings, store: Store) -> Dataset:
    content = [store.files.digests(files), split.encoding, *["lower case"] * settings.lower_case]
    return Dataset(dataclasses.replace(split, lower_case=settings.lower_case), content)
