"""t5-small's lists on a laptop, reranked by a small chat model that is tuned on German dialogues with LoRA.

jaxdocmt --config=configs/noisy_channel_pretrained.py:lm_en_de --config.data.dev=DEV --config.data.test=TEST
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("lora_en_de")
    config.lm.update(pretrained=config.model.pretrained, dropout=0.0, steps=150)
    config.model.update(pretrained="google-t5/t5-small", pretrained_reverse="google-t5/t5-small")
    config.augment.cue_words = ""
    config.train.steps = 100
    config.search.update(beam_size=4, context_sentences=0)
    config.rerank.update(nbest=6, beam_size=2)
    return config
