"""A language model of documents or, with --config.context.max_sentences=1, of sentences.

jaxdocmt --config=configs/lm.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    of_sentences = parts.language_model(context=parts.sentence())
    config.system = parts.language_model(context=parts.doc2doc(), warm_start=of_sentences)
    return config
