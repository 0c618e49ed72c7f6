"""ftrace text inside what atrace, adb and editors put around it."""

import gzip
import zlib

import weft_test

SLICES = 400
TEXT = "# tracer: nop\n" + "".join(
    f"  app-7 [000] ...1 {i}.000100: tracing_mark_write: B|7|frame {i * i}\n"
    f"  app-7 [000] ...1 {i}.000200: tracing_mark_write: E\n"
    for i in range(SLICES)
)
SQL = "select count(*), sum(dur), (select total(value) from stats where severity != 'info') from slice"


class Wrappers(weft_test.Case):
    def check(self, content: bytes) -> None:
        self.assertEqual(weft_test.query(self.write("trace", content), SQL), [[str(SLICES), str(SLICES * 100_000), "0.0"]])

    def test_atrace(self) -> None:
        self.check(b"capturing trace... done\nTRACE:\n" + TEXT.encode())

    def test_atrace_compressed(self) -> None:
        output = b"capturing trace... done\nTRACE:\n" + zlib.compress(TEXT.encode())
        self.assertGreater(output.count(b"\n"), 2)
        for line_end in (b"\n", b"\r\n", b"\r\r\n"):
            self.check(output.replace(b"\n", line_end))
        self.check(gzip.compress(output))

    def test_a_cut_stream_keeps_its_start(self) -> None:
        output = b"TRACE:\n" + zlib.compress(TEXT.encode())
        trace = self.write("trace", output[: len(output) // 2])
        sql = "select count(*) between 1 and 399, (select value from stats where name = 'input_damaged') from slice"
        self.assertEqual(weft_test.query(trace, sql), [["1", "1"]])

    def test_saved_on_windows(self) -> None:
        self.check(TEXT.replace("\n", "\r\n").encode("utf-16"))
        self.check(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))

    def test_carriage_returns_alone(self) -> None:
        self.check(TEXT.replace("\n", "\r").encode())


weft_test.main()
