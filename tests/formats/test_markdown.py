import re
import tomllib

import lxml.html
import pytest
import yaml
from markdown_it import MarkdownIt

MARKDOWN = """\
---
slug: Kept
---
# A title #

One paragraph that is
wrapped, with *stress*, `code` and a [link](http://a.b/c_d "T").\\
After a break, 2 \\* 3 &lt;b&gt; ![alt](x.png)

> - [x] Done in a [quote]
>   and more
>
> 1. First

| Name | Name |
|---|--:|
| a \\| b | **Bold** |

```sh
echo kept
```

    kept too

[quote]: http://q.r
"""


def test_markdown_keeps_its_structure_and_all_that_is_not_prose(translate):
    def skeleton(text):
        tokens = MarkdownIt().enable("table").parse(text.split("---\n", 2)[2])
        flat = [y for x in tokens for y in (x.children or [x]) if y.type not in ("text", "softbreak")]
        return [(token.type, str(token.attrs).lower(), token.content * (token.type != "image")) for token in flat]

    output = translate("a.MD", MARKDOWN).decode()
    assert skeleton(output) == skeleton(MARKDOWN)
    assert "One paragraph that is wrapped, with stress, X and a link." in translate.read
    for text in (
        "slug: Kept",
        "# a TITLE #",
        "*STRESS*",
        "[x] dONE IN A [QUOTE][quote] AND MORE",
        "| A \\| B | **bOLD** |",
    ):
        assert text in output
    assert translate("a.md", MARKDOWN, model=str).decode() == MARKDOWN


@pytest.mark.parametrize("written", ["# *a* [b](c) `d` <e> &amp; _f_ \\", "1. a", "- a", "---", "> a | b"])
def test_what_a_model_writes_is_text_in_markdown(translate, written):
    output = translate("a.md", "Text\n\n| Cell |\n|---|\n", model=lambda _: written).decode()
    inline = [token.children for token in MarkdownIt().enable("table").parse(output) if token.children]
    assert [[(x.type, x.content) for x in own] for own in inline] == [[("text", written)]] * 2


def test_markdown_extensions_are_kept_and_emphasis_always_parses(translate):
    text = ":::tip\nOne[^1] two [[A page]].\n:::\n\n[^1]: Three.\n[^2]: Four\\![five](u)\n"
    assert translate("a.md", text, model=lambda x: x.replace("e", "E")).decode() == re.sub(r"e(?!\]\])", "E", text)
    written = {"Note: do it.": "Note：做吧。"}
    assert translate("a.md", "**Note:** do it.", model=written.get).decode() == "<strong>Note：</strong>做吧。"


def shout(text):
    return text.replace("tea", "TEA")


@pytest.mark.parametrize(
    "page",
    [
        '![Hot *tea*](pot.png \'Green tea\'){ width=30 } and [![tea](a.png)](<b c> "My \\"tea\\"")',
        "[Some][a]\n\n[a]: pot.html (Black tea)\n[//]: # (pot)",
        '!!! note "Hot tea"\n    Some tea.\n\n\n    ???+ tip inline\n        More tea.\n\n            pot\nLast tea.',
        '- A list\n\n    === "Red tea"\n\n        Some tea.\n\n        ```\n        pot\n        ```',
        ":::tip Hot tea\nSome tea.\n:::\n\n::::info[Red tea]\n::: details My tea\ntea\n:::\n::::",
        '::: {.pot title="Red tea"}\ntea\n:::\n\n/// pot | My tea\ntea\n///\n\n::: pot.lid\n    options: pot',
        "> [!NOTE]\n> Some tea.\n\n> [!pot]\n>\n> tea\n\n> [!pot]- Red tea\n> More tea",
        '<details class="pot">\n<summary>Hot <b>tea</b></summary>\n\nSome tea.\n\n</details>',
        '> <p title="tea">\n>   <img src="pot" alt="Red tea">\n> </p>\n> <!-- pot -->\n> <td>tea <code>pot</code></td>',
        '<a href="pot">\ntea\n</a>',
        '<div>tea<script>pot("<p>")</script><pre>\npot\n\npot</pre>\n\ntea</div>',
        '<div translate="no"><div>pot</div>\n\npot\n\n</div>\n\ntea <img alt="tea">',
        '<div class="pot" markdown>\n**tea**\n</div>\n\n<Pot label="tea">\n*tea*\n</Pot>',
        "## Hot tea {#pot}\n\ntea\n:   Red tea\n:   More tea\n{: .pot }\n\n*[T]: Hot tea",
        'import Pot from "pot";\n\n{% highlight c %}\npot\n\npot\n{% endhighlight %}\n\ntea {{< pot a_b >}}',
        "$$\npot\n\npot\n$$\n\ntea $pot$ and \\(pot^2\\)\n\n\\[\npot\n\\]\n\n$$ for tea\n\ntea",
        "".join(f"{'  ' * level}- tea\n" for level in range(200)) + "\n" + "> " * 200 + "tea",
        "---\ntitle: Hot tea # pot\nslug: pot\ntags: [pot]\nseo:\n  description: >-\n    Red tea\npot: title\n---\ntea",
        "---\ntitle: Part 1: tea\nslug: pot\n---",
        '+++\ntitle = "Hot tea"\nslug = "pot"\n+++',
        "---\n\nSome tea\n\n---",
    ],
    ids=lambda page: page[:20],
)
def test_all_that_a_reader_sees_is_translated_and_nothing_else(translate, page):
    output = translate("a.md", page, model=lambda text: shout(text).replace("pot", "POT"))
    assert output.decode() == shout(page)


