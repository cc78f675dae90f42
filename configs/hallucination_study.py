"""The twelve systems of the domain-robustness paper, and Sent with two later ways to decode.

jaxdocmt --config=configs/hallucination_study.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    config.data.by_domain = True
    systems = setups.system("robustness_study").systems
    config.system = parts.study(
        **systems,
        source_contrast=parts.with_search(systems["sent"], source_contrast=0.7),
        mbr=parts.with_search(systems["sent"], mbr_samples=32),
    )
    return config
