import json

import pytest

from jaxdocmt.systems.saving import save_system
from tests.helpers import untrained_lm


@pytest.mark.parametrize("command", ["score", "check"])
@pytest.mark.parametrize("long_side", ["source", "target"])
def test_a_line_too_long_to_score_is_refused(command, long_side, saved, cli, write):
    texts = {"source": "We are here.", "target": "Wir sind hier."}
    texts[long_side] *= 6000
    flags = [f"--{side}={write(side, text)}" for side, text in texts.items()]
    cli(command, f"--model={saved}", *flags, fails_with="begins 'We are here.")


def test_contrastive_says_when_the_source_was_not_read(saved, cli, write, tmp_path):
    example = {"src": "We are here.", "dst": ["Wir sind hier.", "Ich bin hier."], "true_ind": 0}
    suite = f"--suite={write('mine.json', json.dumps([example]))}"
    (lm := tmp_path / "lm").mkdir()
    save_system(untrained_lm(), lm)
    for model, reads in ((saved, True), (lm, False)):
        assert json.loads(cli("contrastive", f"--model={model}", suite, "--json").out)["mine"]["reads_source"] is reads
        assert ("target alone" in cli("contrastive", f"--model={model}", suite).out) is not reads
