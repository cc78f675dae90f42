"""DocRepair: Sent translates, and a monolingual model makes its sentences agree.

jaxdocmt --config=configs/doc_repair.py
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import parts, setups


def get_config(setup: str = "demo") -> ConfigDict:
    config = setups.load(setup)
    sent = parts.model(context=parts.sentence())
    backward = parts.model(context=parts.sentence(), reverse=True)
    round_trips = parts.round_trip(there=backward, back=sent)
    repairer = parts.model(context=parts.doc2doc(), corpus=round_trips, warm_start=sent)
    config.system = parts.repair(draft=sent, repairer=repairer)
    config.baselines = {"sent": sent}
    return config
