"""The kernel's events in Perfetto's protobuf format."""

import trace_case
import weft_test
from builders import message, packet, track_event

BEGIN, END = 1, 2
SLEEPING, UNINTERRUPTIBLE = 1, 2
SLICES = "select ts, dur, name from slice order by ts, depth"
STATES = "select ts, dur, state from thread_state join thread using (utid) where tid = {} order by ts"


def bundle(cpu, *events, after_loss=0, **fields):
    return packet(f42=after_loss, f1=message(f1=cpu, f2=list(events)) + message(**fields))


def event(ts, tid, number, **fields):
    return message(f1=ts, f2=tid, **{f"f{number}": message(**fields)})


def switch(ts, leaver, taker, state=SLEEPING):
    return event(ts, leaver, 4, f1=f"t{leaver}", f2=leaver, f4=state if leaver else 0, f5=f"t{taker}", f6=taker)


def marker(ts, tid, text):
    return event(ts, tid, 3, f2=text)


class MissingEvents(trace_case.Case):
    def test_nothing_is_claimed_before_every_cpu_is_valid(self):
        for field in ("f9", "f10"):
            self.load(
                bundle(0, switch(10, 0, 7), marker(15, 7, "B|7|a"), switch(20, 7, 0), switch(90, 0, 7), **{field: 5}),
                bundle(1, switch(80, 0, 8), switch(85, 8, 0), **{field: 79}),
                bundle(1, switch(95, 0, 8), **{field: 85}),
                faults="kernel_events_incomplete,3",
            )
            self.check("select min(ts), count(*) from thread_state", "80,4")
            self.check(SLICES, "")

    def test_lost_packets_end_the_waits_that_they_cover(self):
        first = bundle(0, switch(10, 0, 7), switch(20, 7, 0), f10=1)
        lost = "kernel_events_lost,1;perfetto_packets_lost,1"
        self.load(first, bundle(0, switch(90, 0, 7), after_loss=1, f10=70), faults=lost)
        self.check(STATES.format(7), "10,10,Running;20,0,S;90,-1,Running")
        self.load(first, bundle(0, switch(90, 0, 7), after_loss=1, f10=20), faults="perfetto_packets_lost,1")
        self.check(STATES.format(7), "10,10,Running;20,70,S;90,-1,Running")

    def test_overruns_count_from_the_start_of_the_trace(self):
        def stats(phase, *overruns):
            return packet(f34=message(f1=phase, f2=[message(f1=cpu, f3=n) for cpu, n in enumerate(overruns)]))

        events = bundle(0, switch(10, 0, 7))
        self.load(stats(1, 100, 5), events, stats(2, 100, 5))
        self.load(stats(1, 100, 5), events, stats(2, 130, 5), stats(2, 140, 7), faults="ftrace_overwritten,42")

    def test_what_is_not_kept_is_counted(self):
        self.load(
            bundle(0, event(10, 7, 20, f1="t8", f2=8, f3=120, f5=1), f8=message(f2=4)),
            packet(f34=message(f1=1, f6="no/such_event")),
            packet(f2=message(f1=message(f1=7, f3=["sh", "-c", "ls"], f5=1000, f7=12))),
            faults="kernel_bad_record,1",
        )
        self.check(
            "select name, value from stats where value and severity = 'info' order by name",
            "kernel_field_skipped,2;kernel_setup_failed,1;perfetto_field_skipped,1",
        )
        self.check("select name, cmdline, uid from process where pid = 7", "sh,sh -c ls,1000")


class DriversMarkers(trace_case.Case):
    # Each vendor's event, and the numbers of its name, phase and value.
    VENDORS = {333: (2, 3, 4), 348: (4, 5, 6), 349: (4, 5, 6), 350: (1, 3, 4), 467: (4, 2, 5), 484: (2, 4, 5)}

    def test_every_vendor(self):
        for number, (name, phase, value) in self.VENDORS.items():
            steps = [(10, "B", "commit"), (20, "C", "depth"), (25, "I", "vsync"), (30, "E", "")]
            fields = [(ts, {f"f{name}": text, f"f{phase}": ord(letter), f"f{value}": 3}) for ts, letter, text in steps]
            self.load(bundle(0, *(event(ts, 7, number, **each) for ts, each in fields)))
            self.check(SLICES, "10,20,commit;25,0,vsync")
            self.check("select name, value = 3 from counter join track t on t.id = track_id", "depth,1")

    def test_those_that_only_begin_and_end(self):
        self.load(bundle(0, event(10, 7, 80, f2="commit", f3=1), event(30, 7, 80, f2="commit", f3=0)))
        self.check(SLICES, "10,20,commit")

    def test_an_unknown_phase_is_counted(self):
        self.load(bundle(0, event(10, 7, 350, f1="x", f3=ord("?"))), faults="marker_malformed,1")

    def test_writing_and_reading_again_gives_each_slice_once(self):
        self.load(bundle(0, event(10, 7, 80, f2="commit", f3=1), event(30, 7, 80, f3=0)))
        weft_test.weft("convert", self.trace, "-o", self.folder / "again.pftrace")
        self.assertEqual(trace_case.rows(self.folder / "again.pftrace", SLICES), "10,20,commit")


