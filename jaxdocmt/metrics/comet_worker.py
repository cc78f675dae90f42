"""Runs in COMET's own Python. For each line of JSON samples that it reads, it writes a line of their scores."""

import json
import logging
import os
import sys


def main(name: str) -> None:
    answers = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)  # What the libraries print must not pass for an answer.
    logging.disable(logging.WARNING)
    import comet
    import torch

    model = comet.load_from_checkpoint(name if os.path.isfile(name) else comet.download_model(name))
    for line in sys.stdin:
        found = model.predict(json.loads(line), gpus=int(torch.cuda.is_available()), progress_bar=False)
        print(json.dumps(found.scores), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
