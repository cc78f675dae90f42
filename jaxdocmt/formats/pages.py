"""Fills HTML templates. Every value is escaped, unless the template says otherwise."""

from pathlib import Path
from typing import Any


def render(template: Path, **values: Any) -> str:
    import jinja2  # Slow to import.

    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])  # The second has the common style.
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(template.name).render(values)
