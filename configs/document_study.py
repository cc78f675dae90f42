"""Every system of the document-level paper, in the order of its Table 2.

jaxdocmt --config=configs/document_study.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups

SYSTEMS = (
    "sent",
    "sent_bt",
    "noisy_channel_sent",
    "doc2sent",
    "window2window",
    "doc2doc",
    "doc_repair",
    "noisy_channel_doc",
    "noisy_channel_doc_doc2sent",
    "doc_bt",
    "doc_bt_doc2doc",
)


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    config.system = parts.study(**{name: setups.system(name) for name in SYSTEMS})
    return config
