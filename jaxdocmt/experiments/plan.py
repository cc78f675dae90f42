"""Which systems a config asks for, and whether they can be built."""

import dataclasses
import logging
import re
from pathlib import Path

from ml_collections import ConfigDict

from jaxdocmt.errors import require
from jaxdocmt.experiments import parts, remedies
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.domains import named_judge
from jaxdocmt.experiments.equal_steps import with_equal_steps
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps import initialisation
from jaxdocmt.experiments.steps.assembly import load_pretrained
from jaxdocmt.experiments.steps.datasets import Datasets
from jaxdocmt.experiments.workdir.ownership import require_room_for_system, system_folder
from jaxdocmt.experiments.workdir.runs import is_relinked
from jaxdocmt.metrics.by_segment import utility_named
from jaxdocmt.systems import thot
from jaxdocmt.systems.settings import require_context

_OF_TRUE_PAIRS = (parts.Parallel, parts.AllDomains, parts.Distilled)

_log = logging.getLogger(__name__)


def make_plan(config: ConfigDict, name: str, prefix: str) -> dict[str, parts.System]:
    """Returns the systems to build, by name: the config's own as `name`, and the others with `prefix` before theirs."""
    is_study = isinstance(config.system, parts.Study)
    require(is_study or not config.rows, "--config.rows chooses among a study's systems, and this config has only one.")
    others = {**(config.baselines or {}), **(config.system.systems if is_study else {})}
    plan = {prefix + label: part for label, part in others.items()}
    require(name not in plan, f"The system and a baseline are both called {name}. Give --name.")
    plan |= {} if is_study else {name: config.system}
    for label in (name, *plan):
        require(re.fullmatch(r"\w[\w .+=,-]{0,99}", label), f"{label!r} cannot name a folder. Give a plainer --name.")
    for label, part in plan.items():
        require(isinstance(part, parts.System), f"The config's {label} is not a system. Make it with parts.model().")
        require(
            not isinstance(part, parts.Model) or part.is_language_model or (part.translates and not part.reverse),
            f"The config's {label} does not translate from data.source_lang, so it can only be part of a system.",
        )
    baselines = {prefix + label for label in config.baselines or ()}
    plan |= {label: remedies.add_to(part, config.add) for label, part in plan.items() if label not in baselines}
    setup = Setup.from_config(config)
    plan = with_equal_steps(setup, plan) if setup.model.equal_steps else plan  # So that `rows` changes no system.
    left_out = {prefix + label for label in _rows_left_out(config.system, config.rows)} if is_study else set()
    plan = {label: part for label, part in plan.items() if label not in left_out}
    return plan if thot.installed() else _without_phrase_based(plan, is_study)


def _rows_left_out(study: parts.Study, rows: str) -> set[str]:
    chosen = {label.strip() for label in rows.split(",")} - {""}
    unknown = ", ".join(sorted(chosen - study.systems.keys()))
    require(not unknown, f"The study has no row {unknown}. Its rows are {', '.join(study.systems)}.")
    return study.systems.keys() - chosen if chosen else set()


def _without_phrase_based(plan: dict[str, parts.System], is_study: bool) -> dict[str, parts.System]:
    """Returns a study without its SMT rows, for a machine that lacks their engine. Refuses any other such config."""
    others = {label: part for label, part in plan.items() if not isinstance(part, parts.PhraseBased)}
    if others != plan:
        require(is_study and others, thot.NOT_INSTALLED)
        _log.warning(f"Leaving out {', '.join(label for label in plan if label not in others)}. {thot.NOT_INSTALLED}")
    return {**others}


def check_folders(run: RunContext, plan: dict[str, parts.System]) -> None:
    """Refuses a plan whose saved systems would replace a user's files, or a model that the run starts from."""
    models = {model for part in plan.values() for model in parts.models_in(part)}
    for start in {run.setup.model.pretrained, *map(run.setup.pretrained, models)} - {""}:
        path = Path(start).expanduser().resolve()
        require(
            not any(path.is_relative_to(system_folder(run.store, label).resolve()) for label in plan),
            f"This run would replace {start}, which it starts from. Give the new system a --name.",
        )
        require(
            not is_relinked(run.store, Path(start).expanduser(), [*plan, *map(str, models)]),
            f"This run would point {start}, which it starts from, at its own model.\nGive its lasting path: {path}",
        )
    for label in plan:
        require_room_for_system(run.store, label)


