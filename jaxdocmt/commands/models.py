"""`jaxdocmt models`."""

import argparse
import sys

from jaxdocmt.commands import console
from jaxdocmt.prompts.catalogue import Listed, models_for

_NOTE = (
    "The memory for translating is an estimate: on a CPU in int8, and on a GPU in bfloat16. A model that we have\n"
    "not tried was tested only by its architecture. One with a note is listed for any pair, so see its own page.\n"
    "Try one: jaxdocmt translate --model=NAME"
)


def run(options: argparse.Namespace) -> None:
    models = models_for(options.source_lang, options.target_lang)
    if options.json:
        console.print_json([x._asdict() | {"cpu_gb": x.gigabytes(1), "gpu_gb": x.gigabytes(2)} for x in models])
        return
    titles = "model", "weights", "CPU, GB", "GPU, GB", "tried", "licence", "note"
    console.print_table([titles, *map(_row, models)], left=(0, 4, 5, 6))
    print(f"\n{_NOTE}", file=sys.stderr)


def _row(model: Listed) -> tuple[str, ...]:
    size = f"{model.billions:g}B" if model.billions >= 1 else f"{1000 * model.billions:.0f}M"
    memory = (f"{model.gigabytes(each):.0f}" for each in (1, 2))
    return model.name, size, *memory, "yes" if model.has_run else "no", model.licence, model.remark
