"""The names that can be fetched. A name is also the folder that it makes."""

import difflib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxdocmt.data.public import dialogues, domains, opus, subtitles, suites, wmt
from jaxdocmt.data.public.sources import Resource
from jaxdocmt.errors import UserError

_WORD = r"(\w[\w.+-]*)"  # No dot comes first, so it cannot leave the output folder.
_PAIR = r"(\w+)-(\w+)"
_WMT_TERMS = "research use, on WMT's terms"
_OF_SUBTITLES = "text from opensubtitles.org"


class Offer(NamedTuple):
    name: str  # Capitals stand for what the user chooses.
    holds: str
    licence: str
    resources: Callable[..., Sequence[Resource]]  # From the groups of the pattern.
    pattern: str = ""  # By default, the name itself.


def _copied(name: str, holds: str, licence: str, repository: str, folder: str) -> Offer:
    name = f"contrastive/{name}"
    return Offer(name, holds, licence, lambda: suites.copied_suite(name, repository, folder))


OFFERS = [
    Offer("bcontrast-en-de", "706 dialogues, for a first try", "CC-BY-SA-4.0", dialogues.bcontrast),
    Offer("opensubtitles-en-ru", "Voita's subtitles", f"none stated; {_OF_SUBTITLES}", subtitles.subtitles),
    Offer("wmt17-en-de", "WMT17, with newstest2016 to 2019", _WMT_TERMS, wmt.wmt17_english_german),
    Offer(
        "newscrawlYEAR-LANG",
        "news articles, as in newscrawl2017-de",
        _WMT_TERMS,
        wmt.news_crawl,
        r"newscrawl(\d{4})-([a-z]+)",
    ),
    Offer("opus-de-en", "five domains", "none stated; each OPUS corpus has its own", domains.german_english),
    Offer("allegra-de-rm", "laws and blogs", "none stated", domains.german_romansh),
    Offer(
        "wmtYY/SRC-TGT",
        "a test set, as in wmt22/de-en",
        _WMT_TERMS,
        wmt.wmt_test_set,
        rf"(wmt\d\d)/{_PAIR}",
    ),
    Offer(
        "opus/CORPUS/VERSION/SRC-TGT",
        "as in opus/TED2020/v1/en-de",
        "each corpus has its own: see opus.nlpl.eu",
        opus.opus_corpus,
        f"opus/{_WORD}/{_WORD}/{_PAIR}",
    ),
    _copied(
        "voita-en-ru",
        "deixis, cohesion and ellipsis",
        f"none stated; {_OF_SUBTITLES}",
        "lena-voita/good-translation-wrong-in-context",
        "consistency_testsets/",
    ),
    Offer("contrastive/contrapro-en-de", "pronouns, after 3 sentences", f"MIT; {_OF_SUBTITLES}", suites.contrapro),
    _copied(
        "contrapro-text-en-de",
        "the same after 1, a small download",
        f"none stated; {_OF_SUBTITLES}",
        "BennoKrojer/ContraCAT",
        "data/adversarial_ContraPro/",
    ),
    _copied("contracat-en-de", "pronouns in templates", "none stated", "BennoKrojer/ContraCAT", "data/templates/"),
    _copied(
        "bawden-en-fr",
        "anaphora and lexical choice",
        "CC-BY-SA-4.0, but NC by its README",
        "rbawden/discourse-mt-test-sets",
        "test-sets/",
    ),
    _copied("ctxpro", "en-de and en-ru, dev and test", f"Apache-2.0; {_OF_SUBTITLES}", "rewicks/ctxpro", "release/"),
]


def look_up(name: str) -> tuple[Offer, Sequence[Resource]]:
    """Returns the resources of a name. A longer name, such as opus-de-en/it, gives only that one."""
    name = name.rstrip("/")
    for offer in OFFERS:
        if match := re.match(f"{_pattern(offer)}(?=/|$)", name, re.ASCII):
            resources = offer.resources(*match.groups())
            if chosen := [x for x in resources if name in (match[0], x.name)]:
                return offer, chosen
            raise UserError(f"There is no corpus {name}. Use {', '.join(x.name for x in resources)}.")
    close = difflib.get_close_matches(name, [offer.name for offer in OFFERS], n=1, cutoff=0.4)
    nearest = "".join(f" The nearest is {x}." for x in close)
    raise UserError(f"There is no corpus {name!r}.{nearest}\nFor the list, run: jaxdocmt fetch")


def public_name_for(path: str) -> str | None:
    """Returns the name to fetch in order to get this folder, or this file or prefix in one."""
    matches = (re.search(f"(?<![^/]){_pattern(offer)}(?=/|$)", Path(path).as_posix(), re.ASCII) for offer in OFFERS)
    return next((match[0] for match in matches if match), None)


def _pattern(offer: Offer) -> str:
    return offer.pattern or re.escape(offer.name)
