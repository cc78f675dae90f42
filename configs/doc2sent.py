"""Doc2Sent: reads several source sentences, and writes the translation of the one that is marked.

jaxdocmt --config=configs/doc2sent.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    config.system = parts.model(context=parts.doc2sent(), warm_start=sent)
    config.baselines = {"sent": sent}
    return config
