"""German-Romansh on two cores: trained on 45,000 pairs of laws and press releases, and tested on those and on blogs.

jaxdocmt --config=configs/hallucination_study.py:de_rm
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("cpu")
    config.data.update(path="domains-de-rm/law", test="domains-de-rm/blogs/test", source_lang="de", target_lang="rm")
    config.train.steps = 3600
    config.model.update(warm_steps=600, equal_steps=False)  # For time.
    config.lm.steps = 1500
    config.augment.update(multilingual_steps=4400, teacher_beam=4)
    config.reconstruction.steps = 200
    config.search.length_penalty = 1.0
    config.rerank.nbest = 10
    return config
