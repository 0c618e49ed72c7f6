"""weft query as people use it: formats, flags, mistakes, signals and the shell."""

import json
import os
import pty
import select
import signal
import subprocess
import time

import weft_test
from weft_test import weft

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n)"
NAMES = ["plain", 'a,"b"\nc', "=SUM(A1)", "\x1b[31mred", "日本語"]


class Query(weft_test.Case):
    def setUp(self) -> None:
        super().setUp()
        events = [{"ph": "X", "name": name, "ts": 10 * i, "dur": 5, "pid": 1, "tid": 1} for i, name in enumerate(NAMES)]
        self.trace = self.write("t.json", json.dumps(events))

    def out(self, *arguments: object) -> str:
        return weft("query", self.trace, *arguments).stdout

    def test_table_aligns_and_escapes(self) -> None:
        lines = self.out("select name, ts from slice where id in (0, 4)").splitlines()
        self.assertEqual(lines, ["name       ts", "------  -----", "plain       0", "日本語  40000"])
        self.assertNotIn("\x1b", self.out("select name, 1 as '\x1b' from slice"))

    def test_long_table_has_one_head(self) -> None:
        lines = self.out(ENDLESS + " select i from n limit 2500").splitlines()
        self.assertEqual([int(line) for line in lines[2:]], list(range(1, 2501)))

    def test_csv_quotes_only_where_needed(self) -> None:
        text = self.out("select name, null n, -1.5 r from slice limit 3", "--format", "csv")
        self.assertEqual(text, 'name,n,r\nplain,,-1.5\n"a,""b""\nc",,-1.5\n=SUM(A1),,-1.5\n')
        self.assertEqual(self.out("select id from slice where 0", "--format=csv"), "id\n")

    def test_spreadsheet_defuses_formulas(self) -> None:
        text = self.out("select name '@n', -1 m, ' +1' p, 'a;=1' s from slice where id = 2", "--spreadsheet")
        self.assertEqual(text, "'@n,m,p,s\n'=SUM(A1),-1,' +1,\"a;=1\"\n")

    def test_json_keeps_types(self) -> None:
        rows = json.loads(self.out("select name, 9007199254740993 i, 1e999 r, null n from slice", "--format", "json"))
        self.assertEqual(rows, [{"name": name, "i": 2**53 + 1, "r": float("inf"), "n": None} for name in NAMES])
        self.assertEqual(json.loads(self.out("select 1 where 0", "--format", "json")), [])

    def test_statements_run_up_to_the_first_mistake(self) -> None:
        sql = "-- two\ncreate table t as select 1 a; select * from t; select 2 b;\nselect\n  nope from slice; select 3"
        result = weft("query", self.trace, sql, "--format", "csv", status=1)
        self.assertEqual(result.stdout, "a\n1\n\nb\n2\n")
        self.assertRegex(result.stderr, r"no such column: nope \(line [34]")

    def test_misplaced_sql_is_wrong_usage(self) -> None:
        script = self.write("a.sql", "select 1")
        self.assertIn("put -f before it", weft("query", self.trace, script, status=2).stderr)
        self.assertIn("before the SQL", weft("query", "select 1", self.trace, status=2).stderr)
        self.assertIn("one file", weft("query", self.trace, "-f", script, "-f", script, status=2).stderr)

    def test_sql_from_files_and_pipes(self) -> None:
        sql = "select count(*) n -- all;\r\nfrom slice"
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            self.assertEqual(self.out("-f", self.write("q.sql", sql.encode(encoding)), "--format", "csv"), "n\n5\n")
        self.assertEqual(weft("query", self.trace, input=".format csv\n" + sql).stdout, "n\n5\n")
        self.assertEqual(weft("query", "-", sql, "--format", "csv", input=self.trace.read_text()).stdout, "n\n5\n")
        failed = weft("query", self.trace, input="-- first\n.timer off\n\noops;\nselect 1;", status=1)
        self.assertEqual((failed.stdout, "(line 4," in failed.stderr), ("", True))
        self.assertEqual(self.out("-f", self.write("q.sql", sql.replace("\n", "")), "--format", "csv"), "n\n5\n")
        self.assertIn("holds no statement", weft("query", self.trace, "-- nothing").stderr)
        self.assertIn("not text", weft("query", self.trace, "-f", self.write("z", b"select 1\0;"), status=1).stderr)
        self.assertIn("thread_slice", self.out(".tables").splitlines())
        self.assertEqual(self.out(".schema trace_bounds"), "trace_bounds: start_ts, end_ts\n")

    def test_dot_commands_work_in_every_script(self) -> None:
        inner = self.write("inner.sql", ".format csv\r\nselect 1 a;\r\n")
        script = f".read {inner}\n/*\n.quit\n*/ select 2 +\n.5 b; -- then\n  .format json\nselect 3 c;\n.quit\noops;"
        expected = 'a\n1\n\nb\n2.5\n[\n{"c":3}\n]\n'
        self.assertEqual(self.out("-f", self.write("q.sql", script)), expected)
        self.assertEqual(self.out(script), expected)
        self.assertEqual(weft("query", self.trace, input=script).stdout, expected)
        failed = weft("query", self.trace, "-f", self.write("q.sql", ".timer off\n.nope\nselect 1;"), status=1)
        self.assertEqual(failed.stdout, "")
        self.assertIn("q.sql: unknown command .nope (line 2)", failed.stderr)
        loop = self.write("loop.sql", f".read {self.folder / 'loop.sql'}")
        self.assertIn("read itself", weft("query", self.trace, "-f", loop, status=1).stderr)

    def test_offsets(self) -> None:
        other = self.write("other.json", self.trace.read_text())
        sql = "select min(ts) from slice group by file_id"
        cases: tuple[tuple[list[object], str], ...] = (
            (["--offset", "-1.5ms", self.trace, other], "-1500000\n0"),
            ([self.trace, other, "--offset=2us"], "0\n2000"),
            (["--offset", "other.json=7", self.trace, other], "0\n7"),
        )
        for arguments, starts in cases:
            self.assertEqual(weft("query", *arguments, sql, "--format", "csv").stdout, f"min(ts)\n{starts}\n")

    def test_wrong_usage(self) -> None:
        cases: tuple[tuple[list[object], str], ...] = (
            ([], "name a trace"),
            (["select 1"], "name a trace"),
            ([self.trace, "--format", "xml"], "table|csv|json"),
            ([self.trace, "--nope"], "unknown option --nope"),
            ([self.trace, "--memory"], "needs a value"),
            ([self.trace, "--offset", "x=1"], "none of the traces"),
            ([self.trace, "select 1", "-f", "q.sql"], "not both"),
            (["-"], "standard input"),
        )
        for arguments, message in cases:
            self.assertIn(message, weft("query", *arguments, status=2).stderr)
        self.assertIn("unknown command", weft("qeury", status=2).stderr)
        self.assertIn("Examples:", weft("help", "query").stdout)
        self.assertIn("absent.json", weft("query", self.trace, "absent.json", status=1).stderr)

    def test_warnings_fail_only_when_strict(self) -> None:
        cut = self.write("cut\x1b.json", self.trace.read_text()[:-20])
        errors = weft("query", cut, "select 1").stderr
        self.assertRegex(errors, r"warning: .*cut.*\.json: byte \d+")
        self.assertNotIn("\x1b", errors)
        self.assertEqual(weft("query", cut, "select 1", "--strict", status=1).stdout, "")

    def start(self, sql: str) -> "subprocess.Popen[bytes]":
        command = [str(weft_test.WEFT), "query", str(self.trace), sql, "--format", "csv"]
        process = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.addCleanup(process.kill)
        assert process.stdout
        process.stdout.readline()
        return process

    def test_ctrl_c_stops_a_query(self) -> None:
        process = self.start(f"select 1; {ENDLESS} select count(*) from n")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.communicate(timeout=120)[1], b"weft: interrupted\n")
        self.assertEqual(process.returncode, 130)

    def test_output_that_fails(self) -> None:
        process = self.start(ENDLESS + " select i from n")
        assert process.stdout and process.stderr
        process.stdout.close()
        self.assertEqual((process.wait(120), process.stderr.read()), (141, b""))
        for redirection in (">/dev/full", ">&-"):
            script = f'"$0" query "$1" "select 1" {redirection}'
            errors = weft_test.run("sh", "-c", script, weft_test.WEFT, self.trace, status=1).stderr
            self.assertIn("cannot write to standard output", errors)

    def converse(self, *exchanges: tuple[str, str]) -> None:
        """Types each text into a shell at its prompt, and waits for the answer and the next prompt."""
        pid, terminal = pty.fork()
        if pid == 0:
            environment = {**os.environ, "XDG_STATE_HOME": str(self.folder), "TERM": "xterm", "HOME": str(self.folder)}
            os.execve(weft_test.WEFT, ["weft", "query", str(self.trace)], environment)
        try:
            for typed, wanted in (("", ""), *exchanges):
                os.write(terminal, typed.encode())
                seen, deadline = "", time.monotonic() + 120
                while not (wanted in seen and (wanted.startswith("running") or "> " in seen.partition(wanted or "\n")[2])):
                    self.assertTrue(select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0], seen)
                    seen += os.read(terminal, 4096).decode(errors="replace")
            os.write(terminal, b"\x04")
            deadline = time.monotonic() + 60
            while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
                self.assertLess(time.monotonic(), deadline, "Ctrl-D did not end the shell")
                time.sleep(0.01)
            self.assertEqual(ended[1], 0)
        finally:
            os.close(terminal)

    def test_shell(self) -> None:
        self.converse(
            (".tab\t\n", "thread_counter_track"),
            ("select 111 *\n", "\n"),
            ("count(*) from thread_sl\t;\n", "555"),
            ("oops;\n", "syntax error"),
            (f"select 'run' || 'ning'; {ENDLESS} select count(*) from n;\n", "running"),
            ("\x03", "interrupted"),
            ("select 'half\n", "\n"),
            ("\x03", "\n"),
            ("select 6 * 7 * 101;\n", "4242"),
        )
        self.converse(("\x1b[A\n", "4242"))


weft_test.main()
