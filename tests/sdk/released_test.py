"""Programs compiled against a release record under today's launcher, and with today's shared library.

kept/libweft-0.1.0.tar.xz has that release's library as two files, and two of its test programs."""

import tarfile
import tempfile
from pathlib import Path

import recording
import weft_test
from weft_test import BUILD, SOURCE

EVERYTHING = (
    "select category, s.name, depth, t.name, key, display_value from slice s join track t on t.id = track_id "
    "left join args using (arg_set_id) order by 1, 2, 3, 4, 5, 6"
)
COUNTS = "select name, count(*), min(dur) >= 0 from slice where category = 'test' group by 1 order by 1"


class Released(recording.Case):
    built: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="weft-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.built = Path(folder.name)
        with tarfile.open(SOURCE / "tests/sdk/kept/libweft-0.1.0.tar.xz") as archive:
            archive.extractall(cls.built)

        def cc(*words: str) -> None:
            weft_test.run("cc", "-pthread", *words, cwd=cls.built)

        cc("-c", "weft.c")
        cc("-c", "-O1", "-I.", "-D_GNU_SOURCE", "features.c", "real_life.c")  # Optimised, arguments go inline.
        for name in ("features", "real_life"):
            cc(f"{name}.o", "weft.o", "-ldl", "-o", f"{name}-static")
            cc(f"{name}.o", f"-L{BUILD}", "-lweft", f"-Wl,-rpath,{BUILD}", "-ldl", "-o", f"{name}-shared")

    def test_every_kind_of_event(self) -> None:
        self.run_alone(self.built / "features-static")  # Nothing of today's takes part in writing this.
        expected = self.rows(EVERYTHING)
        self.check("select count(*), (select count(*) from flow), (select count(*) from task) from slice", "38|6|3")
        for program in ("features-static", "features-shared"):
            for flags in ([], ["--ring", "1M"]):
                self.record(*flags, self.built / program)
                self.check(EVERYTHING, *expected)
                self.check("select distinct process_name from thread_slice", "featured")
        self.run_alone(self.built / "features-shared")
        self.check(EVERYTHING, *expected)

    def test_threads_that_fill_the_buffer_many_times(self) -> None:
        for program in ("real_life-static", "real_life-shared"):
            self.record("--buffer", "128K", self.built / program, "busy", 20000)
            self.check(COUNTS, "all|4|1", "scope|80000|1")
            self.check_no_loss()

    def test_old_and_new_programs_share_a_recording(self) -> None:
        old = self.built / "real_life-static"
        self.record("sh", "-c", f"{old} tree; {recording.REAL_LIFE} scopes 5")
        self.check(COUNTS, "all|2|1", "forked|1|1", "forking|1|1", "parent|1|1", "scope|8|1")
        self.check("select count(distinct upid) from thread_slice", "3")
        self.check_no_loss()


if weft_test.SANITIZED:
    weft_test.skip("these build without sanitizers")
weft_test.main()
