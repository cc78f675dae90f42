"""NoisyChannelDoc over the n-best lists of a pretrained model, which is not trained further.

jaxdocmt --config=configs/noisy_channel_pretrained.py:lm_en_de
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    backward = parts.model(context=parts.sentence(), reverse=True)
    lm = parts.language_model(context=parts.doc2doc())
    config.system = parts.noisy_channel(direct=parts.pretrained(), channel=backward, lm=lm)
    config.baselines = {"pretrained": parts.pretrained()}
    return config
