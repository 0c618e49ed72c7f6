"""`weft view` as a command and as a server, on loopback."""

import http.client
import json
import os
import signal
import struct
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import weft_test

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"
EVENTS = [
    {"ph": "X", "name": "Load", "ts": 0, "dur": 100, "pid": 1, "tid": 1, "args": {"path": "/etc/Hosts"}},
    {"ph": "X", "name": "parse", "ts": 10, "dur": 20, "pid": 1, "tid": 1, "args": {"size": 42}},
    {"ph": "X", "name": "parse", "ts": 40, "dur": 50, "pid": 1, "tid": 1, "args": {"rows": 42}},
    {"ph": "X", "name": "parse", "ts": 20, "dur": 5, "pid": 1, "tid": 2},
    {"ph": "X", "name": "=1+1", "ts": 95, "dur": 5, "pid": 1, "tid": 2},
]


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Served(weft_test.Case):
    def serve(self, *arguments: object, **options: Any) -> None:
        command = [str(word) for word in (weft_test.WEFT, "view", *arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options)
        self.addCleanup(self.stop)
        assert self.process.stdout
        self.url = urlsplit(self.process.stdout.readline().decode().strip())
        self.process.stdout.close()

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.assertEqual(self.process.wait(60), 0)

    def send(self, path: str, body: str | None = None, **headers: str) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self.url.netloc, timeout=60)
        self.addCleanup(connection.close)
        path = path if path.startswith("/") else self.url.path + path
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection

    def get(self, path: str, body: str | None = None, status: int = 200, **headers: str) -> bytes:
        response = self.send(path, body, **headers).getresponse()
        content = response.read()
        self.assertEqual(response.status, status, content)
        return content

    def ask(self, name: str, body: str | None = None, **parameters: object) -> Any:
        return json.loads(self.get(f"api/{name}?{urlencode(parameters)}", body))

    def cell(self, sql: str) -> int:
        return int(self.ask("sql", sql)["rows"][0][0][0])


