"""What a config file builds a system from. A part only describes; the setup supplies the sizes.

Equal parts are one thing, so two systems that describe the same model share it.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jaxdocmt.data.context import Scheme
from jaxdocmt.errors import UserError, require
from jaxdocmt.extensions import Extension
from jaxdocmt.systems.settings import SearchSettings


@dataclasses.dataclass(frozen=True)
class Context:
    reads_documents: bool = False
    focused: bool = False  # Doc2Sent.
    stepwise: bool = False  # Window2Window.
    scheme: Extension | None = None


@dataclasses.dataclass(frozen=True)
class Parallel:
    pass


@dataclasses.dataclass(frozen=True)
class Monolingual:
    pass


@dataclasses.dataclass(frozen=True)
class BackTranslated:
    by: "Model"
    with_parallel: bool


@dataclasses.dataclass(frozen=True)
class RoundTrip:
    there: "Model"
    back: "Model"


@dataclasses.dataclass(frozen=True)
class Distilled:
    by: "Model"


@dataclasses.dataclass(frozen=True)
class AllDomains:
    pass


Corpus = Parallel | Monolingual | BackTranslated | RoundTrip | Distilled | AllDomains


@dataclasses.dataclass(frozen=True)
class Model:
    context: Context
    corpus: Corpus = Parallel()
    reverse: bool = False
    warm_start: "Model | None" = None
    continues: "Model | None" = None  # The model whose weights initialise this one, even without `model.warm_start`.
    regularized: bool = False
    both_ways: bool = False  # Multilingual: it learns both directions.
    reconstructs: bool = False
    losses: tuple[Extension, ...] = ()
    added_steps: int = 0  # If it only trains `continues` on, so that it has as many steps as the run's other systems.

    @property
    def trained_as(self) -> "Model":
        """The model that is trained for this part. A model of both directions serves as its own reverse."""
        return dataclasses.replace(self, reverse=self.reverse and not self.both_ways)

    @property
    def translates(self) -> bool:
        """Whether it goes from one language into the other, unlike a language model or a repairer."""
        return not isinstance(self.corpus, Monolingual | RoundTrip)

    @property
    def is_language_model(self) -> bool:
        return isinstance(self.corpus, Monolingual)

    def __str__(self) -> str:
        role = "language model" if self.is_language_model else "model" if self.translates else "repairer"
        traits = {
            "backward": self.reverse,
            "regularized": self.regularized,
            "reconstructing" if self.reconstructs else "multilingual": self.both_ways,
            "distilled": isinstance(self.corpus, Distilled),
            "document" if self.context.reads_documents else "sentence": True,
        }
        return " ".join(["the", *filter(traits.get, traits), role])


@dataclasses.dataclass(frozen=True)
class Repair:
    draft: Model
    repairer: Model


@dataclasses.dataclass(frozen=True)
class NoisyChannel:
    direct: "Model | Pretrained"
    channel: Model
    lm: Model
    formula: str
    features: tuple[Extension, ...] = ()


@dataclasses.dataclass(frozen=True)
class PhraseBased:
    corpus: Parallel | AllDomains


@dataclasses.dataclass(frozen=True)
class Pretrained:
    pass


@dataclasses.dataclass(frozen=True)
class WithSearch:
    model: Model | Pretrained
    changes: tuple[tuple[str, Any], ...]


System = Model | Repair | NoisyChannel | PhraseBased | Pretrained | WithSearch


@dataclasses.dataclass(frozen=True)
class Study:
    systems: dict[str, System]


def sentence() -> Context:
    """No context: a model reads each sentence alone."""
    return Context()


def doc2sent(*, scheme: Scheme | None = None) -> Context:
    """A model reads up to `context.max_sentences` source sentences, and translates the one that is marked."""
    return Context(reads_documents=True, focused=True, scheme=Extension.of(scheme) if scheme else None)


def window(*, scheme: Scheme | None = None) -> Context:
    """A model reads `context.window` sentences, and translates the last after the translations of the others."""
    return Context(reads_documents=True, stepwise=True, scheme=Extension.of(scheme) if scheme else None)


def doc2doc(*, scheme: Scheme | None = None) -> Context:
    """A model reads and writes up to `context.max_sentences` sentences at once.

    Here and in `doc2sent` and `window`, a registered `scheme` says which source sentences may share a window.
    """
    return Context(reads_documents=True, scheme=Extension.of(scheme) if scheme else None)


def parallel() -> Corpus:
    """The parallel corpus, `data.path`."""
    return Parallel()


def all_domains() -> Corpus:
    """`data.path`, and the `train` files that stand beside each of `data.test`."""
    return AllDomains()


def back_translated(*, by: Model, with_parallel: bool = False) -> Corpus:
    """`data.mono`, with sources that the backward model `by` writes. `with_parallel` adds the true pairs, upsampled."""
    require(_is_backward(by), "Back-translation takes a model with reverse=True.")
    return BackTranslated(by, with_parallel)


def round_trip(*, there: Model, back: Model) -> Corpus:
    """A repairer's corpus: `data.mono` as the target, and its round-trip translation as the source."""
    require(
        _is_backward(there) and _is_forward(back),
        "A round trip goes there by a reverse model, and back by a forward one.",
    )
    return RoundTrip(there, back)