@pytest.mark.parametrize(
    "page",
    [
        "tea &amp; 5&nbsp;g &copy; &#8212; &lt;cup&gt; \\*no\\* 1\\.",
        "<p>tea &amp; 5&nbsp;g &copy;</p>",
        "2 * 3 tea [sic] at C:\\Pot, a < b, snake_case_ and $x",
        "## 1. tea\n\n| a |\n|---|\n| - tea |",
    ],
)
def test_entities_and_escapes_stay_as_written_and_none_is_added(translate, page):
    assert translate("a.md", page, model=shout).decode() == shout(page)


@pytest.mark.parametrize("written", ['Er: "ja", #1', "it's [so", "true", "a <b & c\\"])
def test_what_a_model_writes_is_text_in_front_matter_titles_and_html(translate, written):
    def translated(page):
        return translate("a.md", page, model=lambda text: written if text == "Tea" else text).decode()

    head = translated("---\ntitle: Tea\nsummary: 'Tea'\nhero: {alt: Tea}\nlead: |-\n  Tea\n---").strip("-")
    assert yaml.safe_load(head) == {"title": written, "summary": written, "hero": {"alt": written}, "lead": written}
    assert tomllib.loads(translated("+++\ntitle = 'Tea'\n+++").strip("+")) == {"title": written}
    page = lxml.html.fromstring(MarkdownIt().render(translated('![Tea](a "Tea")\n\n<h2 title="Tea">Tea</h2>')))
    assert page.xpath("//@alt | //@title | //h2/text()") == [written] * 4


def test_a_description_that_names_its_image_still_finds_it(translate):
    assert translate("a.md", "![tea]\n\n[tea]: a.png", model=shout) == b"![TEA][tea]\n\n[tea]: a.png"


def test_a_heading_that_is_linked_keeps_its_old_id(translate):
    links = "[1](#caf%C3%A9--tea) [2](#cafe-tea) [3](#tea-1) [4](#tea_1) [5](#same) [6](#green-tea)\n\n"
    page = links + "# {}Café & `tea`!\n\n## tea\n\n{}tea\n---\n\n## Same\n\n<h2>{}Green tea</h2>\n"
    anchors = (
        "".join(f'<a id="{x}"></a>' for x in own)
        for own in (["cafe-tea", "café--tea"], ["tea-1", "tea_1"], ["green-tea"])
    )
    expected = page.format(*anchors).replace("Café", "Bar").replace(" tea", " Tee").replace(">tea\n", ">Tee\n")
    output = translate("a.md", page.format("", "", ""), model=lambda x: x.replace("Café", "Bar").replace("tea", "Tee"))
    assert output.decode() == expected


def test_links_between_a_folders_pages_reach_their_headings(translate, write, tmp_path):
    write("in/a.md", "[Go](guide/b.md#one)\n\n[ref]: /guide/b/#two\n")
    write("in/guide/b.md", "# One\n# Two\n# Six\n")
    translate(tmp_path / "in", None, model=lambda _: "Wort")
    assert (tmp_path / "output/guide/b.md").read_text() == '# <a id="one"></a>Wort\n# <a id="two"></a>Wort\n# Wort\n'


def test_nesting_past_the_limit_is_refused(translate):
    translate("a.md", "Tea\n\n" + "- " * 300 + "tea", fails_with="Line 3 of")
