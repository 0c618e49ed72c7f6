"""The limits in docs/reference/limits.md: input beyond one gets a clear answer, under a cap on memory and time."""

import gzip
import json
import os
import resource
import subprocess
import unittest
from pathlib import Path

import weft_test

GOOD = '{"ph":"X","name":"good","pid":1,"tid":1,"ts":1,"dur":1}'
MEBIBYTE = 1 << 20
TWO_THREADS = os.environ | {"WEFT_THREADS": "2"}  # Each reserves address space for its stack and its heap.


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    if not weft_test.SANITIZED:  # A sanitizer reserves terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (1024 * MEBIBYTE, 1024 * MEBIBYTE))


def compress_twice(data: bytes, copies: int = 1) -> bytes:
    return gzip.compress(gzip.compress(data) * copies)


class Limits(weft_test.Case):
    def query(self, trace: Path, sql: str, status: int = 0) -> "subprocess.CompletedProcess[str]":
        return weft_test.weft("query", trace, sql, "--format", "csv", status=status, preexec_fn=cap, env=TWO_THREADS)

    def with_argument(self, value: str) -> Path:
        event = '{"ph":"X","name":"odd","pid":1,"tid":1,"ts":5,"dur":1,"args":{"a":' + value + "}}"
        return self.write("trace.json", f"[{event},\n{GOOD}]")

    def test_nesting(self) -> None:
        result = self.query(self.with_argument("[" * 100 + "7" + "]" * 100), "select int_value from args")
        self.assertEqual((result.stdout, result.stderr), ("int_value\n7\n", ""))
        result = self.query(self.with_argument("[" * MEBIBYTE + "]" * MEBIBYTE), "select name from slice order by ts")
        self.assertEqual(result.stdout, "name\ngood\nodd\n")
        self.assertIn("nest too deeply", result.stderr)

    def test_string_length(self) -> None:
        result = self.query(self.with_argument(f'"{"x" * 17 * MEBIBYTE}"'), "select length(string_value) n from args")
        self.assertEqual(result.stdout, f"n\n{16 * MEBIBYTE}\n")
        self.assertIn("length limit", result.stderr)

    def test_many_arguments(self) -> None:
        trace = self.with_argument(json.dumps({f"key{number}": number for number in range(100_000)}))
        self.assertEqual(self.query(trace, "select sum(int_value) n from args").stdout, "n\n4999950000\n")

    @unittest.skipIf(weft_test.SANITIZED, "too slow with a sanitizer")
    def test_too_many_arguments(self) -> None:
        result = self.query(self.with_argument("[" + "1," * 8 * MEBIBYTE + "1]"), "select count(*) n from args")
        self.assertEqual(result.stdout, f"n\n{MEBIBYTE - 1}\n")  # The array itself is one.
        self.assertIn("trace.json: byte 1: an event has more than 1048576 arguments", result.stderr)

    def test_metadata_that_nests_too_deeply(self) -> None:
        trace = self.write("trace.json", f'{{"otherData":{"[" * 200}7{"]" * 200},"traceEvents":[{GOOD}]}}')
        self.assertIn("nest too deeply", self.query(trace, "select 1").stderr)

    @unittest.skipIf(weft_test.SANITIZED, "too slow with a sanitizer")
    def test_an_event_that_never_ends(self) -> None:
        start = f'[{GOOD},{{"name":"'.encode()
        trace = self.write("trace.gz", gzip.compress(start) + gzip.compress(b"x" * MEBIBYTE) * 600)
        result = self.query(trace, "select name from slice")
        self.assertEqual(result.stdout, "name\ngood\n")
        self.assertIn("trace.gz: byte 57: an event is longer than 256 MiB", result.stderr)
        self.assertIn("json_event_too_long = 1", result.stderr)
        self.assertNotIn("json_syntax_error", result.stderr)

    @unittest.skipIf(weft_test.SANITIZED, "a sanitizer has no cap")
    def test_a_zstd_window_beyond_the_cap(self) -> None:
        last_raw_block = (len(GOOD) << 3 | 1).to_bytes(3, "little") + GOOD.encode()
        trace = self.write("trace.zst", b"\x28\xb5\x2f\xfd\0" + bytes([(31 - 10) << 3]) + last_raw_block)
        self.assertRegex(self.query(trace, "select 1", status=1).stderr, "trace.zst: .*out of memory for the window")

    @unittest.skipIf(weft_test.SANITIZED, "too slow with a sanitizer")
    def test_decompressed_size(self) -> None:
        terabyte = compress_twice(b" " * MEBIBYTE, 1024) * 1024
        trace = self.write("trace.gz", compress_twice(f"[{GOOD},".encode()) + terabyte)
        self.assertRegex(self.query(trace, "select 1", status=1).stderr, "trace.gz.*over 1,000 times its size")

    def test_layers_of_compression(self) -> None:
        trace = self.write("trace.gz", compress_twice(compress_twice(f"[{GOOD}]".encode())))
        self.assertEqual(self.query(trace, "select name from slice").stdout, "name\ngood\n")
        trace = self.write("trace.gz", gzip.compress(trace.read_bytes()))
        self.assertIn("compressed too many times", self.query(trace, "select 1", status=1).stderr)

    def test_control_characters_do_not_reach_the_terminal(self) -> None:
        text = "a\x1b]0;title\x07\x9b2J\rb"
        events: list[dict[str, object]] = [
            {"ph": "M", "name": "thread_name", "args": {"name": text}},
            {"ph": "M", "name": "process_name", "args": {"name": text}},
            {"ph": "X", "name": text, "ts": 1, "dur": 9, "args": {text: text}},
            {"ph": "B", "name": text, "ts": 2},
            {"ph": text, "ts": 3},
        ]
        for event in events:
            event.update(pid=1, tid=1, cat=text)
        trace = self.write("trace.json", json.dumps(events))
        other = self.write("other.json", f"[{GOOD}]")
        commands: list[list[object]] = [
            ["query", trace, "select * from thread_slice, args"],
            ["query", trace, "select name from slice", "--format", "json"],
            ["report", trace],
            ["why", trace, "0"],
            ["diff", other, trace],
        ]
        for command in commands:
            with self.subTest(command=command):
                result = weft_test.weft(*command)
                self.assertIn("title", result.stdout)
                self.assertNotRegex(result.stdout + result.stderr, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")


weft_test.main()
