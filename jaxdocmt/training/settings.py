"""How to train, split into what decides the weights and what does not."""

import dataclasses
import math

from jaxdocmt.errors import require, require_at_least

OPTIMIZERS = ("adam", "adafactor", "muon", "nesterov")
SCHEDULES = ("inverse_sqrt", "constant", "cosine", "plateau", "wsd")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """The settings that decide the weights. A stored model's name depends on all of them."""

    steps: int
    batch_tokens: int = 4096  # An update's tokens on each side, over all devices.
    learning_rate: float = 5e-4
    warmup_steps: int = 4000
    optimizer: str = "adam"
    adam_beta2: float = 0.98
    adam_epsilon: float = 1e-9
    schedule: str = "inverse_sqrt"
    decay_share: float = 0.5  # Of the steps, in which wsd falls.
    label_smoothing: float = 0.1
    coword_dropout: float = 0.0
    clip_norm: float = 0.0  # 0 does not clip.
    clip_value: float = 0.0  # Of each number in the gradient. 0 does not clip.
    validate_every: int = 1000
    choose_by: str = "loss"  # What makes a checkpoint the best on dev.
    patience: int = 10  # Validations without a new best before stopping. 0 never stops early.
    average_last: int = 0  # Validated checkpoints to average. The best one is taken if it beats their mean.
    seed: int = 0

    def __post_init__(self) -> None:
        require_at_least(1, self, "train", "steps", "batch_tokens", "warmup_steps", "validate_every")
        require_at_least(0, self, "train", "learning_rate", "clip_norm", "clip_value", "patience", "average_last")
        for name in ("label_smoothing", "coword_dropout", "adam_beta2"):
            require(0 <= getattr(self, name) < 1, f"train.{name} is {getattr(self, name)}. Give 0 to below 1.")
        require(
            self.optimizer in OPTIMIZERS,
            f"optimizer is {self.optimizer!r}. Use adam, adafactor, muon or nesterov.",
        )
        require(self.schedule in SCHEDULES, f"schedule is {self.schedule!r}. Use one of {', '.join(SCHEDULES)}.")
        require(0 < self.decay_share <= 1, f"train.decay_share is {self.decay_share}. Give over 0, and up to 1.")
        require(
            self.choose_by in ("loss", "bleu", "chrf"),
            f"train.choose_by is {self.choose_by!r}. Use loss, bleu or chrf.",
        )
        require(self.adam_epsilon > 0, f"train.adam_epsilon is {self.adam_epsilon}. Give more than 0.")
        require(0 <= self.seed < 2**31, f"seed is {self.seed}. Give a number from 0 to {2**31 - 1}.")

    @property
    def steps_before_decay(self) -> int:
        """The updates whose rate does not depend on `steps`. A longer run would make the same ones."""
        decaying = {"cosine": self.steps - self.warmup_steps, "wsd": math.ceil(self.decay_share * self.steps)}
        return self.steps - max(0, decaying.get(self.schedule, 0))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReconstructionSettings:
    weight: float = 0.5  # Translation has the rest of the loss.
    noise: float = 1.0  # Times Gumbel's. 0 takes the likeliest token.
    temperature: float = 2.0  # Of the softmax that the gradient sees.

    def __post_init__(self) -> None:
        require(0 <= self.weight <= 1, f"reconstruction.weight is {self.weight}. Give 0 to 1.")
        require(self.noise >= 0, f"reconstruction.noise is {self.noise}. Give 0 or more.")
        require(self.temperature > 0, f"reconstruction.temperature is {self.temperature}. Give more than 0.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunSettings:
    """Settings that change time and memory, and the weights by rounding at most. A run may resume with others."""

    checkpoint_every: int = 1000
    keep_every: int = 0
    log_every: int = 50
    log_bleu: bool = False
    device_tokens: int = 4096  # What one device takes at a time. Gradients accumulate up to `batch_tokens`.
    param_shards: int = 1
    tensor_shards: int = 1
    remat: bool = False
    dtype: str = ""  # By default, the device decides.

    def __post_init__(self) -> None:
        require(self.dtype in ("", "float32", "bfloat16"), f"train.dtype is {self.dtype!r}. Use float32 or bfloat16.")
        require_at_least(0, self, "train", "keep_every")
        require_at_least(
            1, self, "train", "checkpoint_every", "log_every", "device_tokens", "param_shards", "tensor_shards"
        )
