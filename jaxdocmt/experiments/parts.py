"""What a config file builds a system from. A part only describes; the setup supplies the sizes."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Context:
    reads_documents: bool


@dataclasses.dataclass(frozen=True)
class Model:
    context: Context
    warm_start: "Model | None"


def sentence() -> Context:
    """Each sentence alone."""
    return Context(reads_documents=False)


def doc2doc() -> Context:
    """Up to `context.max_sentences` sentences on both sides."""
    return Context(reads_documents=True)


def model(*, context: Context, warm_start: Model | None = None) -> Model:
    """An encoder-decoder. Where the setup has `model.warm_start`, it begins with the other model's weights."""
    return Model(context, warm_start)
