"""The document-level paper's English-German news. It used 32 GPUs.

jaxdocmt --config=configs/document_study.py:wmt17_en_de
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("opensubtitles_en_ru")  # For the language model and back-translation, which are the same.
    config.data.update(
        path="wmt17-en-de",  # Europarl, Common Crawl, News Commentary and Rapid, in their original order.
        documents="",
        pseudo_documents=True,
        mono="newscrawl2017-de",
        target_lang="de",
        lower_case=False,
        dev="wmt17-en-de/newstest2016",
        # The last is the German-English test set with its sides swapped, so its references are original German.
        test=",".join(f"wmt17-en-de/newstest{name}" for name in ("2017", "2018", "2019", "2019-reversed")),
        suites="contrastive/contrapro-en-de",
        metric="bleu",
    )
    config.moses.normalise = True
    config.vocabulary.update(size=32_000, joint=True)
    config.model.size = "big"
    config.train.update(batch_tokens=262_144, average_last=0)
    config.lm.batch_tokens = 65_536
    config.search.beam_size = 5
    return config
