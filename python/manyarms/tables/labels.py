"""Cells as labels, and the arms that they name."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from manyarms.tables.arrays import Array, Mask, as_text, is_text, is_time, joined, matching

FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}

_WHOLE = re.compile(r"(-?\d+)\.0+")
#: What `label` may change in text that is in normal form.
_UNTIDY = r"[^\P{Z} ]|[\p{Cc}！-～]|^ | $|  |\.0"


class Labels(NamedTuple):
    """A column as its distinct labels, in order of first appearance, and each row's place there."""

    codes: NDArray[Any]  # -1 where a row has no label
    names: Array  # None where each row is an arm of its own

    def matching(self, pattern: str) -> Mask:
        """Whether the pattern occurs in each row's label."""
        return np.append(matching(self.names, pattern), False).take(self.codes)


def label(cell: object) -> str:
    """A cell as text, the same whether a program stored 14, 14.0 or " 14". Empty if missing."""
    text = cell if type(cell) is str else as_text(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(FULL_WIDTH)
    text = " ".join(text.split())
    return whole[1] if "." in text and (whole := _WHOLE.fullmatch(text)) else text


def fold(name: object) -> str:
    """A column's name without its case, spaces or underscores."""
    return re.sub(r"[\s_\ufeff]", "", label(unicodedata.normalize("NFKC", str(name))).casefold())


def read_labels(column: Array) -> Labels:
    if _surely_distinct(column):
        values, codes = column.combine_chunks(), np.arange(len(column), dtype=np.int32)
    else:
        coded = column.dictionary_encode("encode").combine_chunks()
        values, codes = coded.dictionary, coded.indices.to_numpy()
    names = _each_label(values)
    if names is values and pc.index(names, "").as_py() < 0:
        return Labels(codes, names)
    merged = pa.concat_arrays([pa.array([""]), names]).dictionary_encode()  # 14 and 14.0 are one.
    return Labels((merged.indices.to_numpy()[1:] - 1)[codes], merged.dictionary[1:])


def combined(columns: list[Labels]) -> Labels:
    """The labels that several columns make together. Some parts may be empty, but not all."""
    if len(columns) == 1:
        return columns[0]
    keys = np.zeros(len(columns[0].codes) + 1, np.int64)  # The first key stands for no label.
    for codes, _ in columns:
        keys[1:] = keys[1:] * (int(codes.max()) + 2) + codes + 1
        keys = pa.array(keys).dictionary_encode().indices.to_numpy().astype(np.int64)
    examples = np.empty(keys.max() + 1, np.intp)  # a row of each arm
    examples[keys] = np.arange(-1, len(keys) - 1)
    places = [(names, codes[examples[1:]]) for codes, names in columns]
    parts = [pc.take(names, pa.array(own, mask=own < 0)).fill_null("") for names, own in places]
    return Labels(keys[1:] - 1, pc.binary_join_element_wise(*parts, ", "))


def _surely_distinct(column: Array) -> bool:
    """Whether the texts differ in their last eight bytes. Sorting these is faster than hashing."""
    if not is_text(column) or len(column[:10_000].unique()) < 10_000:
        return False
    text, sizes = (
        b"".join([bytes(8), *map(joined, column.chunks)]),
        np.array(pc.binary_length(column)),
    )
    ending_at = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    tails = ending_at[sizes.cumsum()] >> (8 * (8 - sizes).clip(0)).astype(np.uint8)
    tails.sort()
    return bool((tails[1:] != tails[:-1]).all())


def _each_label(values: Array) -> Array:
    """`label` of each value, without a call for those that are tidy already."""
    if is_text(values):
        normal = unicodedata.is_normalized("NFC", joined(values).decode())
        untidy = pc.match_substring_regex(values, _UNTIDY if normal else _UNTIDY + "|[^ -~]")
        tidied = pa.array(map(label, values.filter(untidy).to_pylist()), pa.string())
        return pc.replace_with_mask(values, untidy, tidied) if len(tidied) else values
    if pa.types.is_integer(values.type):
        return values.cast(pa.string()).fill_null("")
    if values.type == pa.float32() or (is_time(values) and not getattr(values.type, "tz", None)):
        # Python's objects would lose nanoseconds, and show a float32's 0.1 as 0.10000000149.
        array = values.to_numpy(zero_copy_only=False)
        values = pa.array(np.where(np.isnan(array), "", array.astype(str)))
    return pa.array(map(label, values.to_pylist()), pa.string())
