import pytest

from jaxdocmt import UserError
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.sentence import Translation


def test_the_form_of_address_reaches_every_row(untrained, monkeypatch):
    def translate_lines(self, blocks):
        for row in (row for block in blocks for row in block):
            yield Translation(row.guidance.formality)

    monkeypatch.setattr(DirectSystem, "translate_lines", translate_lines)
    assert untrained.translate([["Come in."], ["Sit down."]], formality="informal") == [["informal"]] * 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"formality": "polite"}, "formal or informal"),
        ({"glossary": 7}, "Give the glossary as a path"),
        ({"memory": {"a": 1}}, "Give the memory as a path"),
        ({"memory": ""}, "Give the memory as a path"),
    ],
)
def test_an_aid_of_the_wrong_kind_is_refused(untrained, keywords, message):
    with pytest.raises(UserError, match=message):
        untrained.translate([["Come in."]], **keywords)


@pytest.mark.parametrize("flag", ["glossary", "memory"])
def test_the_output_replaces_no_aid(cli, saved, write, flag):
    source, aid = write("a.txt", "Come in.\n"), write("aid.tsv", "in\therein\n")
    arguments = (f"--model={saved}", f"--input={source}", f"--{flag}={aid}", f"--output={aid}")
    cli("translate", *arguments, fails_with="would replace the input")
    assert aid.read_text() == "in\therein\n"
