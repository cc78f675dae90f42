"""English-German dialogues on a laptop, from a small chat model with LoRA.

jaxdocmt --config=configs/doc2doc.py:lora_en_de

It has no dev or test set, which this model would take longer to score in float32 than to train.
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("en_de")
    config.data.update(path="chat-bcontrast-en-de,game-dialogue-en-de", dev="", test="", suites="")
    config.model.update(pretrained="HuggingFaceTB/SmolLM2-135M-Instruct", lora_rank=16, start_share=0.0)
    config.train.update(steps=400, batch_tokens=512, checkpoint_every=50)
    config.search.update(beam_size=1, context_sentences=1)
    return config
