"""Every kind of event, argument, track and clock arrives intact in SQL."""

import recording
import weft_test

ARGS = (
    "select key, value_type, display_value from args where arg_set_id in (select arg_set_id from slice "
    "where {})"
)


class Features(recording.Case):
    def setUp(self) -> None:
        super().setUp()
        self.record(recording.FEATURES)

    def check_args(self, name: str, *rows: str) -> None:
        self.assertEqual(sorted(self.rows(ARGS.format(f"name = '{name}'"))), sorted(rows))

    def test_arguments(self) -> None:
        self.check_args("two", "args.small|int|-7", 'args.text|string|café "au" lait')
        self.check_args(
            "types",
            "args.int|int|-9223372036854775808",
            "args.uint|uint|18446744073709551615",
            "args.double|real|0.1",
            "args.yes|bool|true",
            "args.no|bool|false",
            "args.pointer|pointer|0xbeef",
            "args.literal|string|stored once",
            "args.part|string|abc",
        )
        self.check_args("odd", "args.null|null|", "args.empty|string|", "args.made_key|int|1")
        self.check_args(
            "nested",
            "args.box.sides[0]|int|3",
            "args.box.sides[1].deep|int|4",
            "args.box.colour|string|red",
            "args.after|int|5",
        )
        squares = [f"args.squares[{i}]|int|{i * i}" for i in range(3)]
        self.check_args("lazy", "args.calls|int|1", "args.text|string|from the stack", *squares)
        self.check_args("both ends", "args.first|int|1", "args.last|int|2")

    def test_names_and_sources(self) -> None:
        self.check(
            "select category, name, depth from slice "
            "where category like 'made%' or name in ('name', 'group') order by ts",
            "net,debug|group|0",
            "made.category|made name|0",
            "net|name|1",
            "made.category|inner|1",
            "made.category|de name|0",
        )
        lines = (weft_test.SOURCE / "tests/sdk/programs/features.c").read_text().splitlines()
        line = next(number for number, text in enumerate(lines, 1) if '"verbose"' in text)
        self.check(
            "select source_file like '%features.c', source_line from slice where name = 'verbose'",
            f"1|{line}",
        )
        self.check("select distinct thread_name, process_name from thread_slice", "the main thread|featured")
        self.check("select str_value from metadata where name = 'build.version'", "1.2")

    def test_counters(self) -> None:
        self.check(
            "select name, unit, value from counter join counter_track t on track_id = t.id order by name",
            "exact|bytes|9223372036854775806",
            "own||3.0",
            "ratio||0.25",
            "size||4.0",
            "temperature|C|61.0",
        )
        self.check("select name from thread_counter_track", "own")

    def test_async_and_flows(self) -> None:
        self.check(
            "select name, depth, dur > 0, extract_arg(arg_set_id, 'url'), extract_arg(arg_set_id, 'status') "
            "from slice where name in ('request', 'headers') order by ts",
            "request|0|1|/a|200",
            "request|0|1||",
            "headers|1|0||",
        )
        self.check(
            "select o.name, i.name "
            "from flow join slice o on o.id = slice_out join slice i on i.id = slice_in "
            "where o.category = 'job' order by 1, 2",
            "produce|consume",
            "produce|relay",
            "relay|consume",
        )

    def test_tracks_and_clocks(self) -> None:
        self.check(
            "select s.name, ts - (select int_value from metadata where name = 'now'), dur, t.name, p.name "
            "from slice s join process_track t on t.id = track_id left join track p on p.id = t.parent_id "
            "where category = 'gpu' order by ts",
            "complete|0|1234|gpu|",
            "draw|1000|2000|queue|gpu",
            "upload|2000|500|gpu|",
            "blit|4000|500|queue|gpu",
        )
        self.check(
            "select s.name from slice s join thread_track t on t.id = track_id where t.name = 'side'",
            "scope on track",
        )
        self.check(
            "select name from slice where track_id not in (select id "
            "from thread_track union select id from process_track)",
            "everywhere",
        )
        self.check(
            "select name from slice where parent_id = (select id from slice where name = 'around') "
            "order by name",
            "boottime",
            "monotonic",
            "realtime",
        )
        self.check(
            "select name, value from stats where value > 0 and severity != 'info'", "clock_not_synced|1"
        )

    def test_tasks(self) -> None:
        self.check(
            "select t.name, type_id, priority, queue_dur, run_dur, total_dur, thread.name "
            "from task t join thread using (utid) order by post_ts",
            "paint|7|2|500|300|800|the main thread",
            "paint|7|2|800|100|900|the main thread",
            "UnknownEvent|8|-1|0|0|0|the main thread",
        )
        self.check(
            "select o.name, o.dur, i.name, i.dur, extract_arg(o.arg_set_id, 'prio'), "
            "extract_arg(i.arg_set_id, 'type_id') "
            "from flow join slice o on o.id = slice_out join slice i on i.id = slice_in "
            "where o.category = 'task' order by i.ts",
            "QueueWait[paint]|500|Dispatch[paint]|300|2|7",
            "QueueWait[paint]|800|Dispatch[paint]|100|2|7",
            "QueueWait[UnknownEvent]|0|Dispatch[UnknownEvent]|0|-1|8",
        )

    def test_filters(self) -> None:
        facts = "select name, int_value from metadata where name in ('evaluations', 'net_enabled') order by 1"
        self.check(facts, "evaluations|0", "net_enabled|1")
        self.record("--categories", "net.*,made.*,gc,-net.verbose", recording.FEATURES)
        self.check("select distinct category from slice order by 1", "gc", "made.category")
        self.check(facts, "evaluations|1", "net_enabled|0")

    def test_every_way_of_recording_gives_the_same(self) -> None:
        everything = (
            "select category, s.name, key, display_value from slice s left join args using (arg_set_id) "
            "order by 1, 2, 3, 4"
        )
        expected = self.rows(everything)
        self.run_alone(recording.FEATURES)
        self.check(everything, *expected)
        self.run_alone(recording.FEATURES, WEFT_RING="64K", WEFT_CLOCK="monotonic")
        self.check(everything, *expected)
        self.record("--ring", "4M", recording.FEATURES)
        self.check(everything, *expected)


class Languages(recording.Case):
    def test_cxx(self) -> None:
        self.record(recording.PROGRAMS / "temporaries")
        self.check(
            "select name, depth, dur >= 0, display_value from slice join args using (arg_set_id) order by ts",
            f"in_inline_function|0|1|{'x' * 40}1",
            f"in_inline_function|0|1|{'x' * 40}2",
            "throws|0|1|3",
            "caught|0|1|unwinds the scope",
            "callback threw|0|1|4",
        )
        self.check("select sum(value) from counter", "3.5")


weft_test.main()
