"""Reads a prepared TensorFlow Datasets translation dataset, ours or another's, without TensorFlow."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordReader
from google.protobuf import json_format, message
from tensorflow_datasets.proto import tf_example_pb2

from jaxdocmt.data.public.builder import ID, stay_offline
from jaxdocmt.data.public.sources import Document, Splits
from jaxdocmt.errors import UserError, require

_INFO = "dataset_info.json"
_LENGTH_BYTES, _CRC_BYTES = 8, 4  # A TFRecord is its length and its content, each followed by a CRC.
_RECORDS_AT_ONCE = 256
_PLAIN_NAME = re.compile(r"\w[\w.+-]*")


class StoredDataset:
    def __init__(self, folder: Path) -> None:
        """Takes the folder of one version, or a folder above that holds only one."""
        self.folder = _version_in(folder)
        stay_offline()
        try:
            self._info = tfds.builder_from_directory(self.folder).info
        except (ValueError, KeyError, ImportError, json_format.Error) as error:
            cause = str(error).strip().partition("\n")[0]
            raise UserError(f"Cannot read the dataset in {self.folder} ({cause}).\nPrepare it again.") from None
        self._format = self._info.file_format.value if self._info.file_format else "tfrecord"
        require(
            self._format in ("tfrecord", "array_record"),
            f"{self.folder} is in {self._format} files. Prepare it again as tfrecord or array_record.",
        )
        found = next(_translations(self._info.features), None)
        if not found:
            raise UserError(
                f"{self.folder} has no Translation or TranslationVariableLanguages feature. Name a translation dataset."
            )
        self._prefix, feature, self._has_documents = found
        self._is_variable = isinstance(feature, tfds.features.TranslationVariableLanguages)
        self.name: str = "-".join(filter(None, [self._info.name, self._info.config_name]))
        self.licence: str = self._info.redistribution_info.license or "none stated"
        self.languages: Sequence[str] = feature.languages or self._languages_met()
        for name in (self.name, *self.languages, *self._info.splits):
            require(_PLAIN_NAME.fullmatch(name), f"{self.folder} has {name!r}, which cannot name a file. Rename it.")

    def splits(self) -> Splits:
        renamed = {} if "dev" in self._info.splits else {"validation": "dev"}
        return {renamed.get(split, split): self._documents(split) for split in self._info.splits}

    def _documents(self, split: str) -> Iterator[Document]:
        for number, example in enumerate(self._examples(split), start=1):
            if self._is_variable:
                pairs = zip(*(self._texts(example, key) for key in ("language", "translation")), strict=True)
                first = dict(reversed([*pairs]))
                sides = [[first.get(language, "")] for language in self.languages]
            else:
                sides = [self._texts(example, language) for language in self.languages]
            if self._has_documents and ID in example:
                yield Document(example[ID].bytes_list.value[0].decode(errors="replace"), sides)
            else:
                # Two of many languages may both be blank, and without ids that would be read as a document's end.
                yield Document(str(number) if self._has_documents or len(sides) > 2 else "", sides)

    def _languages_met(self) -> list[str]:
        examples = (example for split in self._info.splits for example in self._examples(split))
        return sorted({language for example in examples for language in self._texts(example, "language")})

    def _texts(self, example: Any, key: str) -> list[str]:
        return [text.decode(errors="replace") for text in example[self._prefix + key].bytes_list.value]

    def _examples(self, split: str) -> Iterator[Any]:
        info, read = self._info.splits[split], _tfrecords if self._format == "tfrecord" else _array_records
        for name, expected in zip(info.filenames, info.shard_lengths, strict=True):
            path, count = self.folder / name, 0
            with contextlib.suppress(RuntimeError, message.DecodeError):  # The count tells.
                for record in read(path) if path.exists() else ():
                    yield tf_example_pb2.Example.FromString(record).features.feature
                    count += 1
            require(
                count == expected,
                f"{path} should have {expected:,} examples, but {count:,} can be read.\nCopy or prepare it again.",
            )


def _version_in(folder: Path) -> Path:
    require(folder.is_dir(), f"{folder} is not a folder. Give tfds: the folder of a dataset that is on this disk.")
    found = [folder] if (folder / _INFO).exists() else sorted(path.parent for path in folder.rglob(_INFO))
    require(found, f"{folder} holds no {_INFO}. Give the folder of a dataset that TFDS has prepared.")
    require(len(found) == 1, f"{folder} holds {len(found)} datasets. Give one of them, such as tfds:{found[0]}.")
    return found[0].resolve()


def _translations(feature: Any, prefix: str = "", repeated: bool = False) -> Iterator[tuple[str, Any, bool]]:
    """Yields each translation feature's key prefix, the feature, and whether an example has a sequence of it."""
    if isinstance(feature, tfds.features.Translation):
        yield prefix, feature, repeated
    elif isinstance(feature, tfds.features.TranslationVariableLanguages):
        if not repeated:
            yield prefix, feature, repeated
    elif isinstance(feature, tfds.features.FeaturesDict):
        for key, inner in feature.items():
            yield from _translations(inner, f"{prefix}{key}/", repeated)
    elif isinstance(feature, tfds.features.Sequence) and not repeated:
        yield from _translations(feature.feature, prefix, repeated=True)


def _tfrecords(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    with open(path, "rb") as file:
        while header := file.read(_LENGTH_BYTES + _CRC_BYTES):
            length = int.from_bytes(header[:_LENGTH_BYTES], "little")
            if file.tell() + length + _CRC_BYTES > size:
                return
            yield file.read(length + _CRC_BYTES)[:length]


def _array_records(path: Path) -> Iterator[bytes]:
    reader = ArrayRecordReader(str(path))
    with contextlib.closing(reader):
        total = reader.num_records()
        for start in range(0, total, _RECORDS_AT_ONCE):
            yield from reader.read(start, min(start + _RECORDS_AT_ONCE, total))
