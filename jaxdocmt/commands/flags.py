"""Every command's flags. This imports nothing heavy, so that `--help` answers at once."""

import argparse
import difflib
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from jaxdocmt import __version__
from jaxdocmt.commands import human_flags
from jaxdocmt.commands.parser import Parser, add_encoding, add_json, as_output, as_path
from jaxdocmt.errors import UserError
from jaxdocmt.formats.names import SCORED_SUFFIXES, SUFFIXES, format_named

OVERRIDE = "--config."


class Command(NamedTuple):
    summary: str
    add_flags: Callable[[Parser], None]


def _model_and_languages(parser: Parser, required: bool = True) -> None:
    add = parser.add_argument
    add(
        "--model", required=required, metavar="M", help="a saved system, a checkpoint, or a Hugging Face name or folder"
    )
    add("--source_lang", metavar="L", help="such as en; needed if the model knows several languages")
    add("--target_lang", metavar="L", help="such as de; likewise")
    _extensions(parser)


def _model(parser: Parser, required: bool = True) -> None:
    add = parser.add_argument
    _model_and_languages(parser, required)
    add("--context_sentences", type=int, metavar="N", help="read the N sentences before; 0 takes each alone")
    add("--prompt", type=as_path, metavar="F", help="your own request for a decoder-only model, as a Jinja template")
    add(
        "--dtype",
        choices=["float32", "bfloat16", "int8"],
        help="default: bfloat16 on an accelerator; on a CPU float32, but int8 for a pretrained model's search",
    )


def _extensions(parser: Parser) -> None:
    about = "the Python file that registers a saved system's extensions or your metrics, such as a config"
    parser.add_argument("--extensions", type=as_path, action="append", metavar="F", help=about)


def _lines(parser: Parser) -> None:
    parser.add_argument("--doc_ids", type=as_path, metavar="F", help="an id a line; a blank line also ends a document")
    add_encoding(parser)


def _translate(parser: Parser) -> None:
    add = parser.add_argument
    _model(parser)
    add("--input", type=as_path, default="-", metavar="F", help="a file or a folder (default: standard input)")
    add("--output", type=as_output, default="-", metavar="F", help="likewise (default: standard output)")
    formats = f"{', '.join(SUFFIXES)} (default: by the suffix, or else lines)"
    add("--format", type=format_named, choices=[*SUFFIXES], metavar="NAME", help=formats)
    add("--field", metavar="NAME", help="the one to translate in JSON Lines (default: text, src_text, source or src)")
    add("--primer", type=as_path, metavar="F", help="lines of a sentence, a tab and its translation, to start off with")
    add("--glossary", type=as_path, metavar="F", help="terms and the translations to use for them: TSV, CSV or TBX")
    add("--formality", choices=["formal", "informal"], help="the form of address (default: each document's own)")
    add("--memory", type=as_path, action="append", metavar="F", help="translations to reuse: TMX, XLIFF or TSV")
    add("--save_memory", type=as_path, metavar="F", help="add the translations to this TMX file, for --memory to reuse")
    add(
        "--report", type=as_path, metavar="F", help="also write an HTML page to review by, the doubtful sentences first"
    )
    _lines(parser)
    add("--beam_size", type=int, metavar="N", help="default: the system's")
    add("--length_penalty", type=float, metavar="X", help="rank by log p / length^X (default: the system's)")
    add("--repetition_penalty", type=float, metavar="X", help="beam search's cost of a repeat (default: the system's)")
    add("--nbest", type=int, metavar="N", help="write up to N translations a line, in Moses format")
    add("--temperature", type=float, metavar="X", help="sample instead of searching; 1 is the model's own distribution")
    add("--seed", type=int, metavar="N", help="for sampling")
    add("--source_contrast", type=float, metavar="X", help="hold back words that any source would give; try 0.7")
    add("--mbr_samples", type=int, metavar="N", help="draw N samples and keep the one most like the others; try 32")
    add("--mbr_metric", metavar="NAME", help="what says how alike they are: chrf, comet or a registered name")
    add("--check", type=as_path, metavar="F", help="also write what `jaxdocmt check` finds in each line")
    add(
        "--nosplit_sentences",
        dest="split_sentences",
        action="store_false",
        default=None,
        help="take a line of several sentences as one",
    )
    add("--noguard", dest="guard", action="store_false", help="keep the search's best, even if it changes the meaning")


def _score(parser: Parser) -> None:
    _model(parser)
    parser.add_argument("--source", type=as_path, required=True, metavar="F")
    parser.add_argument("--target", type=as_path, required=True, metavar="F", help="a translation for each source line")
    _lines(parser)
    parser.add_argument("--cxmi", action="store_true", help="print only how many nats a subword the context gains")


