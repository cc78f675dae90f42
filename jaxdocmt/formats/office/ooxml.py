"""What Word's and PowerPoint's packages have in common: how parts are found, charts, diagrams and the title."""

import posixpath
from collections.abc import Iterator

from jaxdocmt.formats.blocks import Block
from jaxdocmt.formats.office.drawings import drawing_blocks
from jaxdocmt.formats.office.names import kind
from jaxdocmt.formats.office.paragraphs import text_block
from jaxdocmt.formats.packages import Package, linked_name
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.xml_files import Element
from jaxdocmt.text.languages import regional_code


class OfficePackage(Package):
    def __init__(self, source: Source, description: str, root: str) -> None:
        """`root` is the kind of element that the main part must have."""
        super().__init__(source, description)
        self._by_lower_case = {name.lower(): name for name in self.names}
        self.main = next((name for _, role, name in self.links("") if role == "officeDocument"), "")
        if not self.main or kind(self.tree(self.main)) != root:
            self.damaged("its main part is missing, or of another kind")
        self._roles, waiting = {self.main: "officeDocument"}, ["", self.main]
        for origin in waiting:
            for _, role, name in self.links(origin):
                waiting += [name] * (name not in self._roles)
                self._roles.setdefault(name, role)

    def links(self, origin: str) -> Iterator[tuple[str, str, str]]:
        """Yields the id, the role and the name of each part of this package to which a part refers."""
        folder, file = posixpath.split(origin)
        listing = self._by_lower_case.get(posixpath.join(folder, "_rels", f"{file}.rels").lower())
        for link in self.tree(listing).iterfind("{*}Relationship") if listing else ():
            name = self._by_lower_case.get(linked_name(origin, link.get("Target", "")).lower())
            if name and link.get("TargetMode") != "External":
                yield link.get("Id", ""), link.get("Type", "").rpartition("/")[2], name

    def parts(self, *roles: str) -> list[Element]:
        """Returns the roots of the parts that have these roles, in the order of the roles."""
        return [self.tree(name) for role in roles for name, own in self._roles.items() if own == role]

    def shared_blocks(self) -> Iterator[Block]:
        for root in self.parts("chart", "chartUserShapes", "diagramData", "diagramDrawing"):
            for element in root.iter():  # A diagram is stored as data, and again as it is drawn.
                yield from drawing_blocks(element, repeats=True)
        for root in self.parts("core-properties"):
            yield from (text_block(x) for x in root if kind(x) in ("dc:title", "dc:subject", "dc:description"))

    def name_language(self, language: str) -> None:
        """Names the language in the file's properties, and in all DrawingML."""
        for root in self.parts("core-properties"):
            for element in root.iterfind("{*}language"):
                element.text = regional_code(language)
        for root, _ in self._trees.values():
            for element in root.iter("{*}rPr", "{*}endParaRPr", "{*}defRPr"):
                if kind(element).startswith("a:") and (element.get("lang") or kind(element) == "a:rPr"):
                    element.set("lang", regional_code(language))
                    element.attrib.pop("err", None)  # A spelling mistake in the old language.
