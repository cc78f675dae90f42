"""A plain PyTorch loop: `nn.Transformer`, autocast, fused Adam, and batches of pairs of like length."""

import itertools
import random
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn

from benchmarks.entrant import Job, enter

PAD, EOS, LONGEST = 0, 2, 256


class Model(nn.Module):
    def __init__(self, job: Job) -> None:
        super().__init__()
        shape = job["shape"]
        self.words = nn.Embedding(job["vocabulary"], shape["width"])
        nn.init.normal_(self.words.weight, std=shape["width"] ** -0.5)
        angles = torch.arange(LONGEST)[:, None] * 10_000 ** -torch.linspace(0, 1, shape["width"] // 2)
        self.register_buffer("positions", torch.cat([angles.sin(), angles.cos()], dim=1))
        self.drop = nn.Dropout(job["dropout"])
        sizes = (shape[name] for name in ("width", "heads", "encoder_layers", "decoder_layers", "feed_forward"))
        self.transformer = nn.Transformer(*sizes, dropout=0.0, batch_first=True, norm_first=True)
        for name, module in self.transformer.named_modules():
            if name.endswith(("dropout1", "dropout2", "dropout3")):  # Where jaxdocmt has dropout, and only there.
                module.p = job["dropout"]

    def forward(self, source: torch.Tensor, previous: torch.Tensor) -> torch.Tensor:
        states = self.transformer(
            self._embed(source),
            self._embed(previous),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(previous.shape[1], previous.device),
            tgt_is_causal=True,
            src_key_padding_mask=source == PAD,
            memory_key_padding_mask=source == PAD,
        )
        return nn.functional.linear(states, self.words.weight)

    def _embed(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.drop(self.words(tokens) * self.words.embedding_dim**0.5 + self.positions[: tokens.shape[1]])


def run(job: Job) -> dict[str, Any]:
    device, settings = "cuda" if torch.cuda.is_available() else "cpu", job["train"]
    model = Model(job).to(device)
    optimizer = torch.optim.Adam(model.parameters(), settings["learning_rate"], (0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1e-4, total_iters=settings["warmup_steps"])
    batches = itertools.cycle(_batches(Path(job["corpus"]), settings["batch_tokens"]))

    def update(source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=job["dtype"] == "bfloat16"):
            logits = model(source, nn.functional.pad(target[:, :-1], (1, 0), value=EOS))
            loss = nn.functional.cross_entropy(
                logits.flatten(0, 1), target.flatten(), ignore_index=PAD, label_smoothing=settings["label_smoothing"]
            )
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), settings["clip_norm"])
        optimizer.step()
        schedule.step()
        return (target != PAD).sum()

    def train(steps: int) -> int:
        return int(sum(update(*(side.to(device) for side in batch)) for batch in itertools.islice(batches, steps)))

    train(job["warm_up_steps"])
    started = time.perf_counter()
    return {"count": train(job["timed_steps"]), "seconds": time.perf_counter() - started, "device": device}


def _batches(corpus: Path, batch_tokens: int) -> list[list[torch.Tensor]]:
    sides = [(corpus / f"ids.{language}").read_text().splitlines() for language in ("en", "de")]
    pairs = [[torch.tensor([*map(int, line.split()), EOS]) for line in pair] for pair in zip(*sides, strict=True)]
    groups: list[list[list[torch.Tensor]]] = [[]]
    for pair in sorted(pairs, key=lambda pair: (max(map(len, pair)), len(pair[1]))):
        if (len(groups[-1]) + 1) * max(map(len, pair)) > batch_tokens:
            groups.append([])
        groups[-1].append(pair)
    random.Random(0).shuffle(groups)
    return [[nn.utils.rnn.pad_sequence(list(side), True) for side in zip(*group, strict=True)] for group in groups]


if __name__ == "__main__":
    enter(run)
