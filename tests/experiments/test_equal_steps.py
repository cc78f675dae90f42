"""Systems that are compared have had the same number of updates, and the table and the record say how many."""

import re

import pytest

from jaxdocmt.experiments import parts, setups
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.plan import make_plan
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.tables import score_table, star_note
from tests.helpers import job, results, weights


def planned(name, **flags):
    config = load_config(f"configs/{name}.py:cpu", {"data.path": "corpus"} | flags).config
    return Setup.from_config(config), make_plan(config, name, "")


def updates(setup, model):
    return setup.hyperparameters(model)[0].train.steps + (
        updates(setup, start) if (start := setup.start_of(model)) else 0
    )


@pytest.mark.parametrize("flags", [{}, {"model.warm_steps": "70", "augment.steps": "900", "reconstruction.steps": "5"}])
@pytest.mark.parametrize("name", sorted(set(setups.names_in(setups.SHIPPED)) - {"smt", "noisy_channel_pretrained"}))
def test_every_shipped_config_trains_its_systems_equally_long(name, flags):
    setup, plan = planned(name, **flags)
    models = [vars(part).get(role, part) for part in plan.values() for role in ("direct", "draft", "repairer", "model")]
    assert len({updates(setup, model) for model in models if isinstance(model, parts.Model)}) == 1


def test_a_row_of_a_study_is_the_same_system_alone_and_a_reranker_lists_the_baselines_translations():
    _, whole = planned("document_study")
    assert planned("document_study", rows="sent")[1] == {"sent": whole["sent"]}
    assert whole["noisy_channel_sent"].direct == whole["doc_repair"].draft == whole["sent"]
    reranker = planned("robustness_study")[1]["multilingual_nc"]
    assert reranker.channel.trained_as == reranker.direct


def test_the_baseline_goes_on_for_as_long_as_the_system_that_starts_from_it(cli, corpus, tmp_path):
    def run(equal):
        output = cli(*job(corpus, tmp_path, "doc2doc", model__equal_steps=equal)).out
        recorded = [results(tmp_path, name)["total_steps"] for name in ("sent", "doc2doc")]
        assert re.search(r"total steps +{} +{}\n".format(*recorded), output)
        return recorded, weights(tmp_path), weights(tmp_path, "doc2doc")

    (unequal, short, before), (equal, long, after) = run(False), run(True)
    assert (unequal, equal) == ([6, 12], [12, 12])
    assert (short != long, before == after) == (True, True)


@pytest.mark.parametrize(("steps", "noted"), [(2000, True), (1000, False), (None, False)])
def test_a_star_over_a_baseline_of_other_steps_says_so(steps, noted):
    starred = {"bleu": 30.0, "against": {"sent": {"bleu": {"p_value": 0.001}}}}
    systems = {
        "sent": {"test": {"test": {"bleu": 20.0}}, "contrastive": {}, "total_steps": 1000},
        "other": {"test": {"test": starred}, "contrastive": {}, "total_steps": steps},
    }
    note = star_note(score_table(systems, "bleu"), "sent")
    assert (note.startswith("* differs from sent"), "total steps" in note) == (True, noted)
