"""A request's parameters, whether they come as JSON, as a form or in the query."""

import json
from typing import Any, Self

from starlette.datastructures import UploadFile
from starlette.requests import Request

from jaxdocmt.errors import UserError, require


class Parameters:
    def __init__(self, values: dict[str, list[Any]], lists: frozenset[str] = frozenset()) -> None:
        self._values, self.lists = values, lists  # The latter came as JSON lists.

    @classmethod
    async def of(cls, request: Request) -> Self:
        values = {name: [*request.query_params.getlist(name)] for name in request.query_params}
        if "json" not in request.headers.get("content-type", "").partition(";")[0].lower():
            form = await request.form(max_files=1, max_fields=10_000, max_part_size=2**24)
            request.state.form = form  # For its file to be closed.
            return cls(values | {name: [*form.getlist(name)] for name in form})
        try:
            fields = json.loads(await request.body() or b"{}")
            json.dumps(fields, ensure_ascii=False).encode()  # JSON can spell half a character.
        except (ValueError, RecursionError):
            raise UserError("The body is not valid JSON in UTF-8.") from None
        return cls.of_fields(fields, values)

    @classmethod
    def of_fields(cls, fields: Any, others: dict[str, list[Any]] | None = None) -> Self:
        require(isinstance(fields, dict), "Give a JSON object.")
        given = {name: x if isinstance(x, list) else [x] for name, x in fields.items() if x is not None}
        return cls((others or {}) | given, frozenset(name for name, x in fields.items() if isinstance(x, list)))

    def __contains__(self, name: str) -> bool:
        return any(value != "" for value in self._values.get(name, ()))

    def texts(self, name: str) -> list[str]:
        values = self._values.get(name, [])
        require(all(isinstance(x, str) for x in values), f"Value for '{name}' must be text.")
        return values

    def text(self, name: str, default: str | None = None) -> str:
        """Returns one value, which is required unless it has a default. A number or a truth value counts as text."""
        values = [str(int(x)) if isinstance(x, int) else x for x in self._values.get(name, []) if x != ""]
        require(values or default is not None, f"Parameter '{name}' is missing.")
        require(len(values) <= 1 and all(isinstance(x, str) for x in values), f"Value for '{name}' must be one text.")
        return str(values[0] if values else default)

    def choice(self, name: str, *choices: str) -> str:
        """The first choice is the default."""
        value = self.text(name, choices[0]).lower()
        require(value in choices, f"Value for '{name}' not supported. Give one of: {', '.join(filter(None, choices))}.")
        return value

    def names(self, name: str) -> frozenset[str]:
        """Returns a list that may also come joined by commas."""
        return frozenset(x.strip().lower() for value in self.texts(name) for x in value.split(",") if x.strip())

    def objects(self, name: str) -> list["Parameters"]:
        return [Parameters.of_fields(fields) for fields in self._values.get(name, [])]

    def file(self, name: str) -> UploadFile:
        found = next((x for x in self._values.get(name, []) if isinstance(x, UploadFile)), None)
        if found is None:
            raise UserError(f"Parameter '{name}' is missing, or is not a file.")
        return found
