"""English-Russian documents on two cores, from nothing: 73,000 pairs, and a million words of Russian plays.

jaxdocmt --config=configs/document_study.py:en_ru
"""

from ml_collections import ConfigDict

from jaxdocmt.experiments import setups

FAMILIAR = "ты тебя тебе тобой твой твоя твоё твое* твои* твою *ешь *ёшь *ишь *шься"
POLITE = "вы вас вам вами ваш* *ете *ите *йте *ьте *тесь"


def get_config() -> ConfigDict:
    config = setups.load("cpu")
    config.data.update(
        path="game-dialogue-en-ru,subtitles-en-ru,tatoeba-en-ru,wmt-news-en-ru",
        documents="game-dialogue-en-ru,subtitles-en-ru",
        mono="mono-drama-ru",
        target_lang="ru",
        detokenise=True,  # The subtitles are tokenised, and the rest is not.
        dev="subtitles-en-ru/dev,game-dialogue-en-ru/dev",
        test="subtitles-en-ru/test,game-dialogue-en-ru/test",
        own_sets=False,
        suites=setups.load("opensubtitles_en_ru").data.suites,
        stock_length=0,
    )
    config.context.max_tokens = 128
    config.train.update(steps=2400, patience=0)  # A model of plays need not improve on subtitles at first.
    config.model.update(warm_steps=600, equal_steps=False, priors=False)  # With them, two trials were low on cohesion.
    config.lm.steps = 1500
    config.augment.update(steps=2800, respelling=0.5, registers=f"{FAMILIAR}, {POLITE}", cue_repeats=16)
    config.augment.temperature = 0.0  # With the next, it gains BLEU. Alone it gave no clear gain.
    config.augment.update(upsample=4, own_targets=4)  # The true documents then have about as many lines as the plays.
    config.augment.round_trip_lines = 40_000  # For time.
    config.search.update(length_penalty=1.0, edit_cost=1.0)
    config.rerank.nbest = 10
    return config
