"""The domain-robustness paper's German-English: trained on medical text, and tested on that and four other domains.

jaxdocmt --config=configs/robustness_study.py:opus_de_en
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("base")
    config.data.update(
        path="opus-de-en/medical",  # 1.1 million pairs.
        source_lang="de",
        target_lang="en",
        test=",".join(f"opus-de-en/{domain}/test" for domain in ("it", "koran", "law", "subtitles")),
        max_words=80,
    )
    config.data.update(max_ratio=0.0, drop_duplicates=False, drop_overlap=False)  # The paper takes the data as it is.
    config.moses.update(normalise=True, tokenise=True, split_hyphens=True, truecase=True)
    config.vocabulary.update(size=32_000, algorithm="bpe")
    config.regularization.vocabulary_size = 29_218
    config.model.update(size="base", dropout=0.2, attention_dropout=0.2, activation_dropout=0.2)
    config.model.equal_steps = False  # Each system trains as the paper says.
    config.train.update(
        steps=1_000_000,  # It stops early.
        batch_tokens=4096,
        adam_beta2=0.999,
        adam_epsilon=1e-8,
        learning_rate=1e-4,
        warmup_steps=1,
        schedule="plateau",
        clip_value=1.0,
        validate_every=1000,
        patience=10,
        average_last=0,
    )
    config.lm.update(size="base", dropout=0.1, learning_rate=5e-4, warmup_steps=4000, adam_beta2=0.98)
    config.lm.update(steps=100_000, batch_tokens=16_384)
    config.smt.update(aligner="hmm", jump=6, options=20, dev_pairs=2000)
    config.search.update(beam_size=10, length_penalty=1.0, split_sentences=False, context_sentences=0)
    return config
