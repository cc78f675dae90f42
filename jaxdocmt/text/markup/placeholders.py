"""The spellings of placeholders, addresses, paths and other text that is not language.

Every pattern either opens with a symbol or starts only at the start of a word, and repeats are bounded or possessive,
so that a search takes linear time.
"""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"  # Scripts with no space between words.
FLAGS = regex.V1

_W = rf"[\w--[{UNSPACED}\p{{Hangul}}]]"  # Chinese text beside an address is no part of it.
_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,100}+"
_IN_URL = rf"[^\s<>()\[\]\"“”«»\u3000-\u303f\uff00-\uffff\ufdd0-\ufdef{UNSPACED}]"
# Such a script belongs to an address where it opens a part of the path or a value: .../wiki/東京.
URL = (
    rf"(?:\b[a-z][a-z0-9+]{{1,15}}://|(?:https?|ftp)://|mailto:|www\.)"
    rf"(?:{_IN_URL}|\([^\s()]{{0,200}}\)|(?<=[^/]/[^/\s]{{1,200}}/|[=#])[{UNSPACED}]++)+(?<![.,;:!?'’])"
)
_EMAIL = rf"(?<![{_W}.+\-])[{_W}.+\-]{{1,64}}+@[{_W}\-]++(?:\.[{_W}\-]++)+"

_PRINTF = r"%(?:\(\w+\)|<\w+>)?[-+0#_']?(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[zjtL])?[A-Za-z@]"
_PERCENT = "|".join(
    (
        r"%\d+\$[-+0#]?\d*(?:\.\d+)?l{0,2}[A-Za-z@]",  # %1$s
        r"%(?![sd]x%)[A-Za-z_][\w.]{1,60}+%(?![A-Za-z\d])",  # %owner%
        rf"{_PRINTF}(?:[a-z]{{1,2}})?(?![A-Za-z])",  # %.2f, %dms
        r"(?<!\d )%[sd]",  # %sClick here%s
        r"%L?\d\d?(?![\d$])",  # %1
    )
)
_VARIABLES = (
    rf"(?<![\d.,])(?:\d[\d.,]{{0,20}}+ ?)?%%|(?<!\d)(?:{_PERCENT})+",  # 100%%, %s%d
    r"\{\w+, ?(?:number|date|time|spellout|ordinal|duration)\b[^{}]{0,100}\}",  # {day, date, short}
    r"\{\{\{?[^{}]{1,200}\}\}\}?",  # {{ name }}
    r"[$%#]\{[^{}]{1,200}\}|\\\((?:[^()]|\([^()]{0,100}\)){1,200}\)",  # ${name}, \(name)
    r"\{(?:[^{}\s]{0,100}|\w+ \w+| [$\-]?[\w.\-]{1,100} |\w+:[^{}]{1,40})\}",  # {0}, { $name }, {x:.2f}
    r"<%[=\-][^<>]{1,200}?%>|<\?=[^<>]{1,200}?\?>",  # <%= name %>
    r"\[\[[^\[\]]{1,100}\]\]|\*\|\w{1,100}\|\*",  # [[page]], *|NAME|*
    rf"(?<![{_W}$])\$(?:t?\([\w.:]{{1,100}}\)|{_NAME}\$?)",  # $HOME, $(name)
    rf"(?<![^\s(\[\"'“„«‘|]):(?=\w\w){_NAME}(?!:)",  # :field
    rf"(?<!{_W})@{_W}++(?:[.\-/]{_W}++){{0,5}}@?",  # @anna
)

