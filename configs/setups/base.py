"""Every key, set for a base Transformer on accelerators. The other setups start from this one.

A number under `train` or `lm` that decides the weights, `model.dropout` and `augment.upsample` may be a tuple. Every
combination is then trained, and the one that does best on dev is kept. A tuple for any other key gives a row for each.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return ConfigDict(
        {
            "seed": 0,  # Or several, for a table of means and deviations.
            "seeded_rows": "",  # The systems that get every seed, comma-separated. By default all.
            # Keys whose values each get a row, although their commas otherwise mean a choice on dev, or a list.
            "sweep": "",
            # Methods for the config's own system, comma-separated: subword_regularization, distillation,
            # multilingual, reconstruction, reranking.
            "add": "",
            "rows": "",  # The systems of a study to build, comma-separated. By default all.
            "data": {
                "path": "",  # Parallel corpus folders, or files such as memory.tmx, comma-separated.
                "documents": "",  # What document models train on, if not the same folders.
                "mono": "",  # Target-language corpus folders, for systems that use them.
                "source_lang": "en",  # The files' suffixes.
                "target_lang": "de",
                "dev": "",  # Further sets, as comma-separated files or their prefixes.
                "test": "",
                "own_sets": True,  # The dev and test files in those folders count too.
                "suites": "",  # Contrastive files, or folders of them.
                "most_generated": 0,  # Examples to sample of a suite that has to be translated, as ctxpro. 0 is all.
                "encoding": "utf-8",  # Of files without a byte order mark.
                "detokenise": False,  # Make the files that are tokenised plain, dev and test sets too.
                "lower_case": False,  # Read all corpora in lower case, dev and test sets and suites too.
                "pseudo_documents": False,  # Take unmarked training lines to be in their original order.
                "metric": "bleu",  # Or chunk_bleu, on four lower-cased sentences at once. To tune search by.
                "metrics": "",  # Further ones for the tables: comet, registered names, or files of scores.
                "max_words": 0,  # Drop training pairs with more on a side. 0 is no limit.
                "max_ratio": 3.0,  # And those with one side so many times as long as the other. Likewise.
                "drop_duplicates": True,  # Documents or, where none are marked, pairs that stood there before.
                "drop_overlap": True,  # Training text that is also in a dev set, a test set or a suite.
                "stock_length": 30,  # In running text, a line of up to so many characters is neither of those alone.
                # Report by domain even with one. It is done anyway if test sets come from `path` and from elsewhere.
                "by_domain": False,
                "judge": "",  # The model that checks translations there. By default, one of the run's.
            },
            "moses": {  # Before a vocabulary that is trained here.
                "normalise": False,  # Punctuation. It stays normalised in the output.
                "tokenise": False,
                "split_hyphens": False,  # When tokenising, also inside words, as Moses's -a does.
                "truecase": False,
            },
            "vocabulary": {
                "size": 32_000,  # At most.
                "algorithm": "unigram",  # Or bpe.
                "joint": True,  # False makes one for each side.
            },
            "context": {
                "max_sentences": 4,  # That a document model reads at once.
                "window": 2,  # The same, for a sliding window.
                "max_tokens": 1000,  # Subwords on either side of any example.
                "sliding": False,  # Train on a window for each sentence, not on chunks end to end.
            },
            "model": {
                "size": "base",  # micro, tiny, mini, small, medium, base, big or deep.
                "dropout": 0.3,  # Of the embeddings and of each sublayer's output.
                "attention_dropout": 0.0,  # Of attention weights. Language models have none,
                "activation_dropout": 0.0,  # nor of the feed-forward layers' hidden units.
                "pre_norm": True,
                "sentence_aware": False,  # Positions and attention that know where sentences begin.
                "local": False,  # Stronger positions, and attention that prefers nearby subwords and recalls names.
                "priors": False,  # Attention that prefers neighbours, the diagonal, and the rest of a copied word.
                "ensemble": 1,  # How many models to train, with successive seeds.
                "warm_start": False,  # Start a document model from the sentence model.
                "warm_steps": 0,  # For a model that starts from another of the run. 0 takes train.steps.
                # Where a run's systems would differ in their total steps, train the others on to the same number.
                "equal_steps": True,
                "pretrained": "",  # A saved system or a Hugging Face model that forward models start from.
                "pretrained_reverse": "",  # What backward models start from.
                # A start whose weights were first trained here goes on with the optimiser and the rate under train or
                # lm. One that comes from a published model, even through a saved system, gets these:
                "published_rate": 0.1,  # The share of that rate.
                "published_optimizer": "",  # In the place of that optimiser.
                "start_share": 0.0,  # Of a pretrained start's weights, which is mixed back in after training. Try 0.3.
                "lora_rank": 0,  # Above 0, every pretrained start stays as it is, and adapters of this rank are trained
                "lora_rate": 0.5,  # with Adam, at this share of the learning rate.
                "prompt": "",  # A file with the request for a decoder-only translator, in the place of its own.
                # These two decide for a start of either kind, unless they are 0 and auto.
                "pretrained_rate": 0.0,
                "pretrained_optimizer": "auto",
            },
            "lm": {
                "pretrained": "",  # What language models start from.
                "size": "",  # By default model.size, without the encoder.
                "final_norm": True,
                "dropout": 0.1,
                "optimizer": "adam",  # Or another of those under train.
                "schedule": "inverse_sqrt",  # Likewise.
                # 0 takes the value under train.
                "steps": 0,
                "batch_tokens": 0,
                "learning_rate": 0.0,
                "warmup_steps": 0,
                "clip_norm": 0.0,
                "adam_beta2": 0.0,
            },
            "augment": {
                "steps": 0,  # For a document model on back-translations or round trips. 0 takes train.steps.
                "multilingual_steps": 0,  # For a model of both directions, which has twice the text. Likewise.
                "ensemble": 1,  # Backward models that back-translate together.
                "temperature": 1.0,  # Of back-translation's samples. 0 takes the likeliest subword.
                "upsample": 1,  # Times that each true pair stands beside the back-translated ones.
                # Times that DocBT and a repairer also get the true documents' targets, as monolingual text.
                "own_targets": 0,
                "round_trips": 1,  # Sampled for each monolingual sentence, to train a repairer.
                "round_trip_lines": 0,  # Lines from the start of each monolingual corpus that get one. 0 is all.
                "cue_words": "",  # That need context, comma-separated: a source word, or with a target word as it:er.
                "registers": "",  # Up to 7 comma-separated sets of target words that go together: "tu toi, vous votre".
                "cue_repeats": 8,  # Times that a document model sees a window that has a cue, or keeps to a register.
                "noise": 0.1,  # The share of a repairer's input that is replaced by random subwords in training.
                "respelling": 0.0,  # The share of a window's rare, recurring target subwords that become another.
                "teacher_beam": 10,  # In distillation.
            },
            "regularization": {
                "alpha": 0.1,  # A segmentation is drawn in proportion to its probability to this power,
                "nbest": 64,  # among so many of the likeliest.
                "vocabulary_size": 0,  # Of its unigram vocabulary. 0 takes vocabulary.size.
            },
            "reconstruction": {
                "weight": 0.5,  # Its share of the loss.
                "noise": 1.0,  # Times Gumbel's. 0 takes the likeliest token.
                "temperature": 2.0,  # Of the softmax that the gradient sees.
                "rate": 0.1,  # The share of the learning rate that this further training gets.
                "steps": 0,  # 0 takes train.steps.
            },
            "smt": {
                "aligner": "fast_align",  # Or hmm, which is several times slower.
                "options": 10,  # Translations that are tried for a source phrase.
                "jump": 0,  # Source words that a phrase may skip. 0 keeps their order.
                "stack": 10,  # Hypotheses that are kept for each number of words translated.
                "dev_pairs": 500,  # To tune the weights on.
                "rounds": 4,  # Of decoding them and moving the weights.
            },
            "train": {
                "steps": 100_000,
                "batch_tokens": 32_768,  # An update's subwords on each side, over all devices.
                "optimizer": "adam",  # Or muon, which learns more from an update; adafactor; nesterov.
                "adam_beta2": 0.98,  # These two are for adam alone.
                "adam_epsilon": 1e-9,
                "learning_rate": 5e-4,  # At the end of the warm-up.
                "warmup_steps": 4000,
                # Or constant; cosine; plateau: times 0.7 after 4 validations without a new best loss; wsd: constant,
                # and then falling in a line to 0.
                "schedule": "inverse_sqrt",
                "decay_share": 0.5,  # Of the steps, in which wsd falls.
                "label_smoothing": 0.1,
                "coword_dropout": 0.0,  # The share of one source sentence that a document model finds masked.
                "clip_norm": 0.0,  # 0 does not clip.
                "clip_value": 0.0,  # The same, for each number in the gradient.
                "validate_every": 1000,
                "choose_by": "loss",  # Or bleu or chrf: what makes a checkpoint the best on dev.
                "patience": 10,  # Validations without a new best before stopping. 0 never stops early.
                "average_last": 5,  # Validated checkpoints to average. The best one is taken if it beats their mean.
                "dtype": "",  # float32 or bfloat16. By default the device decides.
                # A stored model does not depend on the rest, so a run may resume with other values.
                "checkpoint_every": 1000,
                "keep_every": 0,  # Also keep the checkpoint of every so many steps.
                "log_every": 50,
                "log_bleu": False,  # Translate dev at each validation, for curves of BLEU and chrF.
                "device_tokens": 8192,  # The most that a device takes at a time. Gradients accumulate up to the batch.
                "param_shards": 1,  # Devices that each copy of the weights is split over.
                "tensor_shards": 1,  # Devices that share the heads and hidden units of the same rows.
                "remat": False,  # Recompute layers in the backward pass, to fit long documents.
            },
            "search": {
                "beam_size": 4,
                "length_penalty": (0.6, 0.8, 1.0, 1.2, 1.4),  # The one with the best dev BLEU is kept.
                # Nats for each subword by which a sentence repeats more than its source. Not for published models.
                "repetition_penalty": 0.0,
                # Above 0, a repairer changes its draft only if context gains so many nats for each changed word.
                "edit_cost": 0.0,
                "context_sentences": 2,  # Of the chunk before, with their translations. 0 keeps chunks apart.
                "split_sentences": True,
                "source_contrast": 0.0,  # Hold back words that any source would give. Try 0.7.
                "mbr_samples": 0,  # Draw so many samples and keep the one most like the others. Try 32.
                "mbr_metric": "chrf",  # Or comet, or a registered name: what says how alike they are.
            },
            "rerank": {
                "nbest": 50,
                "beam_size": 5,  # Of the beam over sentences.
            },
        },
        type_safe=False,  # A number may become a tuple. Types are checked as the config is loaded.
    )
