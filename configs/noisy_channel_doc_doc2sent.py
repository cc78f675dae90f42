"""NoisyChannelDoc + Doc2Sent: the same beam, over n-best lists that have seen the source's context.

jaxdocmt --config=configs/noisy_channel_doc_doc2sent.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    backward = parts.model(context=parts.sentence(), reverse=True)
    config.system = parts.noisy_channel(direct=setups.system("doc2sent"), channel=backward, lm=setups.system("lm"))
    config.baselines = {"sent": sent}
    return config