def _check(parser: Parser) -> None:
    add = parser.add_argument
    _model(parser)
    add("--source", type=as_path, required=True, metavar="F")
    add(
        "--target", type=as_path, required=True, metavar="F", help="a translation for each source line, from any engine"
    )
    add("--glossary", type=as_path, metavar="F", help="terms that the translations are to use: TSV, CSV or TBX")
    add("--output", type=as_path, default="-", metavar="F", help="default: standard output")
    add_encoding(parser)
    parser.epilog = (
        "A terminal gets the doubtful lines with their reasons. A file or a pipe gets a JSON object for every line.\n"
        "The languages are those of the two files, and the model may know either direction.\n"
        "Each line is taken alone, whatever --context_sentences is."
    )


def _rerank(parser: Parser) -> None:
    add = parser.add_argument
    _model(parser)
    add("--nbest_file", type=as_path, required=True, metavar="F", help="in Moses format, from any toolkit")
    add("--source", type=as_path, required=True, metavar="F", help="the lines that it was made from")
    add("--output", type=as_path, default="-", metavar="F", help="default: standard output")
    _lines(parser)
    add("--list_weight", type=float, default=0.0, metavar="X", help="add X times the list's own score (default: 0)")
    add("--join_bpe", action="store_true", help="undo subword-nmt's @@ marks in the list")


def _evaluate(parser: Parser) -> None:
    add = parser.add_argument
    add("--hyp", type=as_path, required=True, metavar="F", help="a file or a folder, or - for standard input")
    add("--ref", type=as_path, required=True, action="append", metavar="F", help="a reference; may be given again")
    add("--system", metavar="NAME", help="the one to score, if --hyp holds several systems' translations")
    add("--baseline", type=as_path, metavar="F", help="another translation, to compare with by paired bootstrap")
    about = "a further one: comet, comet:MODEL, a registered name, or a file of segments' scores; may be given again"
    add("--metric", dest="metrics", action="append", default=[], metavar="NAME", help=about)
    add("--source", type=as_path, metavar="F", help="the text that was translated, for a metric that reads it")
    _extensions(parser)
    add("--target_lang", default="", metavar="L", help="chooses BLEU's tokeniser (default: by the reference's script)")
    for side, files in (("hyp", "--hyp and --baseline"), ("ref", "--ref")):
        add(f"--{side}_format", type=format_named, choices=[*SCORED_SUFFIXES], metavar="NAME", help=f"of {files}")
        add(f"--{side}_field", metavar="NAME", help="the field or column to score there, in JSON Lines or a table")
    parser.epilog = f"The formats are {', '.join(SCORED_SUFFIXES)}.\nBy default the suffix decides."
    _lines(parser)
    add_json(parser)


def _export(parser: Parser) -> None:
    _model_and_languages(parser)
    parser.add_argument("--to", required=True, choices=["transformers", "ctranslate2"])
    parser.add_argument("--output", type=as_path, required=True, metavar="DIR", help="a new folder")


def _contrastive(parser: Parser) -> None:
    add = parser.add_argument
    _model(parser, required=False)
    add("--suite", type=as_path, required=True, metavar="PATH", help="a set, or a folder of them")
    add("--sample", type=int, metavar="N", help="test only N examples of each set, always the same")
    add("--by_example", dest="examples_file", type=as_path, metavar="F", help="also write each example's result there")
    add("--write_candidates", type=as_path, metavar="DIR", help="without --model: lines for another toolkit to score")
    add("--separator", default=" _eos ", metavar="TEXT", help="between their sentences (default: ' _eos ')")
    add("--scores", type=as_path, metavar="PATH", help="without --model: its scores, or a folder with <set>.scores")
    add("--lower_is_better", action="store_true", help="they are losses, not log-probabilities")
    add_encoding(parser)
    add_json(parser)


def _report(parser: Parser) -> None:
    add = parser.add_argument
    add("--workdir", type=as_path, required=True, metavar="DIR", help="such as runs/demo")
    add("--model", metavar="M", help="the model that marks risky sentences (default: one of the workdir's)")
    _extensions(parser)
    add(
        "--human",
        type=as_path,
        action="append",
        metavar="DIR",
        help="a folder of `human prepare`, to show its results too (default: those in the workdir)",
    )


def _serve(parser: Parser) -> None:
    add = parser.add_argument
    add("--model", required=True, action="append", metavar="M", help="as for translate; may be given again")
    about = "to serve with a model that knows many, comma-separated"
    add("--source_lang", default="", metavar="L,...", help=f"the source languages {about}")
    add("--target_lang", default="", metavar="L,...", help="likewise")
    add("--host", default="127.0.0.1", metavar="H", help="default: %(default)s; any other needs $JAXDOCMT_API_KEY")
    add("--port", type=int, default=5000, metavar="N", help="default: %(default)s; 0 takes any that is free")
    add("--glossaries", type=as_path, metavar="DIR", help="default: jaxdocmt/glossaries in $XDG_DATA_HOME")
    add("--dtype", choices=["float32", "bfloat16", "int8"], help="as for translate")
    _extensions(parser)


def _models(parser: Parser) -> None:
    parser.add_argument("--source_lang", metavar="L", help="list only the models that translate from it, such as en")
    parser.add_argument("--target_lang", metavar="L", help="and into it")
    add_json(parser)