class Containers(trace_case.Case):
    @staticmethod
    def program(pid, name):
        return (
            packet(pid, f79=pid, f60=message(f1=pid, f3=message(f1=1, f6=name))),
            packet(pid, f79=pid, f60=message(f1=pid + 1, f4=message(f1=1, f2=2))),
            track_event(pid, BEGIN, pid + 1, f23=name),
            track_event(pid + 50, END, pid + 1),
        )

    def test_each_joins_its_kernel_thread_wherever_the_tree_stands(self):
        processes = [message(f1=pid, f6=1) for pid in (500, 600)]
        tree = packet(f2=message(f1=processes, f2=[message(f1=pid + 1, f3=pid, f4=2) for pid in (500, 600)]))
        kernel = bundle(0, switch(510, 0, 501), switch(520, 501, 601), switch(630, 601, 0))
        programs = (*self.program(500, "a"), *self.program(600, "b"))
        for parts in ((tree, *programs, kernel), (kernel, *programs, tree)):
            self.load(*parts)
            self.check(
                "select p.name, pid, tid, running_dur from slice_state join thread using (utid)"
                " join process p using (upid) order by pid",
                "a,500,501,10;b,600,601,30",
            )

    def test_without_a_tree_they_keep_their_own_ids_and_stay_apart(self):
        self.load(*self.program(500, "a"), *self.program(600, "b"))
        self.check("select process_name, pid, tid from thread_slice order by ts", "a,1,2;b,1,2")


class BlockedReason(trace_case.Case):
    def test_it_describes_the_sleep_that_is_ending(self):
        waking, reason = event(50, 0, 20, f1="t7", f2=7), event(51, 0, 18, f1=7, f2=1, f3=1)
        self.load(
            packet(f12=message(f26=message(f1=1, f2="folio_wait_bit"))),
            bundle(0, switch(10, 0, 7), switch(20, 7, 0, UNINTERRUPTIBLE), waking, reason, switch(60, 0, 7)),
        )
        expected = "20,D,1,folio_wait_bit"
        sql = "select ts, state, io_wait, blocked_function from thread_state where io_wait is not null"
        self.check(sql, expected)
        weft_test.weft("convert", self.trace, "-o", self.folder / "again.pftrace")
        self.assertEqual(trace_case.rows(self.folder / "again.pftrace", sql), expected)


class FunctionGraph(trace_case.Case):
    def test_calls_are_slices_named_by_symbol_or_address(self):
        calls = event(10, 7, 437, f1=0, f2=1), event(12, 7, 437, f1=1, f2=0xABC)
        returns = event(15, 7, 438, f1=12, f2=1, f3=0xABC, f5=14), event(20, 7, 438, f1=10, f2=0, f3=1, f5=19)
        self.load(packet(f12=message(f26=message(f1=1, f2="vfs_read"))), bundle(0, *calls, *returns))
        self.check(SLICES, "10,9,vfs_read;12,2,0xabc")


class Binder(trace_case.Case):
    @staticmethod
    def send(ts, tid, identity, reply=0, flags=0):
        return event(ts, tid, 50, f1=identity, f2=3, f3=20, f5=reply, f6=5, f7=flags)

    @staticmethod
    def receive(ts, tid, identity):
        return event(ts, tid, 51, f1=identity)

    def check_slices(self, expected):
        self.check("select tid, ts, dur, name from thread_slice order by ts", expected)

    def test_a_call_and_its_reply(self):
        sizes = event(11, 7, 323, f1=96, f2=1, f3=8)
        self.load(
            bundle(1, self.receive(20, 8, 1), self.send(40, 8, 2, reply=1)),
            bundle(0, self.send(10, 7, 1), sizes, self.receive(50, 7, 2)),
        )
        self.check_slices("7,10,40,binder transaction;8,20,20,binder reply")
        flows = "select a.ts, b.ts from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"
        self.check(flows, "10,20")
        self.check(
            "select extract_arg(arg_set_id, 'destination thread'), extract_arg(arg_set_id, 'data size')"
            " from slice where ts = 10",
            "8,96",
        )

    def test_a_one_way_call(self):
        self.load(bundle(0, self.send(10, 7, 1, flags=1), self.receive(20, 8, 1)))
        self.check_slices("7,10,0,binder transaction async;8,20,0,binder async rcv")
        self.check("select count(*) from flow", "1")

    def test_a_failed_call_ends_and_a_stray_reply_ends_nothing(self):
        dead_reply = event(15, 7, 486, f1=0x7205)
        stray = (marker(20, 8, "B|8|own"), self.send(25, 8, 9, reply=1), marker(30, 8, "E|8"))
        self.load(bundle(0, self.send(10, 7, 1), dead_reply, *stray))
        self.check_slices("7,10,5,binder transaction;8,20,10,own")
        self.check("select value from stats where name = 'binder_unmatched'", "1")


weft_test.main()
