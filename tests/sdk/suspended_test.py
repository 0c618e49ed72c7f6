"""Coroutines and fibers: the right ways give true lengths, and the wrong way is counted."""

import recording
import weft_test

SUSPENDED = recording.PROGRAMS / "suspended"
STEPS = (
    "select name, (select group_concat(cast(value as int), '') from counter where ts between s.ts and s.end_ts) "
    "from slice s where dur >= 0 and name != 'brief' order by 1"
)


class Suspended(recording.Case):
    def test_async_scopes_keep_their_lengths(self) -> None:
        self.record(SUSPENDED, "async turns")
        self.check(STEPS, "first|12", "outer|1234", "second|23")
        self.check_no_loss()
        self.record(SUSPENDED, "async hop")
        self.check(STEPS, "first|12", "pool|23")
        self.check_no_loss()

    def test_scopes_that_take_turns_are_counted(self) -> None:
        self.record(SUSPENDED, "turns")
        self.assertEqual(self.stat("scope_out_of_turn"), 2)
        self.assertIn("outer|1234", self.rows(STEPS))

    def test_they_are_counted_in_each_of_two_sessions(self) -> None:
        second = self.folder / "second.weft"
        self.record(SUSPENDED, "turns", env=recording.environment(WEFT_OUTPUT=second))
        for self.trace in (self.trace, second):
            self.assertEqual(self.stat("scope_out_of_turn"), 2)

    def test_a_scope_does_not_end_another_threads(self) -> None:
        self.record(SUSPENDED, "hop")
        self.check(STEPS, "pool|23")
        self.check("select name from slice where dur = -1", "first")
        self.assertEqual(self.stat("scope_out_of_turn"), 1)

    def test_fibers_have_tracks(self) -> None:
        if weft_test.SANITIZED:
            self.skipTest("sanitizers must be told of each switch")
        self.record(SUSPENDED, "fibers")
        self.check(STEPS, "first|12", "outer|1234", "second|23")
        self.check(
            "select p.name, t.name from slice s join slice p on p.id = s.parent_id "
            "join track t on t.id = s.track_id where s.name = 'brief' order by 1",
            "first|fiber",
            "second|fiber",
        )
        self.check_no_loss()


weft_test.main()
