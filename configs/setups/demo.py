"""A tiny model on the built-in synthetic corpus. It shows what a method does, not how well it translates."""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("base")
    config.data.path = setups.BUILT_IN_CORPUS
    config.data.update(max_ratio=0.0, drop_duplicates=False, drop_overlap=False)  # Its grammar has few sentences.
    config.vocabulary.update(size=1000, algorithm="bpe")
    config.context.max_tokens = 256
    config.model.update(size="tiny", dropout=0.0, sentence_aware=True, warm_start=True)
    config.model.equal_steps = False  # No training takes a sentence model above chance on this corpus's suites.
    config.train.update(
        steps=1000,
        batch_tokens=768,
        learning_rate=1.5e-3,  # At three times this, cohesion is not learnt.
        warmup_steps=60,
        clip_norm=1.0,
        validate_every=100,
        average_last=2,
        checkpoint_every=100,
    )
    config.lm.dropout = 0.0
    config.augment.steps = 1800  # Sampled sources are noisy, and 1,000 steps leave cohesion half learnt.
    config.reconstruction.steps = 200
    config.search.length_penalty = 1.0
    config.rerank.nbest = 10
    return config
