"""A program that overwrites its own ring can spoil its trace, but cannot crash or hang whoever reads it.

WEFT_TEST_SEEDS sets how many runs each case makes.
"""

import os

import weft_test

SCRIBBLER = weft_test.BUILD / "tests/faults/scribbler"
SEEDS = range(int(os.environ.get("WEFT_TEST_SEEDS", "10" if weft_test.SANITIZED else "40")))
NO_RING_STATUS = 3


class Scribbling(weft_test.Case):
    def survive(self, *arguments: object) -> int:
        """Runs weft, which must end of its own accord. Returns its status."""
        result = weft_test.weft(*arguments, status=None, timeout=60, env={**os.environ, "WEFT_RING_DIR": str(self.folder)})
        self.assertGreaterEqual(result.returncode, 0, "it was killed by a signal")
        self.assertNotRegex(result.stderr, "Sanitizer|runtime error")
        return result.returncode

    def read(self, trace: object) -> None:
        self.assertIn(self.survive("report", trace), (0, 1))

    def record(self, *flags: str) -> None:
        for seed in SEEDS:
            with self.subTest(seed=seed):
                trace = self.folder / f"{seed}.weft"
                status = self.survive("record", "-o", trace, *flags, "--", SCRIBBLER, seed)
                self.assertTrue(status == 0 or status > 128, f"{status} is not the program's own status")
                self.read(trace)

    def test_the_launcher_that_drains_it(self) -> None:
        self.record("--buffer", "128K")

    def test_the_launcher_that_saves_it(self) -> None:
        self.record("--ring", "128K")

    def test_a_reader_of_the_ring_itself(self) -> None:
        for seed in SEEDS:
            with self.subTest(seed=seed):
                ring = self.folder / f"{seed}.ring"
                settings = {**os.environ, "WEFT_OUTPUT": str(ring), "WEFT_RING": "128K"}
                self.assertNotEqual(weft_test.run(SCRIBBLER, seed, status=None, env=settings).returncode, NO_RING_STATUS)
                self.read(ring)


weft_test.main()
