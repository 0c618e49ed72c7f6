"""Builds perf.data files, in the layouts of Linux's perf_event.h and perf.data-file-format.txt."""

import struct
import subprocess

IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, RAW, IDENTIFIER = 1, 2, 4, 16, 32, 128, 256, 1024, 65536
FIELDS = IP | TID | TIME | CALLCHAIN | CPU | PERIOD | IDENTIFIER
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
END_OF_ROUND = struct.pack("<IHH", 68, 0, 8)


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def string(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def side_record(kind, body, ts, pid, tid=None, cpu=0, misc=USER):
    return record(kind, body + struct.pack("<iiQQQ", pid, pid if tid is None else tid, ts, cpu, 1), misc)


def sample(ts, pid, chain, period=1, event=1, tid=None, cpu=0, misc=USER, counts=b"", raw=None):
    """`chain` is innermost first. Events are numbered from 1."""
    ip = next(address for address in chain if address < IN_USER)
    body = struct.pack("<QQiiQQQ", event, ip, pid, pid if tid is None else tid, ts, cpu, period) + counts
    body += struct.pack(f"<Q{len(chain)}Q", len(chain), *chain)
    if raw is not None:
        raw += bytes((4 - len(raw)) % 8)
        body += struct.pack("<I", len(raw)) + raw
    return record(9, body, misc)


def mapping(ts, pid, start, size, path, offset=0, inode=0, misc=USER):
    body = struct.pack("<iiQQQQQQII", pid, pid, start, size, offset, 0, inode, 0, 5, 2) + padded(str(path))
    return side_record(10, body, ts, pid, misc=misc)


def comm(ts, pid, name, is_exec=False):
    return side_record(3, struct.pack("<ii", pid, pid) + padded(name), ts, pid, misc=USER | is_exec << 13)


def fork(ts, parent, pid, tid=None):
    return side_record(7, struct.pack("<iiiiQ", pid, parent, tid or pid, parent, ts), ts, parent)


def switch(ts, pid, out, cpu=0, preempted=False):
    return side_record(14, b"", ts, pid, cpu=cpu, misc=out << 13 | preempted << 14)


def lost(ts, count):
    return side_record(2, struct.pack("<QQ", 1, count), ts, 0)


def compressed(records, piece_bytes, padded_form=False):
    """As perf record -z writes them: one stream, cut anywhere."""
    data = subprocess.run(["zstd", "-c"], input=b"".join(records), stdout=subprocess.PIPE, check=True).stdout
    pieces = [data[at:at + piece_bytes] for at in range(0, len(data), piece_bytes)]
    if padded_form:
        return [record(83, struct.pack("<Q", len(piece)) + piece + bytes(-len(piece) % 8)) for piece in pieces]
    return [record(81, piece) for piece in pieces]


def event(name, kind=1, config=0, fields=FIELDS, read_format=0):
    return name, struct.pack("<IIQQQQQ", kind, 128, config, 1, fields, read_format, 1 << 18).ljust(128, b"\0")


def tracing_data(formats):
    parts = [b"\x17\x08\x44tracing0.6\0\0\x08", struct.pack("<I", 4096), b"header_page\0", bytes(8),
             b"header_event\0", bytes(8), struct.pack("<II", 0, 1), b"sched\0", struct.pack("<I", len(formats))]
    data = b"".join(parts + [struct.pack("<Q", len(text)) + text.encode() for text in formats]) + bytes(16)
    return data + bytes(-len(data) % 8)


def build_ids(ids):
    return b"".join(record(67, struct.pack("<i20sI", -1, bytes.fromhex(digits), len(digits) // 2)
                           + padded(str(path)), 0x8000 | USER) for path, digits in ids.items())


def event_names(events):
    return struct.pack("<II", len(events), 128) + b"".join(
        attributes + struct.pack("<I", 1) + string(name) + struct.pack("<Q", number)
        for number, (name, attributes) in enumerate(events, 1))


def as_file(records, events=(event("cpu-clock"),), ids=None, formats=None):
    sections = {1: formats and tracing_data(formats), 2: ids and build_ids(ids), 4: string("6.1.0"),
                12: event_names(events)}
    sections = {bit: data for bit, data in sections.items() if data}
    entries_at = 104 + 8 * len(events)
    entries = b"".join(attributes + struct.pack("<QQ", 104 + 8 * i, 8) for i, (_, attributes) in enumerate(events))
    data = b"".join(records)
    table, at = b"", entries_at + len(entries) + len(data) + 16 * len(sections)
    for section in sections.values():
        table += struct.pack("<QQ", at, len(section))
        at += len(section)
    header = b"PERFILE2" + struct.pack("<12Q", 104, 144, entries_at, len(entries), entries_at + len(entries),
                                       len(data), 0, 0, sum(1 << bit for bit in sections), 0, 0, 0)
    numbers = struct.pack(f"<{len(events)}Q", *range(1, len(events) + 1))
    return header + numbers + entries + data + table + b"".join(sections.values())


def as_pipe(records, events=(event("cpu-clock"),), ids=None, formats=None):
    parts = [b"PERFILE2", struct.pack("<Q", 16)]
    parts += [record(64, attributes + struct.pack("<Q", number)) for number, (_, attributes) in enumerate(events, 1)]
    parts += [record(80, struct.pack("<Q", 12) + event_names(events)), build_ids(ids or {})]
    if formats:
        parts += [record(66, struct.pack("<II", len(tracing_data(formats)), 0)), tracing_data(formats)]
    return b"".join(parts + list(records))


def small_profile():
    """The records of two processes, of which the second is forked and then runs another program."""
    return [
        comm(0, 10, "shell"), mapping(0, 10, 0x1000, 0x1000, "/no/shell"),
        mapping(0, -1, 0xffff << 48, 1 << 20, "[kernel.kallsyms]_text", misc=KERNEL),
        sample(100, 10, [IN_KERNEL, (0xffff << 48) + 5, IN_USER, 0x1010, 0x1021], 7, misc=KERNEL),
        # The second CPU's records come a round late.
        sample(400, 11, [IN_USER, 0x1010], 2), sample(250, 11, [IN_USER, 0x1010], 3), END_OF_ROUND,
        fork(200, 10, 11), comm(300, 11, "tool", True), mapping(310, 11, 0x1000, 0x1000, "/no/tool", 0x4000),
        END_OF_ROUND,
    ]