def _warn_of_other_styles(data: Datasets) -> None:
    """Warns if the monolingual text is cased or tokenised unlike the pairs: its model would write in that style."""
    of_pairs = [dataset.style(1) for dataset in data.train + data.documents] if data.mono else []
    traits = {
        "lower_case": ("in lower case", "Give --config.data.lower_case=true to lower-case all of them."),
        "tokenised": ("tokenised", "Give --config.data.detokenise=true to make all of them plain."),
    }
    for mono in data.mono:
        for trait, (words, cure) in traits.items():
            own = getattr(mono.style(1), trait)
            if any(getattr(style, trait) != own for style in of_pairs):
                one, other = ("monolingual", "parallel")[:: 1 if own else -1]
                _log.warning(f"Some {one} text is {words}, and some {other} text is not ({mono.split.target}). {cure}")


def _kind_of_start(setup: Setup, part: parts.Model) -> tuple[object, ...]:
    """It is the same for models that their pretrained start suits alike."""
    return (
        setup.pretrained(part),
        part.regularized,
        part.reverse,
        part.is_language_model,
        part.both_ways,
        part.context.focused,
    )


def check_plan(run: RunContext, plan: dict[str, parts.System]) -> None:
    """Raises or warns of all that is wrong with a plan and its data, before hours of training are spent."""
    setup, data = run.setup, run.data
    models = {model for part in plan.values() for model in parts.models_in(part)}
    if any(parts.Pretrained() in (part, *vars(part).values()) for part in plan.values()):
        load_pretrained(setup)
    for part in plan.values():
        if isinstance(part, parts.WithSearch) and isinstance(part.model, parts.Model):
            require_context(dict(part.changes).get("context_sentences", 0), setup.scheme(part.model))
    check_folders(run, plan)
    searches = [dataclasses.replace(setup.searches[0], **dict(getattr(part, "changes", ()))) for part in plan.values()]
    for search in searches:
        if search.mbr_samples:
            utility_named(search.mbr_metric)
    for model in {_kind_of_start(setup, x): x for x in models if setup.pretrained(x)}.values():
        initialisation.from_pretrained(setup, model, member=0, seed=0)
    for corpus in [x.corpus for x in models] + [x.corpus for x in plan.values() if isinstance(x, parts.PhraseBased)]:
        run.parallel(corpus)
    named_judge(run)
    corpora = {type(model.corpus) for model in models}
    require(
        data.mono or not corpora & {parts.BackTranslated, parts.RoundTrip},
        f"This system needs monolingual text. Give --config.data.mono, a folder with train.{setup.data.target_lang}.",
    )
    unread = {
        "data.mono": setup.data.mono and not corpora & {parts.BackTranslated, parts.RoundTrip, parts.Monolingual},
        "model.pretrained_reverse": setup.model.pretrained_reverse and not any(model.reverse for model in models),
        "model.lora_rank": setup.model.lora_rank and not any(map(setup.pretrained, models)),
        "model.prompt": setup.model.prompt and not setup.model.pretrained,
        "moses": setup.moses and models and all(map(setup.pretrained, models)),
        "data.judge": setup.data.judge and not data.by_domain,
        "lm.pretrained": setup.lm.pretrained and parts.Monolingual not in corpora,
    }
    for key in filter(unread.get, unread):
        _log.warning(f"No part of this system reads {key}.")
    if not unread["data.mono"]:
        _warn_of_other_styles(data)
    if not data.dev:
        require(
            all(len(setup.hyperparameters(model)) == 1 for model in models),
            "A training setting is a list, and there is no dev set to choose on. Give --config.data.dev, or one value.",
        )
        _log.warning("There is no dev set, so training runs to its last step and nothing is tuned.")
    for name, datasets in (("training", data.documents), ("monolingual", data.mono)):
        readers = [x for x in models if isinstance(x.corpus, _OF_TRUE_PAIRS) == (name == "training")]
        needs_marks = datasets and any(setup.scheme(model).max_sentences > 1 for model in readers)
        if needs_marks and not (setup.data.pseudo_documents or any(x.split.marks_documents() for x in datasets)):
            _log.warning(
                f"The {name} files mark no documents, so they will be learnt as lone sentences. If the lines are "
                "in their original order, add a train.docids file or --config.data.pseudo_documents=true."
            )
