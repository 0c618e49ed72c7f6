"""Kills and snapshots at random moments of four threads that number their events.

A short run by default. For the long one:
WEFT_SOAK_ROUNDS=1000 ctest --preset release -R sdk/soak
"""

import os
import random
import signal
import time
from pathlib import Path

import recording
import weft_test
from recording import FLIGHT

ROUNDS = int(os.environ.get("WEFT_SOAK_ROUNDS", "8"))
SEED = int(os.environ.get("WEFT_SOAK_SEED", "1"))

# For each thread: its number, its last event, and whether any is missing, doubled, torn or misplaced.
FAULTS = """
with numbered as (
    select track_id, depth, extract_arg(arg_set_id, 'n') n, extract_arg(arg_set_id, 'check') text,
           extract_arg(arg_set_id, 'n') - lag(extract_arg(arg_set_id, 'n'))
               over (partition by track_id order by ts, id) step
    from slice where name = 'number')
select extract_arg(c.arg_set_id, 'thread'), max(n),
       total(step != 1 or numbered.depth != 1 or text is not substr('abcdefghijklmnopqrstuvwxyz', 1, n % 26))
       + (select total(value) from stats where severity != 'info')
from numbered join slice c using (track_id) where c.name = 'counting' and c.dur = -1 group by 1 order by 1
"""


def progress_in(path: Path) -> list[int]:
    return list(memoryview(path.read_bytes()).cast("q")[::8])


class Soak(recording.Case):
    def check_threads(self, returned: list[int], at_most: int) -> None:
        """Each thread has all its events up to the last that had returned, and `at_most` beyond."""
        rows = weft_test.query(self.trace, FAULTS)
        self.assertEqual([row[0] for row in rows], ["0", "1", "2", "3"])
        for (_, last, faults), least in zip(rows, returned):
            self.assertEqual(float(faults), 0)
            self.assertTrue(
                least <= int(last) <= least + at_most, f"{last} is kept, and {least} had returned"
            )

    def test_kills(self) -> None:
        chance, progress = random.Random(SEED), self.folder / "progress"
        for _ in range(ROUNDS):
            size = chance.choice(["96K", "256K", "1M"])
            with self.start(FLIGHT, "count", progress, WEFT_OUTPUT=self.trace, WEFT_RING=size) as program:
                time.sleep(chance.uniform(0, 0.02))
                program.send_signal(signal.SIGKILL)
            self.check_threads(progress_in(progress), at_most=1)
            self.trace.unlink()

    def test_snapshots(self) -> None:
        chance, progress = random.Random(SEED), self.folder / "progress"
        program = self.start(FLIGHT, "count", progress, WEFT_OUTPUT=self.folder / "ring", WEFT_RING="512K")
        for _ in range(ROUNDS):
            time.sleep(chance.uniform(0, 0.002))
            returned = progress_in(progress)
            weft_test.weft("snapshot", program.pid, "-o", self.trace)
            program.send_signal(signal.SIGSTOP)  # Only to spare the cores while the snapshot is checked.
            self.check_threads(returned, at_most=1 << 62)
            program.send_signal(signal.SIGCONT)


weft_test.main()
