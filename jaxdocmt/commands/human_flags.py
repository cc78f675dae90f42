"""The flags of `jaxdocmt human`."""

import argparse
from typing import Any

from jaxdocmt.commands.parser import Parser, add_encoding, add_json, as_path
from jaxdocmt.evaluation.human.options import RatingSet
from jaxdocmt.evaluation.human.questions import PROTOCOLS


class _OfSet(argparse.Action):
    """Gives the flag to the last set that was opened."""

    def __call__(self, parser: Any, options: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        if self.dest in ("source", "suite") and (options.sets[-1].source or options.sets[-1].suite):
            options.sets.append(RatingSet())
        last = options.sets[-1]
        if self.dest != "hyp" and getattr(last, self.dest):
            parser.error(f"one set has {flag} twice. Open each set with its --source or --suite")
        if self.dest == "hyp" and value[0] in last.hyp:
            parser.error(f"two translations of {last.source or last.suite} have one name")
        setattr(last, self.dest, last.hyp | dict([value]) if self.dest == "hyp" else self.const or value)


def _named(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not (name.strip() and path):
        raise argparse.ArgumentTypeError(f"{text!r} has no name. Give NAME=PATH, such as doc2doc=test.doc2doc.de")
    return name.strip(), path


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not 1 or more")
    return int(text)


def prepare(parser: Parser) -> None:
    add = parser.add_argument
    add("--protocol", choices=[*PROTOCOLS], default="direct", help="default: direct")
    add("--raters", type=_names, required=True, metavar="A,B,C", help="their names, for their pages")
    add("--output", type=as_path, required=True, metavar="DIR", help="a new folder, for the pages and the key")
    add("--workdir", type=as_path, metavar="DIR", help="rate the test translations of this run's systems")
    add(
        "--model",
        type=_named,
        action="append",
        default=[],
        metavar="NAME=M",
        help="a system that translates the sample",
    )
    add("--systems", type=_names, metavar="A,B", help="rate only these. The first is the baseline")
    add(
        "--pair", dest="pairs", type=_names, action="append", metavar="A,B", help="to compare (default: each with each)"
    )
    add("--judgements", type=_count, metavar="N", help="raters for each item (default: 3)")
    add("--max_sentences", type=_count, metavar="N", help="in a passage (default: 4, and 1 for adequacy)")
    add("--seed", type=int, default=0, metavar="N", help="of the sample")
    add("--source_lang", metavar="L", help="for --model and --suite")
    add("--target_lang", metavar="L", help="likewise")
    add_encoding(parser)
    parser.set_defaults(sets=[RatingSet()])
    group = parser.add_argument_group(
        "sets", "Each --source or --suite opens a set, and the flags after it are its own."
    )

    def of_set(flag: str, **options: Any) -> None:
        group.add_argument(flag, action=_OfSet, **options)

    of_set("--source", type=as_path, metavar="F", help="a test set")
    of_set("--suite", type=as_path, metavar="PATH", help="contrastive sets, whose sources are to be translated")
    of_set("--hyp", type=_named, metavar="NAME=F", help="a system's translation; once for each system")
    of_set("--ref", type=as_path, metavar="F", help="the reference, which is rated blind as one more system")
    of_set("--doc_ids", type=as_path, metavar="F", help="an id a line; a blank line also ends a document")
    of_set("--name", help="of the set in the results (default: its file's)")
    of_set("--sample", type=_count, metavar="N", help="passages of a set or phenomenon (default: as before, or 100)")
    of_set("--in_domain", nargs=0, const=True, help="the other sets then get an out-of-domain average")
    of_set("--write_sources", type=as_path, metavar="F", help="only write a suite's sample, to translate for --hyp")


def analyse(parser: Parser) -> None:
    add = parser.add_argument
    add("--ratings", type=as_path, required=True, action="extend", nargs="+", metavar="F", help="files, or folders")
    add("--key", type=as_path, metavar="F", help="default: the key.json in or above the ratings' folder")
    add("--baseline", metavar="NAME", help="the system that stars compare with (default: the first one prepared)")
    add(
        "--min_ratings",
        type=int,
        metavar="N",
        help="drop raters with fewer scores (default: 10, and 0 for WMT's files)",
    )
    add("--max_gap", type=float, metavar="X", help="discard items whose scores differ more (default: 30; WMT: 100)")
    add("--next_round", action="store_true", help="write the disputed items' pages although ratings are missing")
    add("--output", type=as_path, metavar="DIR", help="also write the tables, and a spreadsheet of the disputed items")
    add_encoding(parser)
    add_json(parser)
