"""NoisyChannelDoc: a beam over Sent's n-best lists, under a backward model and a document language model.

jaxdocmt --config=configs/noisy_channel_doc.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    backward = parts.model(context=parts.sentence(), reverse=True)
    config.system = parts.noisy_channel(direct=sent, channel=backward, lm=setups.system("lm"))
    config.baselines = {"sent": sent}
    return config
