"""Your own corpus, of some tens of thousands of pairs, on a laptop.

jaxdocmt --config=configs/doc2doc.py:cpu --config.data.path=CORPUS
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("base")
    config.vocabulary.update(size=5000, algorithm="bpe")
    config.context.update(max_tokens=256, sliding=True)
    config.model.update(size="mini", dropout=0.05, sentence_aware=True, local=True, priors=True, warm_start=True)
    config.model.update(published_optimizer="adafactor", published_rate=0.15, lora_rate=0.2)
    config.train.update(
        steps=3000,
        batch_tokens=2048,
        optimizer="muon",
        learning_rate=1e-2,
        warmup_steps=50,
        schedule="wsd",
        clip_norm=1.0,
        validate_every=200,
        patience=4,
        checkpoint_every=200,
    )
    config.lm.update(optimizer="muon", schedule="wsd", dropout=0.05)
    config.reconstruction.noise = 0.0  # A small model ends with a slightly lower dev loss on greedy translations.
    config.search.length_penalty = (0.8, 1.0, 1.2)
    config.search.repetition_penalty = 1.0
    return config