class SmallTrace(Served):
    def setUp(self) -> None:
        super().setUp()
        self.trace = self.write("small.json", json.dumps(EVENTS))
        self.serve(self.trace, "--no-open")

    def test_serves_the_page_under_a_strict_policy(self) -> None:
        self.assertEqual(self.url.hostname, "127.0.0.1")
        response = self.send("").getresponse()
        self.assertEqual(response.read(), (weft_test.SOURCE / "ui/index.html").read_bytes())
        policy = response.headers["Content-Security-Policy"]
        self.assertIn("default-src 'none'", policy)
        self.assertNotIn("unsafe", policy)
        self.assertEqual(self.send(self.url.path[:-1]).getresponse().headers["Location"], self.url.path)
        self.get("missing.js", status=404)

    def test_listens_on_loopback_alone(self) -> None:
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        listening = [fields[1] for fields in sockets if fields[3] == "0A" and fields[1].endswith(f":{self.url.port:04X}")]
        self.assertEqual(listening, [f"0100007F:{self.url.port:04X}"])

    def test_wants_the_token_its_host_and_its_origin(self) -> None:
        token = self.url.path.strip("/")
        other = token[:-1] + ("0" if token[-1] != "0" else "1")
        for path in ("/", "/api/trace", f"/{other}/", f"/{token[:-1]}/", f"/{token}0/"):
            self.get(path, status=403)
        for host in ("weft.invalid", "localhost.weft.invalid", "127.0.0.1.weft.invalid:80"):
            self.get("", status=403, Host=host)
        for origin in ("http://weft.invalid", "null", "http://127.0.0.1:1"):
            self.get("api/sql", "select 1", status=403, Origin=origin)
        self.get("api/sql", "select 1", Origin=f"http://{self.url.netloc}")
        self.get("api/sql", "select 1", Host="localhost:9999", Origin="http://localhost:9999")  # A tunnel.

    def test_other_programs_cookies_do_no_harm(self) -> None:
        for count in (5, 180):
            cookies = "; ".join(f"program{i}={'x' * 4000}" for i in range(count))
            self.get("", Cookie=cookies)
            self.get("api/sql", "select 1", Cookie=cookies)

    def test_a_kind_of_track_goes_by_its_name_or_its_first_number(self) -> None:
        series = self.ask("trace")["series"]
        self.assertEqual(list(series)[:4], ["slice", "counter", "sched", "thread_state"])
        self.assertEqual(series["slice"], [[0, 3, 2, 0], [1, 2, 1, 3]])
        items = "api/items?begin=0&end=100000&cells=100"
        self.assertEqual(self.get(items, "slice:0:0:2"), self.get(items, "0:0:0:2"))
        self.get(items, "slices:0:0:2", status=400)

    def test_sql_cannot_write_attach_or_read_files(self) -> None:
        target = self.folder / "made.db"
        for sql in (
            "create table t(a)",
            "create temp view v as select 1",
            "delete from slice",
            f"attach '{target}' as other",
            f"vacuum into '{target}'",
            f"select readfile('{self.trace}')",
            f"select load_extension('{target}')",
            "pragma writable_schema = 1",
        ):
            with self.subTest(sql):
                self.get("api/sql", sql, status=400)
        self.assertFalse(target.exists())
        self.assertEqual(self.cell("select count(*) from slice"), 5)

    def test_a_slow_query_blocks_nothing_and_ends_with_its_client(self) -> None:
        def ticks() -> int:
            return int(Path(f"/proc/{self.process.pid}/stat").read_text().split()[13])

        def threads() -> int:
            return len(os.listdir(f"/proc/{self.process.pid}/task"))

        idle_threads, idle_ticks = threads(), ticks()
        slow = self.send("api/sql", ENDLESS)
        wait_for(lambda: ticks() > idle_ticks + 3)
        self.get("api/items?begin=0&end=100000&cells=100", "0:0:0:2", Connection="close")
        slow.close()
        wait_for(lambda: threads() <= idle_threads)
        self.send("api/sql", ENDLESS)  # Ctrl-C must end this one.

    def test_sql_keeps_types_and_digits(self) -> None:
        found = self.ask("sql", "select 9007199254740993 as n, 1.5, 'a', null")
        self.assertEqual(found["rows"], [[["9007199254740993"], {"real": 1.5}, "a", None]])
        self.assertIn(b"no such table: nothing", self.get("api/sql", 'select * from "nothing"', status=400))
        many = "with recursive n(i) as (select 1 union all select i + 1 from n limit 20000) select i from n"
        self.assertTrue(self.ask("sql", many)["more"])
        self.assertEqual(self.get("api/csv", many).count(b"\n"), 20001)
        self.assertEqual(self.get("api/csv", "select name from slice where ts = 95000"), b"name\n'=1+1\n")

    def test_search_goes_round_in_time_order(self) -> None:
        def found(text: str, direction: int = 1, ts: int = -1) -> tuple[int, int, int]:
            result = self.ask("search", text=text, ts=ts, id=-1, direction=direction)
            return result["count"], result["rank"], self.cell(f"select ts from slice where id = {result['slice']}")

        self.assertEqual(found("PARS"), (3, 1, 10000))
        self.assertEqual(found("parse", ts=11000), (3, 2, 20000))
        self.assertEqual(found("parse", ts=41000), (3, 1, 10000))
        self.assertEqual(found("parse", -1, 39000), (3, 2, 20000))
        self.assertEqual(found("parse", -1), (3, 3, 40000))
        self.assertEqual(found("hosts"), (1, 1, 0))
        self.assertEqual(found("42"), (2, 1, 10000))
        self.assertEqual(found("rows=42"), (1, 1, 40000))
        self.assertEqual(found("size="), (1, 1, 10000))
        self.assertEqual(found("=1+"), (1, 1, 95000))
        self.assertEqual(self.ask("search", text="size=4", ts=0, id=-1, direction=1)["count"], 0)

    def test_peers_are_those_of_the_name(self) -> None:
        peers = self.ask("peers", slice=self.cell("select id from slice where dur = 20000"))
        self.assertEqual([peers[key] for key in ("count", "min", "max", "shorter", "longer")], [3, 5000, 50000, 1, 1])
        self.assertEqual(peers["slowest"], self.cell("select id from slice where dur = 50000"))
        self.assertEqual([index for index, bar in enumerate(peers["bars"]) if bar["count"]], [0, peers["bar"], 39])

    def test_an_area_is_cut_to_its_tracks_and_times(self) -> None:
        track = self.cell("select track_id from slice where name = 'Load'")
        area = {by: self.ask(by, str(track), begin=20000, end=50000)[by] for by in ("names", "stacks")}
        rows = [(row["name"], row["count"], row["total"], row["self"]) for row in area["names"]]
        self.assertEqual(rows, [("parse", 2, 20000, 20000), ("Load", 1, 30000, 10000)])
        self.assertEqual([(row["depth"], row["total"]) for row in area["stacks"]], [(0, 30000), (1, 20000)])

    def test_a_first_answer_keeps_to_its_limit_and_says_so(self) -> None:
        names = self.ask("names", "0,1", begin=0, end=100000, limit=2)
        self.assertTrue(names["partial"] and 1 <= names["count"] <= 2, names)
        self.assertNotIn("partial", self.ask("names", "0,1", begin=0, end=100000, limit=5))
        self.assertTrue(self.ask("profile", "0,1", of="slice", view="top-down", limit=2)["partial"])
        peers = self.ask("peers", slice=1, limit=2)
        self.assertEqual((peers["partial"], peers["count"]), (True, 1))
        for direction, ts, expected in ((1, 11000, 20000), (-1, 41000, 40000)):
            found = self.ask("search", text="parse", ts=ts, id=-1, direction=direction, limit=1)
            self.assertEqual((found["partial"], found["count"]), (True, 1))
            self.assertEqual(self.cell(f"select ts from slice where id = {found['slice']}"), expected)

    def test_bad_parameters_are_named(self) -> None:
        for path, body, cause in (
            ("items?begin=5&end=1&cells=1", "", b"`end`"),
            ("items?begin=0&end=1&cells=99999", "", b"`cells`"),
            ("items?begin=0&end=1&cells=1", "9:0:0:1", b"KIND:ID"),
            ("items?begin=0&end=1&cells=1", "0:0:0:99999", b"at most"),
            ("peers?slice=5", None, b"`slice`"),
            ("why?slice", None, b"`slice`"),
            ("names?begin=0&end=1", "x", b"track ids"),
            ("profile?of=flow&view=focus", "", b"`of`"),
            ("profile?of=slice", "", b"`view`"),
            ("sql", "-- nothing", b"no query"),
            ("snapshot", "", b"not a running program"),
        ):
            self.assertIn(cause, self.get(f"api/{path}", body, status=400))
        self.get("api/trace?generation=7", status=409)
        self.get("api/sql", " " * (9 << 20), status=413)

    def test_a_taken_port_is_explained(self) -> None:
        result = weft_test.weft("view", self.trace, "--no-open", "--port", self.url.port, status=1)
        self.assertIn(f"cannot listen on port {self.url.port}", result.stderr)


