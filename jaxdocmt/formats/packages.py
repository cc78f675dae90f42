"""A ZIP archive of parts, as office files and e-books are. It is edited in memory, so no name in it is ever a path."""

import contextlib
import copy
import io
import posixpath
import urllib.parse
import zipfile
import zlib
from collections.abc import Iterator
from typing import NoReturn

from lxml import etree

from jaxdocmt.errors import UserError
from jaxdocmt.files.lines import name_of, read_whole
from jaxdocmt.formats.parts import Source
from jaxdocmt.formats.xml_files import Element

MAX_PARTS, MAX_BYTES, MAX_TEXT_PART_BYTES = 10_000, 1_000_000_000, 50_000_000  # Once it is unpacked.
OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # How a binary Office file begins, and an encrypted newer one.
LOCKED = "is encrypted. Open it with its password, and save a copy without one"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


class Package:
    def __init__(self, source: Source, kind: str) -> None:
        """`kind` is for messages, as in "a Word document"."""
        self.source, self._kind = source, kind
        self._new, self._trees = dict[str, bytes](), dict[str, tuple[Element, bytes]]()
        whole = b"".join(read_whole(source.path, MAX_BYTES))
        if whole.startswith(OLD_OFFICE):
            self.refuse("is encrypted, or in an older binary format. Save a copy in today's format, without a password")
        with self._reported():
            self._zip = zipfile.ZipFile(io.BytesIO(whole))
        members = self._zip.infolist()
        self.names = dict.fromkeys(member.filename for member in members)
        if len(members) > MAX_PARTS:
            self.refuse(f"has more than {MAX_PARTS:,} parts, which is the limit. Split it into smaller files")
        if sum(member.file_size for member in members) > MAX_BYTES:
            self.refuse(f"unpacks to more than {MAX_BYTES / 1e9:g} GB, which is the limit. Take its videos out")
        if any(member.flag_bits & 1 for member in members):
            self.refuse(LOCKED)
        if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            self.damaged("it is compressed in a way that the format does not allow")
        if len(self.names) < len(members):
            self.damaged("two of its parts have the same name")
        with self._reported():
            if name := self._zip.testzip():
                self.damaged(f"its part {name!r} fails its checksum")

    def read(self, name: str) -> bytes:
        """Returns a part that holds text."""
        if name not in self.names:
            self.damaged(f"it lacks its part {name!r}")
        if self._zip.getinfo(name).file_size > MAX_TEXT_PART_BYTES:
            self.refuse(
                f"has a part of over {MAX_TEXT_PART_BYTES / 1e6:g} MB of text, the limit. Split it into smaller files"
            )
        return self._zip.read(name)

    def tree(self, name: str) -> Element:
        """Returns a part's root element. What is changed in it is saved."""
        if name not in self._trees:
            parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, strip_cdata=False)
            try:
                root = etree.fromstring(self.read(name), parser)
            except etree.XMLSyntaxError as error:
                self.damaged(f"its part {name!r} is not XML that can be read: {error.msg}")
            if next(root.iter(etree.Entity), None) is not None:
                self.damaged(f"its part {name!r} uses an entity of its own, which is not read")
            self._trees[name] = root, _serialised(root)
        return self._trees[name][0]

    def replace(self, name: str, content: bytes) -> None:
        self._new[name] = content

    def save(self) -> bytes:
        """Returns the archive with its parts in their order. Those that have not changed keep their bytes."""
        edited = {
            name: new for name, (root, old) in self._trees.items() if (new := _serialised(root)) != old
        } | self._new
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for member in self._zip.infolist():
                own, name = copy.copy(member), member.filename
                own.extra = b""  # It may state the old size.
                archive.writestr(own, edited[name] if name in edited else self._zip.read(member))
        return buffer.getvalue()

    def refuse(self, problem: str) -> NoReturn:
        raise UserError(f"{name_of(self.source.path)} {problem}.")

    def damaged(self, cause: str) -> NoReturn:
        self.refuse(f"is damaged, or is not {self._kind}: {cause}.\nOpen it in its program, and save it again")

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE:
            self.damaged("it is no whole ZIP archive")


def linked_name(origin: str, address: str) -> str:
    """Returns the name of the part to which another refers."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(origin), urllib.parse.unquote(address))).lstrip("/")


def _serialised(root: Element) -> bytes:
    tree = root.getroottree()
    return bytes(
        etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=tree.docinfo.standalone or None)
    )
