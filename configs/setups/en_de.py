"""English-German documents on two cores, from t5-small: 86,000 pairs of dialogues, talks, debates and news.

jaxdocmt --config=configs/fine_tuning_study.py:en_de
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups

# With one of these in the source, er, sie or ihn may stand for something else than it.
OTHERS = "-you,-he,-him,-she,-her,-they,-them,-please"


def get_config() -> ConfigDict:
    config = setups.load("cpu")
    config.data.update(
        path="game-dialogue-en-de,chat-bcontrast-en-de,chat-support-en-de,ted-en-de,europarl-en-de,wmt-news-en-de",
        pseudo_documents=True,  # The news is in order, but unmarked.
        dev="ted-en-de/dev",
        test="ted-en-de/test,wmt-news-en-de/newstest2018",
        own_sets=False,
        suites="contrastive/contrapro-en-de/en.txt,contrastive/ctxpro/evalsets/formality.opensubtitles.en-de.dev.json",
        most_generated=1000,
        stock_length=0,
    )
    config.context.update(max_sentences=3, max_tokens=128)  # t5-small loses its way in longer windows.
    config.model.update(pretrained="google-t5/t5-small", dropout=0.0, start_share=0.3)
    config.augment.update(cue_words=f"it:er,it:sie,it:ihn,{OTHERS}", cue_repeats=24)
    config.train.update(steps=600, batch_tokens=1024, warmup_steps=15, label_smoothing=0.0, average_last=0)
    config.search.update(length_penalty=1.0, context_sentences=0)
    return config
