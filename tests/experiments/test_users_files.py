"""A run replaces only what it wrote, and stores a step only for the bytes that it read."""

import os
import shutil

import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.experiments.steps import evaluation, training
from jaxdocmt.experiments.steps.assembly import TrainedSystem
from jaxdocmt.experiments.steps.shards import in_shards
from jaxdocmt.experiments.store import Store
from jaxdocmt.experiments.workdir.ownership import files_of_system
from jaxdocmt.experiments.workdir.publishing import publish
from jaxdocmt.systems.loading import load_system
from jaxdocmt.systems.repair import RepairSystem
from tests.helpers import job, results, untrained_reranker, untrained_system, weights

RESULTS = {"format_version": 1, "test": {}}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=["folder", "bucket"])
def workdir(request, tmp_path, monkeypatch):
    """`tmp_path / "run"`, as --workdir names it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return (tmp_path / "run").as_uri() if request.param == "bucket" else tmp_path / "run"


@pytest.mark.parametrize(
    ("config", "name"),
    [
        ("sent", "systems/sent/diary.txt"),
        ("sent", "systems/sent/system.json"),
        ("sent", "systems/sent/results.json"),
        ("doc2doc", "systems/sent/old/weights-0.safetensors"),
        ("sent", "translations/sent.json"),
        ("document_study", "document_study.json"),
    ],
)
def test_a_users_file_in_the_way_is_refused_before_training(cli, corpus, write, workdir, tmp_path, config, name):
    path = write(f"run/{name}", '{"mine": {"test": 1}}')
    cli(*job(corpus, workdir, config), fails_with="Move it")
    assert path.read_text() == '{"mine": {"test": 1}}'
    assert not [*tmp_path.rglob("steps/model-*")]


def test_a_system_that_is_replaced_loses_all_its_own_files_and_none_of_the_users(write, workdir, tmp_path):
    store, folder = Store(workdir), tmp_path / "run/systems/mine"
    repair = RepairSystem(draft=untrained_system(1), repairer=untrained_system())
    publish(store, TrainedSystem("mine", untrained_reranker(), []), RESULTS)
    assert files_of_system(folder) == {folder / name for name in files_in(folder)}
    mine = dict.fromkeys(["diary.txt", ".hidden", "lm/why.md", "plots/a/b.png", "weights-7.safetensors"], b"Mine.")
    for name, content in mine.items():
        write(folder / name, content)
    for number, system in enumerate([repair, untrained_system(seeds=(0, 1)), untrained_system(2)]):
        publish(store, TrainedSystem("mine", system, []), RESULTS)
        publish(Store(tmp_path / "fresh"), TrainedSystem(str(number), system, []), RESULTS)
        assert files_in(folder) == files_in(tmp_path / f"fresh/systems/{number}") | mine


def test_a_system_is_not_replaced_at_the_cost_of_a_users_file_a_link_or_a_read_only_file(write, tmp_path):
    def refused(label, why):
        before = files_in(folder)
        with pytest.raises(UserError, match=why):
            publish(store, TrainedSystem(label, untrained_system(2, seeds=(0, 1)), []), RESULTS)
        assert files_in(folder) == before

    store, folder = Store(tmp_path), tmp_path / "systems/mine"
    publish(store, TrainedSystem("mine", untrained_system(), []), RESULTS)
    folder.with_name("link").symlink_to(folder)
    refused("link", "is a link")
    spare = write(folder / "weights-1.safetensors", "Mine.")
    refused("mine", "needs the name")
    spare.unlink()
    (folder / "weights-0.safetensors").chmod(0o444)
    refused("mine", "read-only")


def test_a_users_file_survives_a_kill_between_the_two_renames(write, tmp_path):
    store, folder = Store(tmp_path), tmp_path / "systems/mine"
    publish(store, TrainedSystem("mine", untrained_system(), []), RESULTS)
    diary = write(folder / "diary.txt", "Mine.")
    folder.rename(folder.with_name(".mine.jaxdocmt-old"))
    publish(store, TrainedSystem("mine", untrained_system(2), []), RESULTS)
    assert (diary.read_text(), load_system(str(folder)).max_sentences) == ("Mine.", 2)


def test_a_damaged_system_and_a_lost_step_are_made_again_around_a_users_files(cli, corpus, write, tmp_path):
    cli(*job(corpus, tmp_path))
    (model,), whole = tmp_path.glob("steps/model-*"), weights(tmp_path)
    mine = [
        write(f"{folder}/diary.txt", "Mine.") for folder in ("systems/sent", f"tensorboard/sent/{model.name[6:14]}")
    ]
    write("systems/sent/weights-0.safetensors", whole[:99])
    write("systems/sent/system.json", '{"format_')
    shutil.rmtree(model)
    cli(*job(corpus, tmp_path))
    assert weights(tmp_path) == whole
    assert [path.read_text() for path in mine] == ["Mine."] * 2
    assert len([*tmp_path.glob("tensorboard/*/*/events*")]) == 1


def test_the_built_in_corpus_leaves_a_users_folder_of_its_name_alone(cli, write, workdir, tmp_path, monkeypatch):
    def write_corpus(folder):
        shutil.copytree(small, folder, dirs_exist_ok=True)
        for name in ("test.en", "test.de"):
            write(folder / "factory" / name, "One.\n")

    small = write("small/mono/train.de", "Eins.\n").parents[1]
    for name in ("train.en", "train.de"):
        write(small / name, "One.\n")
    monkeypatch.setattr("jaxdocmt.data.synthetic.corpus.write_corpus", write_corpus)
    write("run/synthetic/dev.de", "Meins.\n")
    settings = {"data__by_domain": True}
    monkeypatch.setattr("jaxdocmt.experiments.rows.check_plan", stop)
    cli(*job("built-in", workdir, **settings), fails_with="Far enough")
    assert files_in(tmp_path / "run/synthetic") == {"dev.de": b"Meins.\n"}
    assert [*tmp_path.glob("run/steps/synthetic-*/train.en")]


def stop(*_):
    raise UserError("Far enough.")


@pytest.mark.parametrize("name", ["test.en", "test.de", "test.docids"])
def test_a_file_that_changes_during_training_stops_the_run_and_spoils_no_step(cli, corpus, tmp_path, monkeypatch, name):
    def train_and_change(*arguments):
        (corpus / name).write_text("Another text.\n" * 8)
        return train(*arguments)

    first, train = (corpus / name).read_bytes(), training.train
    cli(*job(corpus, tmp_path / "calm"))
    monkeypatch.setattr(training, "train", train_and_change)
    cli(*job(corpus, tmp_path), fails_with=f"{name} changed during the run")
    (corpus / name).write_bytes(first)
    assert " weights, " not in cli(*job(corpus, tmp_path)).err
    assert results(tmp_path)["test"] == results(tmp_path / "calm")["test"]


def test_a_file_that_is_only_touched_between_steps_stops_nothing(cli, corpus, tmp_path, monkeypatch):
    def touch_and_score(*arguments):
        os.utime(corpus / "test.en")
        return score_sets(*arguments)

    score_sets = evaluation.score_sets
    monkeypatch.setattr(evaluation, "score_sets", touch_and_score)
    cli(*job(corpus, tmp_path))
    assert results(tmp_path)["test"]["test"]["sentences"] == 8


def test_no_shard_is_kept_of_a_file_that_was_changed_and_restored_while_it_was_read(write, tmp_path):
    def copy(number):
        if number == 1 and not changed:
            changed.append(write("text", "Other"))
        line, status = text.read_text(), text.stat()
        if line != "First":
            os.utime(write("text", "First"), ns=(status.st_atime_ns, status.st_mtime_ns + 10**9))
        return [line]

    def run():
        store = Store(tmp_path)
        inputs = {"data": store.files.digests([text])}
        return store.step("corpus", inputs, lambda x: in_shards(store, x / "copy", [("a", 0), ("b", 1)], copy))

    text, changed = write("text", "First"), []
    with pytest.raises(UserError, match="changed during the run"):
        run()
    assert (run().folder / "copy").read_text() == "First\nFirst\n"
