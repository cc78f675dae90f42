"""Sent + SentBT: Sent, trained on the true pairs and on back-translated monolingual sentences.

jaxdocmt --config=configs/sent_bt.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    backward = parts.model(context=parts.sentence(), reverse=True)
    corpus = parts.back_translated(by=backward, with_parallel=True)
    config.system = parts.model(context=parts.sentence(), corpus=corpus, warm_start=sent)
    config.baselines = {"sent": sent}
    return config
