"""A small, strict Parquet reader, written from the format's specification, to test the writer without
other tools. It checks every size, offset, checksum and statistic that it passes."""

import ctypes
import struct
import zlib
from pathlib import Path
from typing import Any

Struct = dict[int, Any]
INT64, DOUBLE, BYTE_ARRAY = 2, 5, 6
PLAIN, RLE, DELTA_BINARY_PACKED, RLE_DICTIONARY = 0, 3, 5, 8
DICTIONARY_PAGE, ZSTD = 2, 6
zstd = ctypes.CDLL("libzstd.so.1")


class Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def take(self, count: int) -> bytes:
        self.at += count
        assert self.at <= len(self.data)
        return self.data[self.at - count : self.at]

    def fixed(self, count: int) -> int:
        return int.from_bytes(self.take(count), "little")

    def varint(self) -> int:
        byte = self.fixed(1)
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def zigzag(self) -> int:
        value = self.varint()
        return (value >> 1) ^ -(value & 1)

    def thrift_value(self, kind: int) -> Any:
        if kind == 8:
            return self.take(self.varint())
        if kind == 9:
            count, element = divmod(self.fixed(1), 16)
            return [self.thrift_value(element) for _ in range(count if count < 15 else self.varint())]
        assert kind in (5, 6, 12)
        return self.thrift_struct() if kind == 12 else self.zigzag()

    def thrift_struct(self) -> Struct:
        fields: Struct = {}
        while byte := self.fixed(1):
            field = max(fields, default=0) + byte // 16
            fields[field] = self.thrift_value(byte % 16)
        return fields

    def bit_packed(self, count: int, width: int) -> list[int]:
        groups = [self.fixed(width) for _ in range(count // 8)]
        return [group >> (i * width) & ((1 << width) - 1) for group in groups for i in range(8)]

    def hybrid(self, count: int, width: int) -> list[int]:
        values: list[int] = []
        while len(values) < count:
            length, packed = divmod(self.varint(), 2)
            values += self.bit_packed(length * 8, width) if packed else [self.fixed((width + 7) // 8)] * length
        assert len(values) < count + 8
        return values[:count]

    def deltas(self, count: int) -> list[int]:
        block, miniblocks, total = self.varint(), self.varint(), self.varint()
        assert total == count and block % 128 == 0 and block // miniblocks % 32 == 0
        values = [self.zigzag()]
        while len(values) < count:
            least = self.zigzag()
            for width in self.take(miniblocks):
                for delta in self.bit_packed(block // miniblocks, width):
                    values.append((values[-1] + least + delta + 2**63) % 2**64 - 2**63)
        return values[:count]

    def plain(self, count: int, kind: int) -> list[Any]:
        return [decode(self.take(self.fixed(4) if kind == BYTE_ARRAY else 8), kind) for _ in range(count)]


def decode(data: bytes, kind: int) -> Any:
    return data.decode() if kind == BYTE_ARRAY else struct.unpack({INT64: "<q", DOUBLE: "<d"}[kind], data)[0]


def page_body(file: Reader, header: Struct) -> Reader:
    packed = file.take(header[3])
    assert zlib.crc32(packed) == header[4] % 2**32
    body = ctypes.create_string_buffer(header[2])
    sizes = ctypes.c_size_t(header[2]), ctypes.c_size_t(len(packed))
    assert zstd.ZSTD_decompress(body, sizes[0], packed, sizes[1]) == header[2]
    return Reader(body.raw)


def data_page(body: Reader, header: Struct, kind: int, dictionary: list[Any]) -> list[Any]:
    assert header[3] == RLE
    present = Reader(body.take(body.fixed(4))).hybrid(header[1], 1)
    if header[2] == RLE_DICTIONARY:
        values = [dictionary[index] for index in body.hybrid(sum(present), body.fixed(1))]
    else:
        values = body.plain(sum(present), kind) if header[2] == PLAIN else body.deltas(sum(present))
    assert body.at == len(body.data)
    values.reverse()
    return [values.pop() if level else None for level in present]


def column_chunk(file: Reader, meta: Struct) -> list[Any]:
    kind, start, expansion = meta[1], file.at, 0
    assert start == meta.get(11, meta[9]) and meta[4] == ZSTD
    dictionary: list[Any] = []
    cells: list[Any] = []
    while len(cells) < meta[5]:
        header = file.thrift_struct()
        body = page_body(file, header)
        expansion += header[2] - header[3]
        if header[1] == DICTIONARY_PAGE:
            dictionary = body.plain(header[7][1], kind)
            assert file.at == meta[9]
        else:
            assert header[5][2] in meta[2]
            cells += data_page(body, header[5], kind, dictionary)
    assert (file.at - start, file.at - start + expansion) == (meta[7], meta[6])

    statistics, values = meta[12], [cell for cell in cells if cell is not None]
    assert statistics[3] == len(cells) - len(values)
    if 5 in statistics:
        assert (decode(statistics[6], kind), decode(statistics[5], kind)) == (min(values), max(values))
    else:
        assert not values or max(len(min(values).encode()), len(max(values).encode())) > 1024
    return cells


def footer(path: Path) -> Struct:
    data = path.read_bytes()
    assert data[:4] == data[-4:] == b"PAR1"
    reader = Reader(data, len(data) - 8 - int.from_bytes(data[-8:-4], "little"))
    metadata = reader.thrift_struct()
    assert reader.at == len(data) - 8
    return metadata


def read(path: Path, only: tuple[str, ...] = ()) -> dict[str, list[Any]]:
    """The file's columns by name: all of them, or only some."""
    file, metadata = Reader(path.read_bytes(), 4), footer(path)
    names = [element[4].decode() for element in metadata[2][1:]]
    assert metadata[2][0][5] == len(names) == len(metadata[7])
    columns: dict[str, list[Any]] = {name: [] for name in only or names}
    for group in metadata[4]:
        assert group[5] == file.at
        for name, chunk in zip(names, group[1], strict=True):
            assert chunk[3][3] == [name.encode()] and chunk[3][5] == group[3]
            if name in columns:
                columns[name] += column_chunk(file, chunk[3])
            else:
                file.take(chunk[3][7])
        assert group[5] + group[6] == file.at
    assert all(len(cells) == metadata[3] for cells in columns.values())
    return columns
