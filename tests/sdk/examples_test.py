"""The examples do what the manual says of them."""

import signal
import time

import recording
import weft_test

EXAMPLES = weft_test.BUILD / "examples"
INSIDE = (
    "select thread_name, name, display_value from thread_slice join args using (arg_set_id) where dur = -1"
)


class Examples(recording.Case):
    def test_demo(self) -> None:
        self.assertIn(f"in {self.trace}; next: weft report", self.record(EXAMPLES / "demo").stderr)
        self.check(
            "select name, count(*), max(depth) from slice where name in ('query', 'rebuild_index') "
            "group by 1",
            "query|3000|0",
            "rebuild_index|5|2",
        )
        self.check("select count(*) from flow", "3000")
        self.check("select name from stats where value > 0")

    def test_mailing(self) -> None:
        result = weft_test.weft("profile", "-o", self.trace, "--", EXAMPLES / "mailing", status=None)
        if "saved" not in result.stderr:
            self.skipTest("this machine allows no profiling")
        self.assertRegex(result.stdout, r"(?s)On the CPU.*was_sent")
        self.assertRegex(result.stdout, r"sleep.*called from back_off")

    def test_crash(self) -> None:
        if weft_test.SANITIZED:
            self.skipTest("a sanitizer stops the program before it crashes")
        self.record("--ring", "1M", EXAMPLES / "crash", status=128 + signal.SIGSEGV)
        self.check(f"{INSIDE} order by depth", "crash|request|765432", "crash|parse_header|X-Request 765432")
        self.assertRegex(weft_test.weft("report", self.trace).stdout, r"(?s)SIGSEGV|signal 11.*parse_header")

    def test_deadlock(self) -> None:
        ring = self.folder / "ring"
        program = self.start(EXAMPLES / "deadlock", ready="running", WEFT_OUTPUT=ring, WEFT_RING="1M")
        deadline, stuck = time.monotonic() + 120, ["teller-1|lock|current", "teller-2|lock|savings"]
        while time.monotonic() < deadline:
            weft_test.weft("snapshot", program.pid, "-o", self.trace)
            if self.rows(f"{INSIDE} and name = 'lock' order by 1") == stuck:
                return
        self.fail("it never deadlocked")


weft_test.main()