_PART = rf"[{_W}\-]{{1,100}}+(?:\.[{_W}\-]{{1,100}}+){{0,9}}+"
_STEP = rf"(?:\.?{_PART}|\.\.?|\*(?:\.\w{{1,9}})?)"
_PATH_STARTS = rf"(?<![{_W}./\\\-:<])"
_FOLDERS = "app|assets|bin|build|config|data|dist|docs?|etc|images?|img|lib|public|scripts|src|static|tests?|usr|var"
_SUFFIXES = (
    "7z|apk|bak|bat|bin|bmp|cfg|conf|cpp|cs|css|csv|dat|db|dll|dmg|docx?|env|epub|exe|gif|gz|html?|ico|ini|ipynb|iso|jar"
    "|java|jpe?g|jsonl?|jsx?|lock|log|md|mkv|mov|mp[34]|msi|od[pst]|pdf|php|png|pot?|pptx?|py|rb|rs|rst|rtf|sh|sql|srt"
    "|svg|tar|tex|tiff?|tmp|tmx|toml|tsv|tsx?|txt|vtt|wav|webp|xlf|xliff|xlsx?|xml|ya?ml|zip"
    "|com|org|net|edu|gov|info|io|de|fr|ch|eu|uk|ru"
)
_NO_NAME = r"\p{Lu}\p{Ll}{0,2}_\p{Ll}++(?!\w)|\p{Lu}\p{L}{1,40}_in(?:nen)?(?!\w)"  # E_xit, Leser_innen
_CODE = (
    rf"{_PATH_STARTS}(?:[A-Za-z]:|\\|\.\.?)(?:\\{_STEP}(?:(?: [{_W}()]{{1,40}}+){{1,3}}(?=\\))?)++\\?",  # C:\My Files\a
    rf"{_PATH_STARTS}(?:~|\.\.?|(?=/[A-Za-z_.]))(?:/{_STEP})++/?",  # /etc/hosts, ./run
    # A bare and/or is prose, so a relative path must show a suffix, a last slash, an underscore or a usual folder.
    rf"{_PATH_STARTS}(?=(?:{_FOLDERS})/[^\s/]{{1,100}}/|\S{{1,300}}?(?:(?<!\.)\.[a-z][a-z0-9]{{0,5}}\b|/(?![^\s.,)])|_))"
    rf"(?=\.?\p{{L}}){_STEP}(?:(?:/{_STEP})++/?|/(?![^\s.,)])|(?:\\{_STEP})++(?<=\.\w{{1,6}}))",
    rf"{_PATH_STARTS}(?:\*?\.)?(?:[{_W}\-]{{1,100}}+\.){{0,9}}(?<=\.)(?:{_SUFFIXES})(?![{_W}]|\.\w)",  # a.txt, *.py
    rf"{_PATH_STARTS}\.[a-z]{{3,20}}+(?!{_W})",  # .gitignore
    rf"(?<![{_W}.]){_NAME}(?:(?:\.|::){_NAME}){{0,9}}\(\)",  # user.save()
    rf"(?<![{_W}.])[a-z]{{2,40}}+(?:\.[a-z_]{{2,40}}+){{2,9}}",  # os.path.join
    rf"(?<![{_W}.])(?!{_NO_NAME})(?:[a-z]{{1,40}}+\.){{0,9}}"  # max_size, __init__
    rf"(?=_{{0,9}}[A-Za-z0-9]{{1,100}}+_{{1,9}}[A-Za-z0-9]|__\w{{1,100}}__){_W}++",
    rf"(?<!{_W})[a-z]{{2,40}}+(?:[A-Z][a-z]{{1,40}}+)++(?!{_W})",  # getUser
    r"(?<![^\s(\[\"'])--[a-z][\w.\-]{0,60}(?<![.\-])(?:=[^\s,;)]{1,200}(?<![.:]))?",  # --size=3
    r"\b(?:Ctrl|Alt|Shift|Cmd)(?:\+\w{1,9}){1,3}",  # Ctrl+P
    r"(?<![\w`])`[^`\n]{1,200}`(?!`)",  # `a b`
    r"\\(?![nrt](?![a-z]{2,20}\{))[A-Za-z]{2,30}+",  # \alpha
)
_HASHTAG = rf"(?<![{_W}&])#(?:\p{{L}}\w{{0,100}}+|[0-9A-Fa-f]{{6}}\b)"

# Each of these has a part in its sentence.
WORD = "|".join((URL, _EMAIL, *_VARIABLES, *_CODE, _HASHTAG))
# These have none: emoji codes, comments, the statements of a template, and the hashtags after a post.
ASIDE = "|".join(
    (
        rf"(?<!{_W}):(?:[a-z][a-z0-9_+\-]{{0,40}}|[+\-]1|100):",
        r"<!--[^<>]{0,2000}?-->|\{%[^{}]{1,200}%\}|\{#[^{}]{1,200}#\}|<%[^=\-<>][^<>]{0,200}?%>|<\?php[^<>]{1,200}?\?>",
        rf"(?<=[.!?…] ){_HASHTAG}(?= *$)|(?<!#\w{{1,100}} ){_HASHTAG}(?: {_HASHTAG}){{1,50}}+(?= *$)",
    )
)

_POSITIONAL = regex.compile(r"%[-+0#]?[\d*]*(?:\.[\d*]+)?(?:hh?|ll?|[zjtL])?[sdifuxXeEgGorcpvq@].?.?|\{(?:[:!].*)?\}")
_NUMERIC = regex.compile(r".*%%|%(?:\d+\$|\(\w+\)|<\w+>)?[^A-Za-z]*l{0,2}[diuf]|\{\w+, ?number.*|\{\w*:[^%]*[df]\}")
_NAMES_OF_COUNTS = {"n", "count", "num", "number", "total", "amount", "quantity", "qty"}
_NAME_WORD = regex.compile(r"\p{Lu}?\p{Ll}+|\p{Lu}+")


def is_positional(placeholder: str) -> bool:
    """Whether the placeholder gets its value by its place among the others, as `%s` and `{}` do."""
    return not placeholder.endswith("%") and bool(_POSITIONAL.fullmatch(placeholder))


def is_count(placeholder: str) -> bool:
    """Whether the placeholder stands for a number, going by its type or by the words of its name."""
    named = placeholder[0] in "{$%:[#" and _NAMES_OF_COUNTS & {x.lower() for x in _NAME_WORD.findall(placeholder)}
    return bool(named or _NUMERIC.fullmatch(placeholder))
