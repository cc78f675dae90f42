"""The figures that the two papers publish, by the name of each system's config."""

from collections.abc import Collection
from typing import NamedTuple


class Published(NamedTuple):
    source: str
    titles: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]

    def row(self, system: str) -> tuple[float, ...] | None:
        return self.rows.get(system.rpartition("-")[2])  # After any --name.


_DOCUMENT_PAPER = "A Comparison of Approaches to Document-level Machine Translation"
_ROBUSTNESS_PAPER = "Domain Robustness in Neural Machine Translation"

SUBTITLES = Published(
    f"Table 2 of {_DOCUMENT_PAPER}, on English-Russian subtitles",
    ("BLEU", "consistency"),
    {
        "sent": (34.1, 44.5),
        "sent_bt": (35.2, 43.1),
        "noisy_channel_sent": (35.5, 44.3),
        "doc2sent": (33.0, 55.4),
        "window2window": (33.2, 65.3),
        "doc2doc": (32.7, 77.3),
        "doc_repair": (34.6, 85.8),
        "noisy_channel_doc": (36.0, 58.2),
        "noisy_channel_doc_doc2sent": (35.2, 66.9),
        "doc_bt": (34.8, 87.1),
        "doc_bt_doc2doc": (35.0, 87.0),
    },
)
NEWS = Published(
    f"Table 4 of {_DOCUMENT_PAPER}, on English-German news",
    ("newstest2018 BLEU", "ContraPro"),
    {
        "sent": (41.1, 50),
        "sent_bt": (43.8, 52),
        "noisy_channel_sent": (43.0, 52),
        "doc2doc": (41.5, 81),
        "doc_repair": (38.9, 80),
        "noisy_channel_doc": (43.1, 62),
        "doc_bt": (41.4, 81),
        "doc_bt_doc2doc": (45.8, 81),
    },
)
_TABLE_6 = {
    "smt": (58.4, 11.8, 45.2, 15.5),
    "sent": (61.5, 11.7, 52.5, 18.9),
    "subword_regularization": (61.4, 11.2, 53.7, 20.1),
    "distillation": (61.1, 13.1, 52.5, 19.3),
    "multilingual": (61.4, 11.7, 52.8, 19.6),
    "reconstruction": (61.5, 12.5, 53.4, 21.2),
    "multilingual_sr": (60.3, 12.8, 52.4, 20.1),
    "reconstruction_sr": (60.3, 13.2, 52.4, 20.3),
    "multilingual_nc": (62.7, 11.8, 53.1, 21.4),
    "reconstruction_nc": (62.8, 13.0, 53.3, 21.6),
    "multilingual_sr_nc": (60.7, 12.3, 53.1, 21.4),
    "reconstruction_sr_nc": (60.8, 13.1, 52.4, 20.7),
}
MEDICINE, LAW = (
    Published(
        f"Table 6 of {_ROBUSTNESS_PAPER}, on {corpus}",
        ("in-domain BLEU", "out-of-domain BLEU"),
        {name: row[first : first + 2] for name, row in _TABLE_6.items()},
    )
    for corpus, first in (("German-English medical text", 0), ("German-Romansh laws", 2))
)


def nearest(systems: Collection[str], target_lang: str, by_domain: bool) -> Published | None:
    """Returns the paper's table that has most of these systems and, of several, the one nearest their data."""
    of_documents = [NEWS, SUBTITLES] if target_lang == "de" else [SUBTITLES]
    of_domains = [LAW if target_lang == "rm" else MEDICINE]
    tables = of_domains + of_documents if by_domain else of_documents + of_domains
    best = max(tables, key=lambda table: sum(map(bool, map(table.row, systems))))
    return best if any(map(best.row, systems)) else None
