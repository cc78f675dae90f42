"""Matches the language code that a user gives to those that a pretrained model uses."""

from collections.abc import Sequence

import langcodes

from jaxdocmt.errors import UserError


def standard_code(code: str) -> str:
    """`de` for `deu`, and `zh-Hant` for `zho_Hant`. What is no language tag stays as it is."""
    return str(langcodes.Language.get(code).prefer_macrolanguage()) if langcodes.tag_is_valid(code) else code


def same_language(one: str, other: str) -> bool:
    return standard_code(one).split("-")[0].lower() == standard_code(other).split("-")[0].lower()


def choose_language(asked: str | None, known: Sequence[str], flag: str) -> str:
    """The one of `known` that is asked for: as it is written there, or by any other code for that language."""
    if asked in known:
        return str(asked)
    matches = [code for code in known if asked and same_language(asked, code)]
    if asked and len(matches) > 1:
        matches = [code for code in matches if _script(code) == _script(asked)] or matches
    if len(matches) != 1:
        problem = f"{flag} is {asked}, which this model does not know" if asked else f"This model needs {flag}"
        problem = f"{flag} is {asked}, which could mean several of this model's languages" if matches else problem
        raise UserError(f"{problem}.\nGive one of: {', '.join(sorted(matches or known))}.")
    return matches[0]


def _script(code: str) -> str | None:
    return langcodes.Language.get(code).maximize().script if langcodes.tag_is_valid(code) else None
