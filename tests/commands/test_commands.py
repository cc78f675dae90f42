import html
import subprocess
import sys

import pytest

from tests.helpers import ROOT, finish, start

TEXT = "We are here.\nI am not ill. Nobody is there.\n \n12 ||| &#124; 13\nNobody <sep> is ||| here.\nWe are.\nI am.\n"


@pytest.fixture
def model(saved):
    return f"--model={saved}", "--dtype=float32"


def lines(output):
    return output.split("\n")[:-1]


def test_translate_gives_what_python_gives(cli, model, untrained, write, tmp_path):
    cli("translate", *model, "--noguard", f"--input={write('in', TEXT.encode('utf-16'))}", f"--output={tmp_path}/out")
    assert [lines((tmp_path / "out").read_bytes().decode("utf-16"))] == untrained.translate([lines(TEXT)])


@pytest.mark.parametrize("context", [0, 1])
def test_an_nbest_score_is_what_score_gives(cli, model, write, context):
    flags, source = (*model, f"--context_sentences={context}"), write("source", TEXT)
    entries = [line.split(" ||| ") for line in lines(cli("translate", *flags, f"--input={source}", "--nbest=3").out)]
    entries = [(int(number), html.unescape(text), float(score)) for number, text, _, score in entries]
    best = {number: text for number, text, _ in reversed(entries)}
    assert sorted(best) == list(range(7))
    assert best[3] == "12 ||| &#124; 13"
    assert len(entries) > 12
    for number, text, score in entries:
        target = write("target", "".join(f"{(best | {number: text})[index]}\n" for index in range(7)))
        scores = lines(cli("score", *flags, f"--source={source}", f"--target={target}").out)
        assert float(scores[number]) == pytest.approx(score, abs=1e-3)


def test_a_pipe_is_answered_before_it_ends(model):
    process = start(["translate", *model], stdin=subprocess.PIPE)
    print("We are here.\n", file=process.stdin, flush=True)
    assert process.stdout.readline().strip()
    assert process.stdout.readline() == "\n"
    assert finish(process)[0] == ""


def test_a_fault_late_in_the_input_leaves_the_old_output(cli, model, write):
    source, output = write("in", b"12\n" * 30_000 + b"\xff\n"), write("out", "old\n")
    cli("translate", *model, f"--input={source}", f"--output={output}", fails_with="line 30,001")
    assert output.read_text() == "old\n"


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--input=nowhere", "Cannot read nowhere"),
        ("--output=nowhere/out", "does not exist"),
        ("--output={source}", "replace the input"),
        ("--doc_ids={ids}", "has 7 lines but"),
        ("--beam=2", "--beam_size"),
        ("--beam_size=0", "beam_size is 0"),
        ("--nbest=0", "nbest is 0"),
        ("--context_sentences=3", "at most 2"),
        ("--target_lang=fr", "translates en to de"),
        ("--model=./nowhere", "not a saved system"),
    ],
)
def test_a_mistake_gets_a_line_or_two(cli, model, write, flag, message):
    source, ids = write("in", TEXT), write("ids", "1\n")
    output = cli("translate", *model, f"--input={source}", flag.format(source=source, ids=ids), fails_with=message)
    assert output.err.count("\n") <= 2


@pytest.mark.parametrize(
    ("command", "own", "foreign"), [([], "--workdir", "--nbest"), (["evaluate"], "--hyp", "--model")]
)
def test_help_lists_the_commands_own_flags_without_loading_jax(command, own, foreign):
    program = [sys.executable, "-X", "importtime", "-m", "jaxdocmt.main", *command, "--help"]
    done = subprocess.run(program, cwd=ROOT, capture_output=True, text=True, check=True)
    assert own in done.stdout
    assert foreign not in done.stdout
    assert not {"jax", "numpy"} & set(done.stderr.split())


def test_output_to_dev_stdout_keeps_what_the_shell_appends_to(saved, write):
    log, source = write("log", "Earlier.\n"), write("source", "12\n")
    with open(log, "a") as file:
        finish(start(["translate", f"--model={saved}", f"--input={source}", "--output=/dev/stdout"], stdout=file))
    assert log.read_text() == "Earlier.\n12\n"
