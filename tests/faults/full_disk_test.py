"""Every kind of write, on a file system that is really full: a small tmpfs in a private mount namespace.

Unlike a limit on file size, that also refuses the pages of a mapped file, which would be a SIGBUS.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import weft_test
from weft_test import BUILD, query, run, weft

PAGE = os.sysconf("SC_PAGESIZE")
DISK_BYTES = 32 << 20
NO_SPACE = "No space left on device"
PRECIOUS = "an earlier result\n"
FLIGHT = BUILD / "tests/sdk/flight"
CRAMPED = BUILD / "tests/faults/cramped"
COUNT = "select count(*) from slice"


def environment(**variables: object) -> dict[str, str]:
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


class FullDisk(weft_test.Case):
    """Has `self.disk` to fill, and `self.folder`, which has room."""

    def setUp(self) -> None:
        super().setUp()
        self.disk = self.folder / "disk"
        self.disk.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", self.disk)
        self.addCleanup(run, "umount", self.disk)
        self.filler = self.disk / "filler"

    def leave_room(self, size: int) -> None:
        """Rounds down to whole pages."""
        self.filler.unlink(missing_ok=True)
        with self.filler.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(self.disk).free - size // PAGE * PAGE)

    def contents(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in self.disk.rglob("*") if path.is_file() and path != self.filler}

    def check_refused(self, *arguments: object, **variables: object) -> None:
        before = self.contents()
        self.assertIn(NO_SPACE, weft(*arguments, status=1, env=environment(**variables)).stderr)
        self.assertEqual(self.contents(), before)


class Reading(FullDisk):
    SLICES = 30000
    trace: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="weft-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.trace = Path(folder.name, "trace.json")
        with cls.trace.open("wb") as output:
            run(BUILD / "bench/generate_trace", cls.SLICES, stdout=output)

    def test_each_format(self) -> None:
        for ending in ["json", "json.gz", "json.zst", "pftrace", "fxt", "folded", "weftdb"]:
            whole, output = self.folder / f"out.{ending}", self.disk / f"out.{ending}"
            weft("convert", self.trace, "-o", whole)
            size = whole.stat().st_size
            self.filler.unlink(missing_ok=True)
            output.write_text(PRECIOUS)
            for room in [0, size // 2, size - 1]:
                with self.subTest(format=ending, room=room):
                    self.leave_room(room)
                    self.check_refused("convert", self.trace, "-o", output)

    def test_parquet(self) -> None:
        command = ["convert", self.trace, "--to", "parquet", "-o", self.disk / "out"]
        weft(*command)
        size = max(map(len, self.contents().values()))
        for room in [0, size // 2, size - 1]:
            self.leave_room(room)
            self.check_refused(*command)

    def test_the_spill_file(self) -> None:
        command = ["query", self.trace, COUNT, "--memory", "1M", "--format", "csv"]
        expected = weft(*command).stdout
        statuses = set()
        for room in [0, *(DISK_BYTES >> shift for shift in range(7, 0, -1)), DISK_BYTES - PAGE]:
            self.leave_room(room)
            result = weft(*command, status=None, env=environment(TMPDIR=self.disk))
            statuses.add(result.returncode)
            if result.returncode == 0:
                self.assertEqual(result.stdout, expected)
            else:
                self.assertIn(NO_SPACE, result.stderr)
            self.assertEqual(self.contents(), {})
        self.assertEqual(statuses, {0, 1})

    def test_a_query_does_without_the_cache(self) -> None:
        expected = query(self.trace, COUNT)
        cached = environment(WEFT_CACHE_DIR=self.disk / "cache", WEFT_CACHE_ABOVE=1)
        for room in [0, 100000, DISK_BYTES // 2]:
            self.leave_room(room)
            result = weft("query", self.trace, COUNT, "--format", "csv", env=cached)
            self.assertEqual([result.stdout.split()[1:]], expected)
            self.assertEqual(any(self.contents().values()), room == DISK_BYTES // 2)


class Recording(FullDisk):
    def setUp(self) -> None:
        super().setUp()
        self.trace = self.disk / "app.weft"
        self.rings = self.folder / "rings"
        self.rings.mkdir()
        os.environ["WEFT_RING_DIR"] = str(self.rings)

    def check_gave_up(self, result: "subprocess.CompletedProcess[str]") -> None:
        self.assertIn("still alive", result.stdout)
        self.assertEqual(result.stderr.count(f"{NO_SPACE}; tracing is off"), 1, result.stderr)

    def test_a_stream_keeps_what_was_written(self) -> None:
        for room in [0, 200000]:
            for launched in [False, True]:
                self.trace.unlink(missing_ok=True)
                self.leave_room(room)
                if launched:
                    self.check_gave_up(weft("record", "-o", self.trace, FLIGHT, "until-off", status=1))
                else:
                    self.check_gave_up(run(FLIGHT, "until-off", env=environment(WEFT_OUTPUT=self.trace)))
                if room:
                    self.assertGreater(int(query(self.trace, COUNT)[0][0]), 0)

    def test_a_ring_that_does_not_fit(self) -> None:
        self.trace.write_text(PRECIOUS)
        for room in [0, (4 << 20) - 1]:
            self.leave_room(room)
            self.check_gave_up(run(FLIGHT, "until-off", env=environment(WEFT_OUTPUT=self.trace, WEFT_RING="4M")))
            self.check_refused("record", "--ring", "4M", "-o", self.trace, "true", WEFT_RING_DIR=self.disk)
            self.assertEqual(self.contents(), {self.trace: PRECIOUS.encode()})

    def test_a_ring_that_takes_the_last_page_wraps(self) -> None:
        self.leave_room(1 << 20)
        saved = self.folder / "saved.weft"
        launcher = environment(WEFT_RING_DIR=self.disk, FLIGHT_NOISE=200000)
        weft("record", "--ring", "1M", "-o", saved, FLIGHT, "die", "_exit", status=3, env=launcher)
        alone = environment(WEFT_OUTPUT=self.trace, WEFT_RING="1M", FLIGHT_NOISE=200000)
        run(FLIGHT, "die", "_exit", status=3, env=alone)
        self.assertEqual(shutil.disk_usage(self.disk).free, 0)
        for trace in [saved, self.trace]:
            self.assertEqual(query(trace, f"{COUNT} where name = 'last words'"), [["1"]])

    def test_a_ring_that_cannot_be_saved_stays(self) -> None:
        self.leave_room(0)
        errors = weft("record", "--ring", "1M", "-o", self.trace, BUILD / "tests/faults/traced", status=1).stderr
        (ring,) = self.rings.iterdir()
        self.assertIn(f"{NO_SPACE}; it stays at {ring}", errors)
        self.assertEqual(query(ring, f"{COUNT} where name = 'serve'"), [["3"]])

    def test_a_snapshot(self) -> None:
        ring = self.folder / "ring"
        run(FLIGHT, "die", "_exit", status=3, env=environment(WEFT_OUTPUT=ring, WEFT_RING="1M", FLIGHT_NOISE=50000))
        weft("snapshot", ring, "-o", self.trace)
        for room in [0, self.trace.stat().st_size - 1]:
            self.leave_room(room)
            self.check_refused("snapshot", ring, "-o", self.trace)

    def test_sinks(self) -> None:
        for sink in ["marker", "fxt"]:
            self.leave_room(PAGE)
            result = run(CRAMPED, sink, self.disk / sink, self.folder / "app.weft")
            self.assertRegex(result.stderr, rf"\Aweft: cannot write to the sink: {NO_SPACE}.*\n\Z")
            missed = "select value > 0 from stats where name = 'sink_missed_events'"
            self.assertEqual(query(self.folder / "app.weft", f"select ({COUNT}), ({missed})"), [["10000", "1"]])
            (self.disk / sink).unlink()

    def test_a_trigger_keeps_its_last_snapshot(self) -> None:
        self.leave_room(PAGE)
        result = run(CRAMPED, "trigger", self.disk / "slow", self.folder / "app.weft")
        self.assertRegex(result.stderr, rf"\Aweft: .*cannot save a trigger's snapshot: {NO_SPACE}\n\Z")
        (snapshot,) = self.contents()
        self.assertEqual(query(snapshot, COUNT), [["1"]])


def enter_private_mounts() -> None:
    """Starts this script again, in a mount namespace of its own."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    mount = ["mount", "-t", "tmpfs", "tmpfs", tempfile.gettempdir()]
    if not shutil.which("unshare") or run(*unshare, *mount, status=None).returncode != 0:
        weft_test.skip("cannot mount a file system in a private namespace")
    os.execvpe(unshare[0], [*unshare, sys.executable, *sys.argv], environment(WEFT_TEST_PRIVATE_MOUNTS=1))


if "WEFT_TEST_PRIVATE_MOUNTS" not in os.environ:
    enter_private_mounts()
weft_test.main()
