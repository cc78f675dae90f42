"""A pretrained model as it comes, and fine-tuned in each of the four ways to read a document.

jaxdocmt --config=configs/fine_tuning_study.py:en_de
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    tuned = {name: setups.system(name) for name in ("sent", "doc2sent", "window2window", "doc2doc")}
    config.system = parts.study(pretrained=parts.pretrained(), **tuned)
    return config
