"""Doc2Doc: the same Transformer, reading and writing several sentences at once. It is compared with Sent.

jaxdocmt --config=configs/doc2doc.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    config.system = parts.model(context=parts.doc2doc(), warm_start=sent)
    config.baselines = {"sent": sent}
    return config
