"""Sockeye and JoeyNMT through their own commands, at the speed that their logs report."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from benchmarks.entrant import Job, enter

STEPS_A_REPORT = 50  # Fixed in Sockeye.


def run(job: Job) -> dict[str, Any]:
    steps = job["warm_up_steps"] + job["timed_steps"]
    with tempfile.TemporaryDirectory() as folder:
        rates = {"sockeye": _sockeye, "joeynmt": _joeynmt}[job["toolkit"]](job, Path(folder), steps)
    count = job["timed_steps"] * job["train"]["batch_tokens"]
    return {
        "count": count,
        "device": "cuda" if torch.cuda.is_available() else "cpu",
        "seconds": count / statistics.harmonic_mean(rates[job["warm_up_steps"] // STEPS_A_REPORT :]),
    }


def _sockeye(job: Job, folder: Path, steps: int) -> list[float]:
    corpus, shape, settings = Path(job["corpus"]), job["shape"], job["train"]
    flags = f"""
        --num-layers {shape["encoder_layers"]}:{shape["decoder_layers"]} --num-embed {shape["width"]}
        --transformer-model-size {shape["width"]} --transformer-attention-heads {shape["heads"]}
        --transformer-feed-forward-num-hidden {shape["feed_forward"]} --weight-tying-type src_trg_softmax --shared-vocab
        --transformer-dropout-attention 0 --transformer-dropout-act 0 --transformer-dropout-prepost {job["dropout"]}
        --batch-type word --batch-size {settings["batch_tokens"]} --label-smoothing {settings["label_smoothing"]}
        --bucket-width 4 --max-updates {steps} --checkpoint-interval {steps} --decode-and-evaluate 0
        {"--amp" if torch.cuda.is_available() else "--use-cpu"}
    """.split()
    files = {
        "source": "ids.en",
        "target": "ids.de",
        "validation-source": "few_ids.en",
        "validation-target": "few_ids.de",
    }
    flags += [f"--{flag}={corpus / name}" for flag, name in files.items()]
    log = _log("sockeye.train", *flags, f"--output={folder}/model")
    # Its own count of tokens has padding in it.
    return [float(pairs) * job["target_length"] for pairs in re.findall(r"\ts/sec=([\d.]+)", log)]


def _joeynmt(job: Job, folder: Path, steps: int) -> list[float]:
    corpus, shape, settings = Path(job["corpus"]), job["shape"], job["train"]
    words = folder / "words"
    words.write_text("\n".join(map(str, range(job["vocabulary"] - 4))))

    def stack(layers: int) -> dict[str, Any]:
        return {
            "type": "transformer",
            "num_layers": layers,
            "num_heads": shape["heads"],
            "embeddings": {"embedding_dim": shape["width"], "scale": True},
            "hidden_size": shape["width"],
            "ff_size": shape["feed_forward"],
            "dropout": job["dropout"],
            "layer_norm": "pre",
        }

    sides = {side: {"lang": x, "level": "word", "voc_file": str(words)} for side, x in (("src", "en"), ("trg", "de"))}
    config = {
        "name": "race",
        "model_dir": str(folder / "model"),
        "use_cuda": torch.cuda.is_available(),
        "fp16": torch.cuda.is_available(),
        "data": {"train": str(corpus / "ids"), "dev": str(corpus / "few_ids"), "dataset_type": "plain", **sides},
        "testing": {"beam_size": 1, "eval_metrics": ["bleu"]},
        "training": {
            "batch_size": settings["batch_tokens"],
            "batch_type": "token",
            "label_smoothing": settings["label_smoothing"],
            "scheduling": "noam",
            "learning_rate_min": 0.0,  # It would stop in its warm-up.
            "updates": steps,
            "logging_freq": STEPS_A_REPORT,
            "validation_freq": 10 * steps,
        },
        "model": {
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": stack(shape["encoder_layers"]),
            "decoder": stack(shape["decoder_layers"]),
        },
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    log = _log("joeynmt", "train", str(folder / "config.yaml"), "--skip-test")
    return [float(rate) for rate in re.findall(r"Tokens per Sec: +(\d+)", log)]


def _log(*arguments: str) -> str:
    process = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, encoding="utf-8")
    if process.returncode:
        sys.exit(process.stderr)
    return process.stdout + process.stderr


if __name__ == "__main__":
    enter(run)
