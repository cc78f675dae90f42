"""Window2Window: each sentence after the one before it, whose translation is forced as a prefix.

jaxdocmt --config=configs/window2window.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    config.system = parts.model(context=parts.window(), warm_start=sent)
    config.baselines = {"sent": sent}
    return config
