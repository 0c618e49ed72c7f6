"""Builds and takes apart small Perfetto and FXT traces.

Field numbers are written out here, apart from Weft's own constants.
"""

import io
import struct

Value = int | float | str | bytes


def varint(number: int) -> bytes:
    number %= 1 << 64
    out = b""
    while number >= 0x80:
        out += bytes([number & 0x7F | 0x80])
        number >>= 7
    return out + bytes([number])


def field(number: int, value: Value) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def message(**fields: Value | list[Value]) -> bytes:
    """message(f1=5, f2=["a", "b"]) has field 1 once and field 2 twice."""
    return b"".join(
        field(int(name[1:]), value)
        for name, values in fields.items()
        for value in (values if isinstance(values, list) else [values])
    )


def packed(*numbers: int) -> bytes:
    return b"".join(map(varint, numbers))


def flow_id(number: int, identity: int) -> bytes:
    return varint(number << 3 | 1) + struct.pack("<Q", identity)


def packet(sequence: int = 1, **fields: Value | list[Value]) -> bytes:
    return field(1, message(f10=sequence, **fields))


def thread_track(uuid: int, pid: int, tid: int, name: str) -> bytes:
    return packet(f60=message(f1=uuid, f4=message(f1=pid, f2=tid, f5=name)))


def track_event(ts: int, kind: int, uuid: int, extra: bytes = b"", **fields: Value | list[Value]) -> bytes:
    return packet(f8=ts, f11=message(f9=kind, f11=uuid, **fields) + extra)


def snapshot(sequence: int, *clocks: bytes, **fields: Value) -> bytes:
    return packet(sequence, f6=message(f1=list(clocks)) + message(**fields))


def words(*values: int) -> bytes:
    return b"".join(struct.pack("<Q", value % (1 << 64)) for value in values)


def padded(text: str | bytes) -> bytes:
    data = text.encode() if isinstance(text, str) else text
    return data + b"\0" * (-len(data) % 8)


def inline(text: str) -> int:
    return 0x8000 | len(text.encode()) if text else 0


def record(kind: int, bits: int, body: bytes = b"") -> bytes:
    """A record or an argument; `bits` is its header from bit 16 on."""
    return words(kind | (1 + len(body) // 8) << 4 | bits << 16) + body


FXT_MAGIC = words(0x0016547846040010)


def fxt_arg(kind: int, name: str, narrow: int = 0, body: bytes = b"") -> bytes:
    return record(kind, inline(name) | narrow % (1 << 32) << 16, padded(name) + body)


def fxt_event(
    kind: int, ticks: int, name: str, *args: bytes, last: int | None = None, thread: tuple[int, int] = (1, 2)
) -> bytes:
    """An event whose thread and strings are inline, in the category "cat"."""
    body = words(ticks, *thread) + padded("cat") + padded(name) + b"".join(args)
    bits = kind | len(args) << 4 | inline("cat") << 16 | inline(name) << 32
    return record(4, bits, body + (b"" if last is None else words(last)))


def fields_of(data: bytes, *path: int) -> list[int | bytes]:
    """The values at the end of a path of field numbers, through nested messages."""
    stream, found = io.BytesIO(data), list[int | bytes]()

    def take_varint(shift: int = 0) -> int:
        byte = stream.read(1)[0]
        return (byte & 0x7F) << shift | (take_varint(shift + 7) if byte & 0x80 else 0)

    while stream.tell() < len(data):
        number, wire_type = divmod(take_varint(), 8)
        value: int | bytes = stream.read(8 if wire_type == 1 else take_varint()) if wire_type else take_varint()
        if number == path[0]:
            found += fields_of(value, *path[1:]) if path[1:] and isinstance(value, bytes) else [value]
    return found


def fxt_records(data: bytes) -> list[tuple[int, ...]]:
    """The words of each record."""
    rest, records = struct.unpack(f"<{len(data) // 8}Q", data), []
    while rest:
        size = rest[0] >> 4 & 0xFFF
        records.append(rest[:size])
        rest = rest[size:]
    return records