def _fetch(parser: Parser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="a corpus, or tfds:FOLDER; without it, the corpora are listed")
    add("--output", type=as_path, metavar="DIR", help="where its folder goes (default: $JAXDOCMT_DATA, or else here)")
    add("--downloads", type=as_path, metavar="DIR", help="where files are kept (default: downloads, in --output)")


def _train(parser: Parser) -> None:
    add = parser.add_argument
    add("--config", required=True, metavar="FILE[:SETUP]", help="such as configs/doc2doc.py or configs/sent.py:cpu")
    add(
        "--workdir",
        type=lambda x: x if "://" in x else as_path(x),
        metavar="DIR",
        help="or gs://... (default: runs/<setup>)",
    )
    add("--dry_run", action="store_true", help="only list the steps, the models' sizes and the memory for each device")
    add("--devices", type=int, metavar="N", help="in a dry run, plan for so many virtual ones")
    add("--name", help="the saved system's folder (default: the config's name)")
    add(f"{OVERRIDE}KEY", metavar="VALUE", help="change a setting, as in --config.data.path=my-corpus")
    _extensions(parser)
    add("--version", action="version", version=f"jaxdocmt {__version__}")
    parser.epilog = "other commands, each with its own --help:\n" + _listed(COMMANDS)


_LISTS = {
    "add",
    "rows",
    "seeded_rows",
    "sweep",
    "seed",
    "data.metrics",
    *(f"data.{name}" for name in ("path", "documents", "mono", "dev", "test", "suites")),
}
MAIN_JOB = Command("Trains a config's system, tests it and saves it. Finished work is not done again.", _train)
COMMANDS = {
    "fetch": Command("Downloads a public corpus or test suite, and makes its folder.", _fetch),
    "models": Command("Lists the pretrained models for a pair of languages, with their sizes and licences.", _models),
    "translate": Command("Translates a file or a folder in its own format, with only the text changed.", _translate),
    "serve": Command("Serves DeepL's and LibreTranslate's APIs, and a page for people.", _serve),
    "score": Command("Prints the log-probability of each target line.", _score),
    "rerank": Command("Picks a translation for each line from another toolkit's n-best list.", _rerank),
    "check": Command("Finds the doubtful lines of any engine's translation, and says why.", _check),
    "evaluate": Command("Prints BLEU and chrF, by sentence and by document, and COMET or your own metric.", _evaluate),
    "contrastive": Command("Tests whether a system prefers the translation that fits the context.", _contrastive),
    "human prepare": Command(
        "Samples translations, and writes a blind rating page for each rater.", human_flags.prepare
    ),
    "human analyse": Command("Prints the tables of returned ratings, and writes the next round.", human_flags.analyse),
    "report": Command("Writes a workdir's results as one page, and its tables as Markdown, CSV and LaTeX.", _report),
    "export": Command("Writes a model for transformers or CTranslate2.", _export),
}


def parse(arguments: Sequence[str]) -> tuple[str, argparse.Namespace]:
    """Returns the command's module in this package, and its options."""
    words = list(itertools.takewhile(lambda word: not word.startswith("-"), arguments))
    name = " ".join(words[: 2 if words[:1] == ["human"] else 1])
    if name == "human":
        parser = _parser(name, "Human evaluation.")
        parser.epilog = _listed(each for each in COMMANDS if each.startswith(name))
        parser.parse_known_args(arguments)
        parser.error("give prepare or analyse")
    if name and name not in COMMANDS:
        raise UserError(f"There is no command {name!r}. Use {', '.join(COMMANDS)}, or --config=FILE to train.")
    command = COMMANDS.get(name, MAIN_JOB)
    parser = _parser(name, command.summary)
    command.add_flags(parser)
    # Only the config knows its keys, so each one that is given becomes a flag.
    keys = {flag.partition("=")[0] for flag in arguments if flag.startswith(OVERRIDE) and not name} - {f"{OVERRIDE}KEY"}
    for key in keys:
        if key.removeprefix(OVERRIDE) in _LISTS and [flag.partition("=")[0] for flag in arguments].count(key) > 1:
            parser.error(f"{key} is given twice. Give it once, with commas between its values")
        parser.add_argument(key, dest=key, nargs="?", const="true", help=argparse.SUPPRESS)
    options, unknown = parser.parse_known_args(arguments[len(name.split()) :])
    if unknown:
        known = re.findall(r"--[\w.]+", parser.format_usage())
        close = difflib.get_close_matches(unknown[0].partition("=")[0], known, 1)
        parser.error(f"{unknown[0]!r} is not a flag of this command" + "".join(f". The nearest is {x}" for x in close))
    options.overrides = {key.removeprefix(OVERRIDE): getattr(options, key) for key in sorted(keys)}
    return name.replace(" ", "_") or "train", options


def _parser(name: str, summary: str) -> Parser:
    return Parser(
        prog=f"jaxdocmt {name}".strip(),
        description=summary,
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _listed(names: Iterable[str]) -> str:
    return "\n".join(f"  jaxdocmt {name:<14} {COMMANDS[name].summary}" for name in names)
