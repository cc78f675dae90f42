"""Stores a corpus as a TensorFlow Datasets dataset, in ArrayRecord files and without TensorFlow."""

import contextlib
import io
import itertools
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordWriter
from tensorflow_datasets.core.dataset_builder import FileReaderBuilder
from tensorflow_datasets.core.utils import gcs_utils
from tensorflow_datasets.proto import tf_example_pb2

from jaxdocmt.data.public.sources import Corpus, Document, Splits
from jaxdocmt.errors import require
from jaxdocmt.progress import Progress

ID, SENTENCES = "document_id", "sentences"
SHARD_EXAMPLES = 200_000  # A shard's index is held in memory.
_WRITING = "group_size:1,uncompressed"  # TFDS reads records one by one, and they are too short to compress.
_DATASET_FILE = re.compile(r"dataset_info\.json|features\.json|LICENSE|.+\.array_record-\d+-of-\d+")


def stay_offline() -> None:
    """Stops TFDS from looking for a dataset on Google Cloud Storage whenever a builder is made."""
    gcs_utils._is_gcs_disabled = True


def build(corpus: Corpus, splits: Splits, licence: str, data_dir: Path, progress: Progress) -> Path:
    """Returns the dataset's folder. Examples keep their order."""
    description = f"From {', '.join(file.url for file in corpus.files)}"

    class Builder(FileReaderBuilder, skip_registration=True):  # type: ignore[call-arg]
        name = re.sub(r"\W", "_", corpus.name).lower()
        VERSION = tfds.core.Version("1.0.0")

        def _info(self) -> tfds.core.DatasetInfo:
            sentences = tfds.features.Sequence(tfds.features.Translation(corpus.languages))
            return tfds.core.DatasetInfo(
                builder=self,
                description=description,
                features=tfds.features.FeaturesDict({ID: tfds.features.Text(), SENTENCES: sentences}),
                license=licence,
                disable_shuffling=True,
            )

        def _download_and_prepare(self, dl_manager: Any, download_config: Any = None) -> None:
            # TFDS's own writers hold a whole split in memory when its order is to be kept.
            self.info.set_splits(tfds.core.SplitDict([*itertools.starmap(self._write, splits.items())]))

        def _write(self, split: str, documents: Iterable[Document]) -> tfds.core.SplitInfo:
            records = (_serialised(document, corpus.languages) for document in documents)
            lengths = _write_shards(records, Path(self.data_dir), f"Reading {split}", progress)
            require(lengths, f"The downloads hold no text for {corpus.name}/{split}. Delete them and try again.")
            template, size = self._get_filename_template(split), 0
            for number, final in enumerate(template.sharded_filepaths(len(lengths))):  # A name says how many there are.
                size += Path(self.data_dir, str(number)).rename(final).stat().st_size
            return tfds.core.SplitInfo(split, lengths, size, template)

    stay_offline()
    _remove_earlier(data_dir / Builder.name / str(Builder.VERSION), description)
    builder = Builder(data_dir=data_dir, file_format="array_record")
    with contextlib.redirect_stdout(io.StringIO()):  # It would print that it downloads, though that is done.
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    return Path(builder.data_dir)


def _remove_earlier(folder: Path, description: str) -> None:
    """Removes the dataset that an earlier fetch built, since the downloads may have changed. Refuses any other."""
    for unfinished in folder.parent.glob(f"incomplete.*_{folder.name}"):  # TFDS leaves one when it is killed.
        shutil.rmtree(unfinished)
    if not folder.exists():
        return
    info = folder / "dataset_info.json"
    require(
        all(_DATASET_FILE.fullmatch(path.name) for path in folder.iterdir())
        and (not any(folder.iterdir()) or (info.is_file() and description.encode() in info.read_bytes())),
        f"{folder} holds files that `fetch` did not write, and would be replaced. Move it, or give another --output.",
    )
    shutil.rmtree(folder)


def _write_shards(records: Iterator[bytes], folder: Path, label: str, progress: Progress) -> list[int]:
    """Writes the records into numbered shards, and returns the shards' lengths."""
    lengths: list[int] = []
    with progress(label, None, "example") as advance:
        for first in records:
            path, done = folder / str(len(lengths)), sum(lengths)
            shard = itertools.chain([first], itertools.islice(records, SHARD_EXAMPLES - 1))
            try:
                with contextlib.closing(ArrayRecordWriter(str(path), _WRITING)) as writer:
                    for length, record in enumerate(shard, start=1):
                        writer.write(record)
                        advance(done + length)
            except RuntimeError as error:  # As ArrayRecord reports a full disk.
                raise OSError(f"Cannot write {path}: {error}") from None
            lengths.append(length)
    return lengths


def _serialised(document: Document, languages: Sequence[str]) -> bytes:
    """Returns a document encoded as TFDS's features would encode it, but many times faster."""
    sides = document.sides
    if len({len(side) for side in sides}) > 1:  # The sentences cannot be paired, so the whole is one pair.
        sides = [[" ".join(side)] for side in sides]
    example = tf_example_pb2.Example()
    values = example.features.feature
    values[ID].bytes_list.value.append(document.id.encode())
    for language, side in zip(languages, sides, strict=True):
        values[f"{SENTENCES}/{language}"].bytes_list.value.extend([text.encode() for text in side])
    return example.SerializeToString()
