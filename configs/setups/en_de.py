"""English-German documents on two cores, from t5-small: 80,000 pairs of dialogues, talks and news.

jaxdocmt --config=configs/fine_tuning_study.py:en_de
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups


def get_config() -> ConfigDict:
    config = setups.load("cpu")
    config.data.update(
        path="game-dialogue-en-de,chat-bcontrast-en-de,chat-support-en-de,ted-en-de,wmt-news-en-de",
        pseudo_documents=True,  # The news is in order, but unmarked.
        dev="ted-en-de/dev",
        test="ted-en-de/test,wmt-news-en-de/newstest2018",
        own_sets=False,
        suites="contrastive/contrapro-en-de/en.txt,contrastive/ctxpro/evalsets/formality.opensubtitles.en-de.dev.json",
        most_generated=1000,
        stock_length=0,
    )
    config.context.update(max_sentences=3, max_tokens=128)  # t5-small loses its way in longer windows.
    config.model.update(pretrained="google-t5/t5-small", dropout=0.0)
    config.augment.update(cue_words="it:er,it:sie,it:ihn", cue_repeats=8)  # 25 does no better on dev.
    config.train.update(steps=400, batch_tokens=1024, warmup_steps=15, label_smoothing=0.0, average_last=0)
    config.train.schedule = "cosine"  # As in the recorded study.
    config.search.update(length_penalty=1.0, context_sentences=0)
    return config
