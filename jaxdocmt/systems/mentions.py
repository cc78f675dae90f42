"""Finds the words of a passage that are terms, and whose drafts may translate them in more than one way.

A word is a term if it may be a noun, and the passage uses it far more often than the language does. All of this goes
by the text alone, so that most sentences need no alignment.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.systems.sentence import Sentence
from jaxdocmt.text.alignment import Alignment, Interval, overlapping
from jaxdocmt.text.inflection import Inflection
from jaxdocmt.text.markup.placeholders import UNSPACED
from jaxdocmt.vocabulary.subwords import Vocabulary

# All were chosen on the dev sets in docs/terminology.md.
COMMON_WORDS, USUAL_VOCABULARY = 200, 32_000  # In a vocabulary of that size, so many first pieces are no terms.
# How many times as frequent a term is in a passage as in the language. A heading or a capital lowers the bar.
LEAST_KEYNESS, LEAST_MARKED_KEYNESS = 100, 30
ZIPF = 0.1  # A word's share of all text, times its rank.
LEAST_PRECISION = 0.6  # A target word goes with a term if this share of the drafts that have it are the term's.
MOST_REMEMBERED, MOST_PASSAGES = 20_000, 2  # Words, and passages for each.
WORD = regex.compile(rf"(?V1)(?<!\w)[\p{{L}}\p{{M}}--[{UNSPACED}]]{{3,}}+(?!\w|['’](?!s\b)\w)")
_WORD_BEFORE = regex.compile(
    r"(?r)(?: \p{Lu}\w*|\b\p{Lu}\w{1,2})\.? \Z"
)  # A first word counts only if it is short: Mr.


@dataclasses.dataclass(eq=False)
class Draft:
    sentence: Sentence
    text: str  # Before any revision, and as the model reads it.
    alignment: Alignment | None = None


class Mention(NamedTuple):
    draft: Draft
    span: Interval

    @property
    def written(self) -> str:
        return self.draft.sentence.source[slice(*self.span)]

    @property
    def is_in_a_heading(self) -> bool:
        return self.draft.sentence.source[-1].isalnum()

    @property
    def is_inside_a_sentence(self) -> bool:
        return self.span[0] > 0 and not self.is_in_a_heading

    @property
    def ends_a_name(self) -> bool:
        """It has a capital, and so has the word before it, in a whole sentence."""
        before = _WORD_BEFORE.match(self.draft.sentence.source, endpos=self.span[0])
        return bool(before) and self.written[0].isupper() and not self.is_in_a_heading

    @property
    def is_marked(self) -> bool:
        """It stands in a heading, or has a capital that does not open the sentence."""
        return self.is_in_a_heading or (self.span[0] > 0 and self.written[0].isupper())


Mentions = list[Mention]  # Of one word in one passage.


@dataclasses.dataclass(frozen=True)
class TermFinder:
    """Reads passages in order. The vocabulary and the inflection are the source's."""

    vocabulary: Vocabulary
    inflection: Inflection
    remembered: dict[str, list[Mentions]]  # The first passages that had each word.

    def doubted(self, drafts: Sequence[Draft]) -> Iterator[tuple[str, list[Mentions]]]:
        """Yields each term of a passage whose drafts may differ, with its mentions in earlier passages and in this."""
        length, texts = sum(len(x.sentence.source.split()) for x in drafts), [x.text.lower() for x in drafts]
        for word, own in self._mentions(drafts).items():
            if (rank := self._rank(word)) <= COMMON_WORDS:
                continue
            passages = [*self.remembered.get(word, ()), own]
            if len(passages) <= MOST_PASSAGES and (passages[1:] or len(self.remembered) < MOST_REMEMBERED):
                self.remembered[word] = passages
            mentions = [x for passage in passages for x in passage]
            keyness = LEAST_MARKED_KEYNESS if any(x.is_marked for x in mentions) else LEAST_KEYNESS
            if (
                len(own) / length >= keyness * ZIPF / rank
                and len({x.draft.text for x in mentions}) > 1
                and not all(x.draft.sentence.fixed for x in own)
                and any(map(self._may_be_noun, mentions))
                and not self._seem_alike(mentions, own, texts)
            ):
                yield word, passages

    def _mentions(self, drafts: Sequence[Draft]) -> dict[str, Mentions]:
        """Returns the mentions of each word that no glossary has, under the shortest form that the text has of it."""
        forms, words, inflection = defaultdict[str, Mentions](list), defaultdict[str, Mentions](list), self.inflection
        for draft in drafts:
            taken = [term.span for term in draft.sentence.terms]
            for word in WORD.finditer(draft.sentence.source):
                if not (taken and overlapping(taken, word.span()).any()):
                    forms[word[0].lower()].append(Mention(draft, word.span()))
        for form, own in forms.items():
            lemmas = (x for x in inflection.lemmas(form) if x in forms or x in self.remembered)
            word = min((x for x in lemmas if inflection.is_form(form, x, verbs=False)), key=lambda x: (len(x), x))
            words[next((x for x in inflection.forms(word, verbs=False) if x in self.remembered), word)] += own
        return words

    def _rank(self, word: str) -> float:
        """A vocabulary lists its pieces by frequency, and spells a rare word in several."""
        size = len(self.vocabulary)
        rank = min(ids[0] if len(ids) == 1 else size for ids in map(self.vocabulary.encode, (word, word.title())))
        return rank * min(1, USUAL_VOCABULARY / size)

    def _may_be_noun(self, mention: Mention) -> bool:
        articles, before = self.inflection.articles, mention.draft.sentence.source[: mention.span[0]].lower().split()
        return mention.is_marked or not articles or not articles.isdisjoint(before[-2:])

    def _seem_alike(self, mentions: Mentions, own: Mentions, texts: Sequence[str]) -> bool:
        """Whether the drafts have as many telling words in common as their sources have."""
        drafts = {mention.draft for mention in mentions}
        most = len({mention.draft for mention in own}) / LEAST_PRECISION
        sources = set.intersection(*({x.lower() for x in WORD.findall(draft.sentence.source)} for draft in drafts))
        stems = {x[: max(5, len(x) - 2)] for x in WORD.findall(mentions[0].draft.text.lower()) if len(x) > 3}
        shared = (stem for stem in stems if all(stem in draft.text.lower() for draft in drafts))
        telling = sum(sum(stem in text for text in texts) <= most for stem in shared)
        others = sources - {mention.written.lower() for mention in mentions}
        return telling > sum(self._rank(word) > COMMON_WORDS for word in others)
