"""Every kind of write, when the disk fills, the reader leaves or the user presses Ctrl-C.

A limit on file size stands for a full disk, which needs no privileges: writes beyond it fail.
"""

import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import weft_test
from weft_test import BUILD, WEFT, run, weft

PRECIOUS = "an earlier result\n"
ENDINGS = ["json", "json.gz", "json.zst", "pftrace", "fxt", "folded", "weftdb"]


def room_for(size: int) -> Callable[[], None]:
    def limit() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def allow_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def is_writing_in(pid: int, folder: Path) -> bool:
    try:
        return any(os.readlink(link).startswith(f"{folder}/") for link in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:
        return False


class Output(weft_test.Case):
    small: Path
    large: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="weft-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.small, cls.large = Path(folder.name, "small.json"), Path(folder.name, "large.json")
        for trace, slices in [(cls.small, 2000), (cls.large, 60000)]:
            with trace.open("wb") as output:
                run(BUILD / "bench/generate_trace", slices, stdout=output)

    def printing_commands(self) -> list[list[object]]:
        trace = self.small
        return [
            *(["query", trace, "select * from slice", "--format", form] for form in ["table", "csv", "json"]),
            *(["report", trace, "--format", form] for form in ["text", "json", "html"]),
            *(["convert", trace, "--to", form, "-o", "-"] for form in ["json", "perfetto", "fxt", "folded"]),
            ["diff", trace, trace],
            ["why", trace, "0"],
            ["--help"],
        ]

    def assert_alone_and_unchanged(self, path: Path) -> None:
        self.assertEqual(path.read_text(), PRECIOUS)
        self.assertEqual(list(self.folder.iterdir()), [path])

    def test_a_full_disk_leaves_the_earlier_file(self) -> None:
        for ending in ENDINGS:
            output = self.folder / f"out.{ending}"
            weft("convert", self.small, "-o", output)
            size = output.stat().st_size
            for room in [0, size // 2, size - 1]:
                with self.subTest(format=ending, room=room):
                    output.write_text(PRECIOUS)
                    errors = weft("convert", self.small, "-o", output, status=1, preexec_fn=room_for(room)).stderr
                    self.assertRegex(errors, f"{output.name}.*File too large")
                    self.assert_alone_and_unchanged(output)
            output.unlink()

    def test_a_full_disk_leaves_the_earlier_parquet_files(self) -> None:
        command = ["--to", "parquet", "-o", self.folder / "out"]
        weft("convert", self.small, *command)
        before = {path: path.is_dir() or path.read_bytes() for path in self.folder.rglob("*")}
        errors = weft("convert", self.large, *command, status=1, preexec_fn=room_for(50000)).stderr
        self.assertIn("File too large", errors)
        self.assertEqual({path: path.is_dir() or path.read_bytes() for path in self.folder.rglob("*")}, before)

    def test_a_full_disk_while_spilling(self) -> None:
        arguments = ["query", self.large, "select count(*) from slice", "--memory", "1M"]
        self.assertIn("File too large", weft(*arguments, status=1, preexec_fn=room_for(4096)).stderr)

    def test_a_full_disk_does_not_take_a_traced_program_down(self) -> None:
        for settings in [{"WEFT_CATEGORIES": "*"}, {"WEFT_RING": "1M"}]:
            with self.subTest(settings=settings):
                environment = {**os.environ, "WEFT_OUTPUT": str(self.folder / "app.weft"), **settings}
                errors = run(BUILD / "tests/faults/traced", env=environment, preexec_fn=room_for(100)).stderr
                self.assertRegex(errors, r"\Aweft: .*File too large.*\n\Z")

    def test_a_full_standard_output_is_an_error(self) -> None:
        for command in self.printing_commands():
            with self.subTest(command=command), open("/dev/full", "wb") as full:
                self.assertIn("No space left", weft(*command, status=1, stdout=full).stderr)

    def test_a_reader_that_leaves_ends_the_command_quietly(self) -> None:
        read_end, write_end = os.pipe()
        os.close(read_end)
        self.addCleanup(os.close, write_end)
        for command in self.printing_commands():
            with self.subTest(command=command):
                result = weft(*command, status=None, stdout=write_end)
                self.assertIn(result.returncode, [128 + signal.SIGPIPE, -signal.SIGPIPE])
                self.assertEqual(result.stderr, "")

    def test_ctrl_c_leaves_the_earlier_file_or_a_whole_new_one(self) -> None:
        for ending in ENDINGS:
            with self.subTest(format=ending):
                output = self.write(f"out.{ending}", PRECIOUS)
                command = [str(WEFT), "convert", str(self.large), "-o", str(output)]
                with subprocess.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=allow_interrupts) as process:
                    while process.poll() is None and not is_writing_in(process.pid, self.folder):
                        time.sleep(0.0005)
                    process.send_signal(signal.SIGINT)
                self.assertIn(process.returncode, [0, 128 + signal.SIGINT, -signal.SIGINT])
                self.assertEqual(list(self.folder.iterdir()), [output])
                if output.read_bytes() != PRECIOUS.encode():  # The signal came too late.
                    whole = self.large.with_name(output.name)
                    weft("convert", self.large, "-o", whole)
                    self.assertEqual(output.stat().st_size, whole.stat().st_size)
                output.unlink()


weft_test.main()
