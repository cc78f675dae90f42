"""NoisyChannelSent: Sent's n-best lists, reranked by a backward model and a sentence language model.

jaxdocmt --config=configs/noisy_channel_sent.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    backward = parts.model(context=parts.sentence(), reverse=True)
    lm = parts.language_model(context=parts.sentence())
    config.system = parts.noisy_channel(direct=sent, channel=backward, lm=lm)
    config.baselines = {"sent": sent}
    return config
