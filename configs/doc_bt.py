"""DocBT: Doc2Doc, trained on back-translated monolingual documents alone.

jaxdocmt --config=configs/doc_bt.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    backward = parts.model(context=parts.sentence(), reverse=True)
    config.system = parts.model(context=parts.doc2doc(), corpus=parts.back_translated(by=backward), warm_start=sent)
    config.baselines = {"sent": sent}
    return config
