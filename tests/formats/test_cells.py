import csv
import io
import random

import pytest


def table(text, delimiter):
    return [*csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)]


def test_only_the_prose_of_a_table_changes(translate):
    row = 'cup,{},"{}",4.50,TRUE,cup_2.png,=SUM(A1),\r\n'
    heading = "Product ID,name,notes,price,sold,image,sum,\r\n"
    source = heading + row.format("Blue cup", 'Tall, and ""new""')
    assert translate("a.csv", source).decode() == heading + row.format("bLUE CUP", 'tALL, AND ""NEW""')


def test_a_table_without_a_heading_keeps_its_keys(translate):
    source = 'hello\tGood day.\n\nquote\t"Yes," she said.'
    assert translate("a.tsv", source).decode() == 'hello\tgOOD DAY.\n\nquote\t"yES," SHE SAID.'


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_what_a_model_writes_stays_in_its_cell(translate, name, delimiter):
    pick, text = random.Random(0).choice, io.StringIO()
    rows = [[str(n), *(pick(["Cup", "A cup, a mug", "Tea; milk", 'A "mug"', ""]) for _ in "ab")] for n in range(30)]
    csv.writer(text, delimiter=delimiter).writerows([["id", "name", "notes"], *rows])
    output = translate(name, text.getvalue(), model=lambda _: '"Ja", so; gut').decode()
    expected = [[row[0], *('"Ja", so; gut' if cell else "" for cell in row[1:])] for row in rows]
    assert table(output, delimiter) == [["id", "name", "notes"], *expected]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "{}\n\ncode;name\ncup;{}\nmug;{}\n"),
        ("a.csv", 'sep=|\r\ncode|name\r\ncup|"{}\r\n{}"\r\nmug|{}'),
        ("a.tsv", 'code\tname\ncup\t"{}\t{}"\nmug\t{}\n'),
        ("a.tsv", "code,name\ncup,{}\nmug,{}\njug,{}\n"),
    ],
)
def test_tables_as_spreadsheets_save_them(translate, name, text):
    assert translate(name, text.format("One", "Two", "Six")).decode() == text.format("oNE", "tWO", "sIX")


def test_a_translation_is_never_a_formula(translate):
    assert translate("a.csv", "1,Sum\n", model=lambda _: "=Summe") == b"1,'=Summe\n"


def test_a_stray_quotation_mark_is_refused(translate):
    assert translate("a.csv", 'id,name\n1,"Cup\n2,Mug\n', fails_with="Line 2 of") is None


@pytest.mark.parametrize(
    ("name", "cells", "translated"),
    [
        ("size", ["S", "M", "XL", "", "One size"], ["One size"]),
        ("country", ["NO", "IT", "US"], []),
        ("stock", ["active", "sold_out", "active"], []),
        ("stock", ["ACTIVE", "ON_HOLD"], []),
        ("order status", ["open", "closed"], []),
        ("colour", ["red", "blue", "n/a"], ["red", "blue"]),
        ("label", ["NO", "Save", "Save all", "file_name"], ["NO", "Save", "Save all"]),
    ],
)
def test_a_columns_other_cells_show_whether_a_word_is_a_code(translate, name, cells, translated):
    translate("a.csv", f"id,{name}\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    assert [*map(str.lower, translate.read)] == [*map(str.lower, translated)]


def test_a_literal_alone_in_a_cell_of_markdown_is_kept(translate):
    table = "| {} | {} |\n|---|---|\n| true | **False** |\n| null | {} |\n"
    assert translate("a.md", table.format("One", "Two", "It is true")).decode() == table.format(
        "oNE", "tWO", "iT IS TRUE"
    )
