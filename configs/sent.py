"""Sent: a Transformer that translates each sentence alone.

jaxdocmt --config=configs/sent.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    config.system = parts.model(context=parts.sentence())
    return config
