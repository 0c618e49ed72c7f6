"""The Python package without any other library, built by the system's pip and setuptools."""

import io
import json
import os
import pickle
import signal
import sys
import textwrap
import threading

import installed
import weft_test

installed.restart_in("/usr/bin/python3")

import weft  # noqa: E402
from weft.trace_processor import TraceProcessor, TraceProcessorConfig, TraceProcessorException  # noqa: E402

EVENTS = [
    {"ph": "X", "name": "outer", "pid": 1, "tid": 1, "ts": 0, "dur": 10, "args": {"v": 1}},
    {"ph": "X", "name": "innér", "pid": 1, "tid": 1, "ts": 2, "dur": 3, "args": {"v": "two"}},
]


class Querying(weft_test.Case):
    def setUp(self):
        super().setUp()
        self.path = self.write("a trace.json", json.dumps(EVENTS))
        self.trace = self.enterContext(weft.open(self.path))

    def test_rows(self):
        result = self.trace.query("select name, dur, extract_arg(arg_set_id, 'v') v, id count from slice order by ts")
        self.trace.close()
        self.assertEqual((result.columns, len(result)), (["name", "dur", "v", "count"], 2))
        self.assertEqual(list(result), [("outer", 10000, 1, 0), ("innér", 3000, "two", 1)])
        last = result[-1]
        self.assertEqual((last.name, last["dur"], last[2], last.count), ("innér", 3000, "two", 1))
        self.assertRaisesRegex(weft.Error, "closed", self.trace.query, "select 1")

    def test_parameters(self):
        values = (None, -(2**63), 0.1, "it's\0é", b"\xff\0", "", b"")
        self.assertEqual(list(self.trace.query("select ?, ?, ?, ?, ?, ?, ?", values)), [values])
        self.assertEqual(list(self.trace.query("select name from slice where dur > ?", [3000])), [("outer",)])
        self.assertEqual(list(self.trace.query("select count(*) from slice where dur > :d", {"d": 1})), [(2,)])
        script = "create table t(x); insert into t values (?); select x + ? from t; drop table t; -- done"
        self.assertEqual(list(self.trace.query(script, [1, 2])), [(3,)])
        self.assertRaisesRegex(weft.SqlError, "no value was given for :b", self.trace.query, "select :b", {"a": 1})
        self.assertRaisesRegex(weft.SqlError, "2 values were given for 1", self.trace.query, "select ?", [1, 2])
        self.assertRaises(TypeError, self.trace.query, "select ?", [[1]])
        self.assertRaises(OverflowError, self.trace.query, "select ?", [2**63])
        self.assertEqual(len(self.trace.query("")), 0)

    def test_the_users_modules(self):
        (self.folder / "team").mkdir()
        self.write("team/sums.sql", "create perfetto view total as select sum(dur) as ns from slice")
        sql = "include perfetto module team.sums; select ns from total"
        for folders in self.folder, [self.folder]:
            self.assertEqual(list(weft.open(self.path, sql_path=folders).query(sql)), [(13000,)])
        config = TraceProcessorConfig(add_sql_packages=[str(self.folder / "team")])
        self.assertEqual(next(TraceProcessor(trace=self.path, config=config).query(sql)).ns, 13000)
        self.assertRaisesRegex(weft.Error, "absent", weft.open, self.path, sql_path=self.folder / "absent")

    def test_errors_have_their_place(self):
        with self.assertRaises(weft.SqlError) as caught:
            self.trace.query("select 'é';\nselect 'é', missing from slice")
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual(str(error), "no such column: missing (line 2, column 13, at `missing from slice`)")
        with self.assertRaises(weft.Error) as caught:
            weft.open(self.folder / "missing")
        self.assertEqual(caught.exception.file, str(self.folder / "missing"))

    def test_ctrl_c_stops_a_query(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            self.trace.query("with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n")
        self.assertEqual(self.trace.query("select count(*) from slice")[0][0], 2)

    def test_several_traces(self):
        other = self.write("b.json", json.dumps(EVENTS))
        with weft.open([self.path, other], offsets_ns=[0, 50000], same_run=True) as both:
            self.assertEqual(both.query("select max(ts), count(distinct utid) from thread_slice")[0], (52000, 1))
            self.assertEqual(both.why(2), json.loads(self.command("why", "--same-run", "--offset=50us", other, 2)))

    def command(self, name, *arguments):
        return weft_test.weft(name, self.path, *arguments, "--format", "json").stdout

    def test_answers_are_dictionaries(self):
        self.assertEqual(self.trace.report(top=1), json.loads(self.command("report", "--top", 1)))
        self.assertEqual(self.trace.why(slowest="outer"), json.loads(self.command("why", 0)))
        self.assertEqual(weft.diff(self.trace, self.path), json.loads(self.command("diff", self.path)))
        self.assertRaisesRegex(weft.Error, "nothing", self.trace.why, slowest="nothing")

    def test_perfettos_interface(self):
        data = self.path.read_bytes()
        for trace in (str(self.path), io.BytesIO(data), iter([data[:9], data[9:]])):
            with TraceProcessor(trace=trace, config=TraceProcessorConfig(verbose=False)) as processor:
                rows = processor.query("select name, dur from slice order by ts")
                self.assertEqual((len(rows), vars(next(rows))), (2, {"name": "outer", "dur": 10000}))
                self.assertEqual([row.dur for row in rows], [3000])
                self.assertRaises(TraceProcessorException, processor.query, "select nothing")


class Recording(weft_test.Case):
    def record(self, program, *flags):
        script = self.write("program.py", "import weft\n" + textwrap.dedent(program))
        self.assertEqual(weft_test.run(sys.executable, script).stderr, "")
        weft_test.weft("record", "-o", self.folder / "out.weft", *flags, "--", sys.executable, script)
        self.trace = self.enterContext(weft.open(self.folder / "out.weft"))
        self.assertEqual(self.rows("select name from stats where value and severity != 'info'"), self.losses)

    losses = []

    def rows(self, sql):
        return list(self.trace.query(sql))

    def test_scopes_instants_and_counters(self):
        self.record("""
            import contextlib, pathlib, sys
            @weft.scope("math", "factorial")
            def factorial(n):
                "Its doc."
                return n * factorial(n - 1) if n else 1
            try:
                with weft.scope("io", "load", path=pathlib.Path("/a"), name="é\\udcff", n=-3, share=0.5, ok=True,
                                box={"sides": [1, None]}, huge=2**70):
                    assert factorial(2) == 2 and factorial.__doc__ == "Its doc."
                    raise KeyError
            except KeyError:
                weft.instant("io", "failed", code=5)
            with contextlib.ExitStack() as stack:
                stack.enter_context(weft.scope("io", "stacked"))
            weft.counter("io", "queue", 3)
            weft.counter("io", "load", 0.5, unit="%")
            assert "weft._db" not in sys.modules
        """)
        self.assertEqual(
            self.rows("select category, name, depth, dur > 0 from thread_slice order by ts, depth"),
            [("io", "load", 0, 1), *[("math", "factorial", depth, 1) for depth in (1, 2, 3)]]
            + [("io", "failed", 0, 0), ("io", "stacked", 0, 1)],
        )
        self.assertEqual(
            dict(self.rows("select replace(key, 'args.', ''), display_value from args")),
            {"path": "/a", "name": "é\\udcff", "n": "-3", "share": "0.5", "ok": "true", "huge": str(2**70)}
            | {"box.sides[0]": "1", "box.sides[1]": None, "code": "5"},
        )
        self.assertEqual(self.rows("select value, unit from counters order by ts"), [(3, None), (0.5, "%")])

    def test_threads_that_share_a_scope(self):
        self.record("""
            import threading
            shared, barrier = weft.scope("test", "shared"), threading.Barrier(3)
            def work():
                with shared:
                    barrier.wait()
                    with shared:
                        barrier.wait()
            for number in range(3):
                threading.Thread(target=work, name=f"worker {number}").start()
        """)
        self.assertEqual(
            self.rows("select thread_name, count(*), max(depth), min(dur) > 0 from thread_slice group by 1"),
            [(f"worker {number}", 2, 1, 1) for number in range(3)],
        )

    def test_tasks_and_generators_that_interleave(self):
        self.record("""
            import asyncio
            @weft.scope("net", "request")
            async def request(number, before, after):
                with weft.scope("disk", "wait", number=number):
                    await before.wait()
                after.set()
            async def main():
                events = [asyncio.Event() for _ in range(4)]
                tasks = [asyncio.create_task(request(i, events[i], events[i + 1])) for i in range(3)]
                await asyncio.sleep(0)
                events[0].set()
                await asyncio.gather(*tasks)
            asyncio.run(main())
            @weft.scope("test", "numbers")
            def numbers(count):
                yield from range(count)
            short, long = numbers(1), numbers(2)
            assert [next(short), next(long), *short, *long] == [0, 0, 1]
        """)
        waits = "select extract_arg(arg_set_id, 'number') from slice where name = 'wait' and dur > 0 order by "
        self.assertEqual((self.rows(waits + "ts"), self.rows(waits + "end_ts")), ([(0,), (1,), (2,)],) * 2)
        self.assertEqual(self.rows("select name, depth, count(*) from slice group by 1, 2"), self.NESTING)
        lives = "select id from slice where name = 'numbers' order by "
        self.assertEqual(self.rows(lives + "ts"), self.rows(lives + "end_ts"))

    NESTING = [("numbers", 0, 2), ("request", 0, 3), ("wait", 1, 3)]

    def test_more_names_than_sites_and_more_arguments_than_fit(self):
        self.losses = [("events_cut",)]
        self.record("""
            for number in range(5000):
                with weft.scope("test", f"name {number}"):
                    pass
            endless = []
            endless += [endless] * 9
            weft.instant("test", "name 4999", endless=endless)
        """)
        self.assertEqual(self.rows("select count(distinct name), count(*) from slice"), [(5000, 5001)])

    def test_c_trace_points_nest_inside(self):
        prefix = os.environ["WEFT_PACKAGE_INSTALLED"]
        source = self.write("c.c", '#include <weft/trace.h>\nvoid work(void) { WEFT_SCOPE("c", "in C"); }\n')
        library = next(weft_test.Path(prefix).rglob("libweft.so"))
        weft_test.run("cc", "-shared", "-fPIC", f"-I{prefix}/include", source, library, "-o", self.folder / "c.so")
        self.record(f"""
            import ctypes
            with weft.scope("python", "in Python"):
                ctypes.CDLL("{self.folder}/c.so").work()
        """)
        self.assertEqual(self.rows("select name, depth from slice order by 2"), [("in Python", 0), ("in C", 1)])

    def test_the_example(self):
        self.record((weft_test.SOURCE / "examples/primes.py").read_text())
        self.assertEqual(self.rows("select count(*), max(value) from counter"), [(5, 430)])

    def test_wrong_use_shows_without_a_recording(self):
        self.assertRaises(TypeError, weft.scope, "only a name")
        self.assertRaises(TypeError, weft.counter, "a", "b", "three")
        self.assertFalse(weft.enabled())


weft_test.main()