def model(
    *,
    context: Context,
    corpus: Corpus | None = None,
    reverse: bool = False,
    warm_start: Model | None = None,
    losses: Sequence[Callable[..., Any]] = (),
) -> Model:
    """An encoder-decoder. Where the setup has `model.warm_start`, it begins with the weights of `warm_start`.

    `losses` are registered terms to add to its cross-entropy.
    """
    require(not reverse or corpus in (None, parallel()), "A reverse model trains on the parallel corpus only.")
    require(
        not warm_start or (warm_start.reverse == reverse and not warm_start.is_language_model),
        "A model's warm start must be a model of the same direction.",
    )
    return Model(context, corpus or parallel(), reverse, warm_start, losses=_extensions("losses", losses))


def language_model(
    *, context: Context, warm_start: Model | None = None, losses: Sequence[Callable[..., Any]] = ()
) -> Model:
    """A decoder alone, trained on `data.mono` or, without that, on the parallel corpus's target side."""
    require(
        context in (sentence(), doc2doc()), "A language model's context is sentence(), or doc2doc() without a scheme."
    )
    require(not warm_start or warm_start.is_language_model, "A language model's warm start must be another.")
    return Model(context, Monolingual(), warm_start=warm_start, losses=_extensions("losses", losses))


def repair(*, draft: Model, repairer: Model) -> Repair:
    """DocRepair: `draft` translates each sentence, and `repairer` rewrites the drafts in context."""
    require(_is_forward(draft), "A draft comes from a forward model.")
    require(isinstance(repairer.corpus, RoundTrip), "A repairer trains on corpus=parts.round_trip(...).")
    return Repair(draft, repairer)


def noisy_channel(
    *, direct: Model | Pretrained, channel: Model, lm: Model, features: Sequence[Callable[..., Any]] = ()
) -> NoisyChannel:
    """Reranks `direct`'s n-best lists: the paper's NoisyChannelSent or, if `lm` reads documents, NoisyChannelDoc.

    `features` are registered scores of the candidates, whose weights are tuned with those of the models.
    """
    require(
        (isinstance(direct, Pretrained) or _is_forward(direct)) and _is_backward(channel) and lm.is_language_model,
        "A noisy channel takes a forward model, a reverse one and a language model.",
    )
    formula = "sums" if lm.context.reads_documents else "per_source_token"
    return NoisyChannel(direct, channel, lm, formula, _extensions("features", features))


def phrase_based(*, corpus: Corpus | None = None) -> PhraseBased:
    """Phrase-based SMT, which needs the extra `smt`."""
    corpus = corpus or parallel()
    if not isinstance(corpus, Parallel | AllDomains):
        raise UserError("A phrase-based system trains on parallel() or all_domains().")
    return PhraseBased(corpus)


def pretrained() -> Pretrained:
    """The model that `model.pretrained` names, with no further training."""
    return Pretrained()


def with_search(model: Model | Pretrained, **changes: Any) -> WithSearch:
    """A system with the weights of `model`, and other values for the keys under `search`."""
    require(
        isinstance(model, Pretrained) or (isinstance(model, Model) and _is_forward(model)),
        "with_search takes one forward model.",
    )
    SearchSettings(**changes)  # A mistake should not show only after training.
    return WithSearch(model, tuple(sorted(changes.items())))


def study(**systems: System) -> Study:
    """Several systems, each saved under its name and compared with the first neural one that is trained here."""
    require(systems, "A study needs at least one system.")
    return Study(systems)


def models_in(part: Any) -> Iterator[Model]:
    """Yields every model that a part is made of, at any depth."""
    if isinstance(part, Model):
        yield part.trained_as
    for inner in vars(part).values() if dataclasses.is_dataclass(part) else ():
        yield from models_in(inner)


def _extensions(keyword: str, values: Sequence[Callable[..., Any]]) -> tuple[Extension, ...]:
    require(isinstance(values, list | tuple), f"{keyword} takes a list. Put square brackets around its value.")
    return tuple(map(Extension.of, values))


def _is_forward(part: Model) -> bool:
    return part.translates and not part.reverse


def _is_backward(part: Model) -> bool:
    return part.translates and part.reverse
