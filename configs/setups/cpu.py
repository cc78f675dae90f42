"""Your own corpus, of some tens of thousands of pairs, on a laptop.

jaxdocmt --config=configs/doc2doc.py:cpu --config.data.path=CORPUS
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("base")
    config.vocabulary.update(size=5000, algorithm="bpe")
    config.context.update(max_tokens=256, sliding=True)
    config.model.update(size="small", dropout=0.1, sentence_aware=True, warm_start=True)
    config.train.update(
        steps=4500,
        batch_tokens=1024,
        learning_rate=2e-3,
        warmup_steps=400,
        clip_norm=1.0,
        validate_every=150,
        patience=5,
        checkpoint_every=150,
    )
    return config
