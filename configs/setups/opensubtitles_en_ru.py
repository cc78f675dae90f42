"""The document-level paper's English-Russian subtitles, as Voita et al. (2019) published them. It used 8 GPUs.

jaxdocmt --config=configs/document_study.py:opensubtitles_en_ru
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("base")
    config.data.update(
        path="opensubtitles-en-ru/sentences",  # 6 million pairs.
        documents="opensubtitles-en-ru/documents",  # 1.5 million of four sentences, and dev and test.
        mono="opensubtitles-en-ru/mono",  # 30 million of four sentences.
        target_lang="ru",
        lower_case=True,  # The monolingual text is published so, and its authors lower-case the rest.
        suites=",".join(
            f"contrastive/voita-en-ru/{name}.json"
            for name in ("deixis_test", "lex_cohesion_test", "ellipsis_infl", "ellipsis_vp")
        ),
        metric="chunk_bleu",
    )
    config.data.update(max_ratio=0.0, drop_duplicates=False, drop_overlap=False)  # The paper takes the data as it is.
    config.vocabulary.update(size=24_000, algorithm="bpe", joint=False)
    config.model.update(size="base", dropout=0.3, pre_norm=False)
    config.model.equal_steps = False  # Each system trains as the paper says.
    config.train.update(steps=300_000, batch_tokens=(131_072, 262_144, 524_288), average_last=5)
    config.lm.update(
        size="deep",
        final_norm=False,
        optimizer="nesterov",
        schedule="cosine",
        steps=(316_000, 616_000, 916_000),
        batch_tokens=16_384,
        learning_rate=1.0,
        warmup_steps=16_000,
        clip_norm=0.1,
    )
    config.augment.update(ensemble=4, upsample=(1, 10, 20, 40, 60))
    config.search.update(beam_size=4, split_sentences=False, context_sentences=0)
    return config
