"""Turns settings into JSON values, for the names of stored steps and for the files of saved systems.

A field that is added to a settings class is written only when it differs from its default. So it renames no stored
step and changes no saved system, provided that its default gives the behaviour from before it was added, and that the
default never changes afterwards. A better value belongs in `configs/setups/`.
"""

import dataclasses
import json
from typing import Any

# The fields that stored names already depend on, by class. They are written whatever their value. Do not add to them.
_ALWAYS_WRITTEN = {
    "Cleaning": "max_ratio drop_duplicates stock_length pseudo_documents monolingual",
    "ContextScheme": "max_sentences max_tokens sliding stepwise",
    "Cues": "cues repeats registers",
    "DirectSettings": (
        "source_lang target_lang source_frame target_frame model context search max_sentence_tokens length_ratio style"
    ),
    "Template": "eos separator opening turned_opening",
    "ModelSettings": (
        "width heads feed_forward encoder_layers decoder_layers source_vocabulary target_vocabulary start_id "
        "separator_id shared_embeddings pre_norm final_norm sentence_aware local focused dropout head_width "
        "activation gated biases rms_norm norm_epsilon positions position_rows max_distance scale_embeddings "
        "tied_output output_bias"
    ),
    "MosesSettings": "normalise tokenise truecase",
    "Noise": "frame target_frame mask random_words coword last_sentence respelling",
    "PhraseSettings": "source_lang target_lang aligner options jump stack weights split_sentences style",
    "PhraseTuning": "dev_pairs rounds",
    "Reconstruction": "settings source target",
    "ReconstructionSettings": "weight noise temperature",
    "Regularization": "alpha nbest vocabulary_size",
    "RerankSettings": "nbest beam_size context_sentences formula weights unseen",
    "SearchSettings": (
        "beam_size length_penalty temperature seed fresh_samples split_sentences context_sentences source_contrast "
        "mbr_samples"
    ),
    "Statistics": (
        "examples source_tokens target_tokens most_sentences longest_source_sentence pairs lacking cued dropped"
    ),
    "Style": "tokenised lower_case",
    "TrainSettings": (
        "steps batch_tokens learning_rate warmup_steps optimizer schedule label_smoothing coword_dropout clip_norm "
        "clip_value validate_every patience average_last seed"
    ),
    "VocabularySettings": "size algorithm joint",
}


def encode_settings(settings: Any) -> Any:
    """Returns a JSON value in which each dataclass, at any depth, has become a dict of its stored fields."""
    return json.loads(json.dumps(settings, default=stored_fields))


def stored_fields(settings: Any) -> dict[str, Any]:
    """Returns those fields of one dataclass that are written to disk, in the order of their definition."""
    always = _ALWAYS_WRITTEN.get(type(settings).__name__, "").split()
    return {
        field.name: getattr(settings, field.name)
        for field in dataclasses.fields(settings)
        if field.name in always or getattr(settings, field.name) != _default_of(field)
    }


def _default_of(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
