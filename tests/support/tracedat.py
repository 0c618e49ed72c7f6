"""Writes trace.dat files of version 6, by the layout in trace-cmd.dat.v6(5)."""

import struct

PAGE_BYTES = 4096
MISSED_EVENTS, MISSED_STORED = 1 << 31, 1 << 30
OPTION_CPU_STATS, OPTION_CLOCK, OPTION_UNAME = 2, 4, 5
COMMON = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B")]
COMMON += [("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]
TASK = [("char comm[16]", "16s"), ("pid_t pid", "i"), ("int prio", "i")]
# Each kind of event, and the declaration and the struct code of its fields.
KINDS = {
    "sched_switch": [
        *(("char prev_comm[16]", "16s"), ("pid_t prev_pid", "i"), ("int prev_prio", "i"), ("long prev_state", "q")),
        *(("char next_comm[16]", "16s"), ("pid_t next_pid", "i"), ("int next_prio", "i")),
    ],
    "sched_waking": [*TASK, ("int target_cpu", "i")],
    "sched_process_exec": [("__data_loc char[] filename", "I"), ("pid_t pid", "i"), ("pid_t old_pid", "i")],
    "print": [("unsigned long ip", "Q"), ("char buf[]", "0s")],
    "funcgraph_entry": [("unsigned long func", "Q"), ("int depth", "i")],
    "funcgraph_exit": [
        *(("unsigned long func", "Q"), ("int depth", "i"), ("unsigned int overrun", "I")),
        *(("unsigned long long calltime", "Q"), ("unsigned long long rettime", "Q")),
    ],
    "assorted": [("short small", "h"), ("u8 pair[2]", "2s"), ("__rel_loc char[] path", "I"), ("void * function", "Q")],
    "tracing_mark_write": [("int pid", "i"), ("__data_loc char[] trace_name", "I"), ("bool trace_begin", "B")],
}
IDS = {name: number for number, name in enumerate(KINDS, 1)}


class File:
    def __init__(self, order: str = "<") -> None:
        self.order = order
        self.pages: dict[int, list[bytearray]] = {}
        self.last_ts: dict[int, int] = {}
        self.missed: dict[tuple[int, int], int] = {}
        self.options: list[tuple[int, str]] = []
        self.symbols: dict[int, str] = {}
        self.comms: dict[int, str] = {}

    def pack(self, codes: str, *values: object) -> bytes:
        return struct.pack(self.order + codes, *values)

    def new_page(self, cpu: int, ts: int, missed: int = 0) -> None:
        self.pages.setdefault(cpu, []).append(bytearray(self.pack("QQ", ts, 0)))
        self.missed[cpu, len(self.pages[cpu]) - 1] = missed
        self.last_ts[cpu] = ts

    def add_bytes(self, ts: int, cpu: int, data: bytes) -> None:
        data += bytes(-len(data) % 4)
        if cpu not in self.pages or len(self.pages[cpu][-1]) + len(data) > PAGE_BYTES - 16:
            self.new_page(cpu, ts)
        delta = ts - self.last_ts[cpu]
        assert 0 <= delta < 1 << 27 and len(data) <= 112
        words = len(data) // 4
        self.pages[cpu][-1] += self.pack("I", delta << 5 | words if self.order == "<" else words << 27 | delta) + data
        self.last_ts[cpu] = ts

    def add(self, ts: int, cpu: int, tid: int, name: str, *values: object, tail: bytes = b"", flags: int = 0) -> None:
        codes = "".join(code for _, code in COMMON + KINDS[name])
        self.add_bytes(ts, cpu, self.pack(codes, IDS[name], flags, 0, tid, *values) + tail)

    def switch(self, ts: int, cpu: int, leaver: int, taker: int, state: int = 1) -> None:
        leaving = b"t%d" % leaver, leaver, 120, state if leaver else 0
        self.add(ts, cpu, leaver, "sched_switch", *leaving, b"t%d" % taker, taker, 120)

    def marker(self, ts: int, cpu: int, tid: int, text: bytes) -> None:
        self.add(ts, cpu, tid, "print", 0, b"", tail=text + b"\n\0")

    def sized(self, code: str, text: str) -> bytes:
        return self.pack(code, len(text)) + text.encode()

    @staticmethod
    def format_of(name: str) -> str:
        lines, offset = [f"name: {name}", f"ID: {IDS[name]}", "format:"], 0
        for index, (declaration, code) in enumerate(COMMON + KINDS[name]):
            size = struct.calcsize(code)
            lines += [""] * (index == len(COMMON))
            lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{int(code in 'hiq')};")
            offset += size
        return "\n".join([*lines, "", 'print fmt: ""', ""])

    def headers(self, cpus: int) -> bytes:
        page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
            "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"
        )
        out = b"\x17\x08\x44tracing6\0" + self.pack("BBI", self.order == ">", 8, PAGE_BYTES)
        out += b"header_page\0" + self.sized("Q", page) + b"header_event\0" + self.sized("Q", "#\n")
        out += self.pack("II", 0, 1) + b"test\0" + self.pack("I", len(KINDS))
        out += b"".join(self.sized("Q", self.format_of(name)) for name in KINDS)
        out += self.sized("I", "".join(f"{address:016x} T {name}\n" for address, name in self.symbols.items()))
        out += self.sized("I", "") + self.sized("Q", "".join(f"{tid} {comm}\n" for tid, comm in self.comms.items()))
        out += self.pack("I", cpus) + b"options  \0"
        out += b"".join(self.pack("H", number) + self.sized("I", text + "\0") for number, text in self.options)
        return out + self.pack("H", 0)

    def page_bytes(self, cpu: int, index: int) -> bytes:
        page, missed = self.pages[cpu][index], self.missed[cpu, index]
        commit = len(page) - 16 | (MISSED_EVENTS | MISSED_STORED if missed else 0)
        return bytes(page[:8] + self.pack("Q", commit) + page[16:] + self.pack("Q", missed)).ljust(PAGE_BYTES, b"\0")

    def finish(self) -> bytes:
        cpus = max(self.pages, default=0) + 1
        data = [b"".join(self.page_bytes(cpu, i) for i in range(len(self.pages.get(cpu, [])))) for cpu in range(cpus)]
        out = self.headers(cpus) + b"flyrecord\0"
        clock = b"".join(self.sized("Q", text) for number, text in self.options if number == OPTION_CLOCK)
        start = offset = -(-(len(out) + 16 * cpus + len(clock)) // PAGE_BYTES) * PAGE_BYTES
        for pages in data:
            out += self.pack("QQ", offset, len(pages))
            offset += len(pages)
        return (out + clock).ljust(start, b"\0") + b"".join(data)


def sample(order: str = "<") -> File:
    """Has an event of every kind."""
    file = File(order)
    file.symbols = {0x1000: "vfs_read", 0x2000: "rw_verify_area", 0x3000: "end"}
    file.comms = {9: "lonely"}
    file.options = [(OPTION_CLOCK, "local [mono] boot"), (OPTION_UNAME, "Linux box 6.1.0 x86_64")]
    file.switch(1000, 0, 0, 7)
    file.add(1050, 0, 7, "sched_process_exec", 8 << 16 | 20, 7, 7, tail=b"/bin/t7\0")
    file.marker(1100, 0, 7, b"B|7|work")
    file.add(1200, 0, 7, "funcgraph_entry", 0x1000, 0)
    file.add(1210, 0, 7, "funcgraph_entry", 0x2000, 1)
    file.add(1240, 0, 7, "funcgraph_exit", 0x2000, 1, 0, 11, 36)
    file.add(1300, 0, 7, "funcgraph_exit", 0x1000, 0, 0, 1, 96)
    file.marker(1400, 0, 7, b"E|7")
    file.switch(1500, 0, 7, 0, state=2)
    file.add(1600, 1, 9, "assorted", -2, b"\3\4", 3 << 16 | 8, 0x1000, tail=b"/a\0")
    file.add(1700, 1, 9, "sched_waking", b"t7", 7, 120, 0, flags=8)
    file.add(1710, 1, 9, "tracing_mark_write", 9, 7 << 16 | 17, 1, tail=b"commit\0")
    file.add(1750, 1, 9, "tracing_mark_write", 9, 7 << 16 | 17, 0, tail=b"commit\0")
    file.switch(1800, 0, 0, 7)
    return file
