"""Tests one system on a run's sets and suites."""

from typing import Any, NamedTuple

from jaxdocmt.experiments import parts
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.domains import judge_of, measure_domains
from jaxdocmt.experiments.steps import evaluation
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.steps.segment_scores import add_further_metrics, further_metrics
from jaxdocmt.systems.noisy_channel import NoisyChannel


class Baseline(NamedTuple):
    """What a system is compared with, and the run whose sets it was tested on."""

    built: TrainedSystem
    run: RunContext

    def on_set(self, run: RunContext, name: str) -> TrainedSystem | None:
        """Returns the system, if it has translated the same set. Rows of a sweep may have other data."""
        own = self.run.data.test.get(name)
        return self.built if own and own.content == run.data.test[name].content and self.built.translates else None

    def on_suite(self, run: RunContext, name: str) -> TrainedSystem | None:
        own = self.run.data.suites.get(name)
        return self.built if own and own.content == run.data.suites[name].content else None


def results_of(
    run: RunContext, plan: dict[str, parts.System], built: TrainedSystem, baseline: Baseline | None
) -> dict[str, Any]:
    """Returns the content of a system's `results.json`. `plan` has it, and the systems that could be its judge."""
    tests: dict[str, Any] = {}
    for name, dataset in run.data.test.items():
        tests[name] = evaluation.measure_likelihood(run, built, dataset)
        if built.translates:
            other = baseline.on_set(run, name) if baseline else None
            tests[name] |= evaluation.score_sets(run, built, name, [dataset])
            tests[name]["intervals"] = evaluation.intervals_on_set(run, built, name, dataset)
            if other:
                tests[name]["against"] = {other.label: evaluation.compare_on_set(run, built, other, name, dataset)}
            add_further_metrics(tests[name], run, built, other, name)
    suites = {
        name: evaluation.score_contrasts(run, built, name, baseline.on_suite(run, name) if baseline else None)
        for name, suite in run.data.suites.items()
        if (built.translates if suite.examples[0].expected else built.system.scores)
    }
    domains = {}
    if run.data.by_domain and tests and built.translates:
        domains["domains"] = measure_domains(run, plan[built.label], built, tests, judge_of(run, plan))
    roles = [role for role, part in built.system.parts.items() for _ in part.members] or [""] * len(built.models)
    further = [*further_metrics(run.setup.data.metrics)]
    return {
        "format_version": 1,
        "fingerprint": built.fingerprint,
        "baseline": {baseline.built.label: baseline.built.fingerprint} if baseline else {},
        "synthetic": run.data.synthetic,
        "languages": built.system.languages,
        "metric": run.setup.data.metric,
        **({"further_metrics": further} if further else {}),
        "cleaning": run.data.dropped,
        "test": tests,
        "contrastive": suites,
        **domains,
        **({"weights": built.system.settings.weights} if isinstance(built.system, NoisyChannel) else {}),
        "total_steps": built.total_steps,
        "training": [model.result | {"part": role} for model, role in zip(built.models, roles, strict=True)],
    }