class Command(Served):
    def test_an_answer_follows_the_cells_and_counts_every_slice(self) -> None:
        events = ",".join(f'{{"ph":"X","name":"n","ts":{i},"dur":0.5,"pid":1,"tid":1}}' for i in range(50000))
        self.serve(self.write("many.json", f"[{events}]"), "--no-open")
        for cells in (10, 1000):
            answer = self.get(f"api/items?begin=0&end=50000000&cells={cells}", "0:0:0:1")
            (records,) = struct.unpack_from("<I", answer)
            self.assertTrue(cells / 2 <= records <= cells, records)
            self.assertEqual(sum(count for (count,) in struct.iter_unpack("<16xI12x", answer[24 : 24 + 32 * records])), 50000)

    def test_merged_samples_show_each_stack_in_proportion_to_its_time(self) -> None:
        leaves = [{"id": id, "callFrame": {"functionName": name}} for id, name in ((2, "work"), (3, "collect"))]
        nodes = [{"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2, 3]}, *leaves]
        samples, deltas = ([2] * 8 + [3]) * 20000, [0] + ([100] * 8 + [200]) * 20000
        profile = {"nodes": nodes, "startTime": 0, "endTime": 20000000, "samples": samples, "timeDeltas": deltas[:-1]}
        self.serve(self.write("long.cpuprofile", json.dumps(profile)), "--no-open")
        for cells in (500, 8000):
            answer = self.get(f"api/items?begin=0&end=20000000000&cells={cells}", "sample:0:0:1")
            end = 24 + 32 * struct.unpack_from("<I", answer)[0]
            names = json.loads(answer[end:])
            shown = [names[names[key][1]] for (key,) in struct.iter_unpack("<28xI", answer[24:end])]
            self.assertAlmostEqual(shown.count("collect") / len(shown), 0.2, delta=0.07)

    def test_opens_the_browser(self) -> None:
        opened = self.folder / "opened"
        browser = self.write("browser", f'#!/bin/sh\necho "$1" >{opened}.new && mv {opened}.new {opened}\n')
        browser.chmod(0o755)
        self.serve(self.write("a.json", json.dumps(EVENTS)), env={**os.environ, "BROWSER": str(browser)})
        wait_for(opened.exists)
        self.assertEqual(opened.read_text().strip(), self.url.geturl())

    def test_refuses_what_it_cannot_show(self) -> None:
        result = weft_test.weft("view", self.write("notes.txt", "not a trace"), "--no-open", status=1)
        self.assertEqual(result.stdout, "")
        self.assertIn("notes.txt", result.stderr)
        for arguments in ("", "a.json --pid 1", "a.json --port 70000", "a.json --follow", "a.json --end 1s"):
            weft_test.weft("view", *arguments.split(), status=2)
        self.assertIn(str(os.getpid()), weft_test.weft("view", "--no-open", "--pid", os.getpid(), status=1).stderr)


weft_test.main()
