"""--calls locks: who waited, for what, and who ended the wait."""

import preloading
from preloading import leaf

WAITS = preloading.PROGRAMS / "waits"
HANDOVERS = (
    f"select w.name, extract_arg(w.arg_set_id, 'lock_name'), {leaf('w.origin_callsite_id')}, r.name, "
    f"{leaf('f.origin_callsite_id')} from flow f join slice w on w.id = slice_in join slice r on r.id = slice_out "
    "where extract_arg(w.arg_set_id, 'lock_name') not like 'this_process%' order by w.ts"
)


class Locks(preloading.Case):
    def test_a_binary_without_a_build_id_has_names(self) -> None:
        bare = self.folder / "bare"
        preloading.weft_test.run("objcopy", "--remove-section=.note.gnu.build-id", WAITS, bare)
        self.record("--calls", "locks", bare, "kinds")
        self.assertEqual(self.rows(HANDOVERS)[0].split("|")[1:3], ["table_lock", "look_up"])

    def test_each_kind_of_wait_has_its_releaser(self) -> None:
        self.record("--calls", "locks", WAITS, "kinds")
        self.check(
            HANDOVERS,
            "pthread_mutex_lock|table_lock|look_up|pthread_mutex_unlock|rebuild_table",
            *["pthread_rwlock_rdlock|config_lock|read_config|pthread_rwlock_unlock|write_config"] * 2,
            "pthread_cond_wait|queue_filled|consume|pthread_cond_signal|produce",
            "sem_wait|tickets|take_ticket|sem_post|give_ticket",
            "pthread_barrier_wait|meeting|come_early|pthread_barrier_wait|come_late",
        )
        self.check(
            "select p.name, s.dur >= 50e6 from slice s join slice p on p.id = s.parent_id "
            "where s.name = 'pthread_mutex_lock' and p.name != 'warm'",
            "request|1",
        )
        stack = self.rows("select callsite_stack(origin_callsite_id) from slice where name = 'sem_post'")[0]
        self.assertRegex(stack, r"^_start;.*;main;run_scenario;every_kind;give_ticket$")
        self.check_no_loss()

    def test_a_join_is_ended_by_the_threads_exit(self) -> None:
        self.record("--calls", "locks", WAITS, "join")
        self.check(
            "select w.name, r.name, w.tid != r.tid from flow join thread_slice w on w.id = slice_in "
            "join thread_slice r on r.id = slice_out",
            "pthread_join|pthread_exit|1",
        )

    def test_cancellation_longjmp_and_timeouts_end_a_wait(self) -> None:
        self.record("--calls", "locks", WAITS, "broken-off")
        self.check(
            "select name, extract_arg(arg_set_id, 'error'), depth, dur >= 0 from slice "
            "where name glob '*wait' or name = 'escaped' order by ts",
            "pthread_cond_wait|ECANCELED|0|1",
            "sem_wait|ECANCELED|0|1",
            "escaped||0|1",
            "sem_timedwait|ETIMEDOUT|0|1",
        )

    def test_errors_are_the_same_and_free_locks_leave_nothing(self) -> None:
        self.record("--calls", "locks", WAITS, "odd")
        self.check("select count(*) from slice where extract_arg(arg_set_id, 'lock_name') = 'table_lock'", "0")

    def test_a_ring_shows_the_wait_that_never_ended(self) -> None:
        self.record("--calls", "locks", "--ring", "1M", WAITS, "stuck", status=137)
        self.check(
            f"select extract_arg(arg_set_id, 'lock_name'), {leaf('origin_callsite_id')} from slice "
            "where dur = -1 and category = 'lock'",
            "table_lock|look_up",
        )


preloading.main()
