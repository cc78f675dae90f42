"""The status of an XLIFF segment: in versions 1.2 and 2, and as Trados and memoQ keep it."""

from collections.abc import Callable
from typing import NamedTuple

from jaxdocmt.formats.parts import SYSTEM
from jaxdocmt.formats.xml_files import Element, name

_SDL, _MEMOQ = "{http://sdl.com/FileTypes/SdlXliff/1.0}", "{MQXliff}"
_UNTRANSLATED = {"new", "needs-translation", "initial", "NotStarted"}
_APPROVED = {"final", "signed-off", "reviewed", "ApprovedTranslation", "ApprovedSignOff", "Proofread"}
_UNFINISHED = {
    "needs-adaptation",
    "needs-l10n",
    "RejectedTranslation",
    "RejectedSignOff",
    "Rejected",
    "PartiallyEdited",
}
_DRAFTED = {"needs-review-translation", "Draft", "MachineTranslated"}


class Status(NamedTuple):
    unit: Element  # A <trans-unit>, or a <segment> of version 2.
    definition: Element  # Trados's <sdl:seg>, or None.
    states: set[str | None]  # As the file came, by the standard and by each tool.
    locked: bool

    @property
    def untranslated(self) -> bool:
        """Whether the state says that the target is no translation yet, whatever it holds."""
        return bool(self.states & _UNTRANSLATED) and not self.approved

    @property
    def approved(self) -> bool:
        return self.unit.get("approved") == "yes" or bool(self.states & _APPROVED)

    @property
    def drafted(self) -> bool:
        """Whether the target still waits for its review."""
        return bool(self.states & _DRAFTED) and not self.approved

    @property
    def unfinished(self) -> bool:
        """Whether the target was rejected, is half done, or is that of a source which is only similar."""
        target, definition = self.unit.find("{*}target"), {} if self.definition is None else self.definition.attrib
        is_similar = target.get("state-qualifier") == "fuzzy-match" or (
            definition.get("origin") == "tm" and definition.get("percent", "100") != "100"
        )
        confirmed = self.approved or bool(self.states & {"translated", "Translated"})
        rejected = target.get("state-qualifier", "").startswith("rejected")
        return bool(self.states & _UNFINISHED) or ((is_similar or rejected) and not confirmed)

    def set_drafted(self) -> None:
        """Marks the target as new and in need of review, and removes what was said of the old one."""
        unit, target = self.unit, self.unit.find("{*}target")
        if name(unit) == "segment":
            unit.set("state", "translated")
            unit.attrib.pop("subState", None)
            return
        if self.definition is not None:
            for key in ("percent", "struct-match", "text-match"):
                self.definition.attrib.pop(key, None)
            self.definition.attrib.update({"conf": "Draft", "origin": "mt", "origin-system": SYSTEM})
        if unit.get(f"{_MEMOQ}status"):
            unit.set(f"{_MEMOQ}status", "MachineTranslated")
        if self.definition is None or target.get("state"):
            target.set("state", "needs-review-translation")
            target.attrib.pop("state-qualifier", None)
        if unit.get("approved") == "yes":
            unit.set("approved", "no")


def statuses_in(unit: Element) -> Callable[[str | None], Status]:
    """Returns a function from a segment's `mid` to its status. None stands for the whole unit."""
    holder = unit if name(unit) == "segment" else unit.find("{*}target")
    states = {None if holder is None else holder.get("state"), unit.get(f"{_MEMOQ}status")}
    definitions = {x.get("id"): x for x in unit.iterfind(f"{_SDL}seg-defs/{_SDL}seg")}
    all_locked = _is_locked(unit) or (bool(definitions) and all(map(_is_locked, definitions.values())))

    def status_of(mid: str | None) -> Status:
        own = definitions.get((mid or "").replace("_x0020_", " "))  # A segment that was split has an id like "3 a".
        if own is None:
            return Status(unit, None, states, all_locked)
        return Status(unit, own, {*states, own.get("conf")}, all_locked or _is_locked(own))

    return status_of


def _is_locked(element: Element) -> bool:
    """Whether an element is locked. Each tool has that attribute in a namespace of its own."""
    return any(key.rpartition("}")[2] == "locked" and x.lower() in ("true", "locked") for key, x in element.items())
