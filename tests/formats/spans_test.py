"""Reading OpenTelemetry's and Jaeger's spans, and explaining and comparing requests."""

import base64
import json
import random
import re
from dataclasses import replace

import trace_case
import weft_test
from span_builders import CHECKOUT, WRITERS, Span, jaeger_json, otlp_document, otlp_json, otlp_lines, otlp_protobuf
from trace_case import rows

SPANS = "select process_name, name, dur / 1000 from thread_slice where dur > 0 order by ts"
ALL_SPANS = (
    "shop,checkout,200;shop,reserve,50;shop,price,98;stock,count,40;shop,charge,70;bank,debit,60;shop,publish,3;"
    "mail,send,207;audit,batch,100"
)
NESTED = "select p.name, s.name from slice s join slice p on p.id = s.parent_id order by s.ts"
FLOWS = """select o.name, f.name, i.name from flow f join slice o on o.id = slice_out join slice i on i.id = slice_in
           order by i.ts"""
ALL_FLOWS = "checkout,child,price;reserve,child,count;charge,child,debit;publish,detached child,send;debit,link,batch"
PATH = "select name, dur / 1000 from critical_path((select id from slice where name = 'checkout'))"
ALL_PATH = "checkout,12;price,98;checkout,10;charge,5;debit,60;charge,5;checkout,2;publish,3;checkout,5"


def args_of(name):
    return f"select key, display_value from args join slice using (arg_set_id) where name = '{name}' order by key"


class Reading(trace_case.Case):
    def test_every_encoding_gives_the_same_tables(self):
        for write in WRITERS:
            with self.subTest(write.__name__):
                self.load(write(CHECKOUT))
                self.check(SPANS, ALL_SPANS)
                self.check(NESTED, "checkout,reserve;price,cache miss;checkout,charge;checkout,publish")
                self.check(FLOWS, ALL_FLOWS)
                self.check(PATH, ALL_PATH)
                self.check("select extract_arg(arg_set_id, 'key') from slice where name = 'cache miss'", "7")
                self.check(
                    f"select * from ({args_of('debit')}) where key not in ('resource', 'otel.scope.name')",
                    f'amount,12;iban,é"1;ok,true;parent_span_id,{5:016x};rate,0.5;span.kind,server;span_id,{6:016x};'
                    f"trace_id,{1:032x}",
                )

    def test_nested_attributes(self):
        span = Span("s", "a", 0, 1, 1, attributes={"list": [1, ["x"]], "map": {"in": 2}})
        for write in otlp_json, otlp_protobuf:
            self.load(write([span]))
            self.check(f"select * from ({args_of('a')}) limit 3", "list[0],1;list[1][0],x;map.in,2")

    def test_how_other_printers_spell_json(self):
        text = json.dumps(otlp_document(CHECKOUT))

        def in_base64(match):
            return f'Id": "{base64.b64encode(bytes.fromhex(match[1])).decode()}"'

        def reversed_members(value):
            if isinstance(value, dict):
                return {key: reversed_members(value[key]) for key in reversed(value)}
            return [reversed_members(item) for item in value] if isinstance(value, list) else value

        spellings = {
            "indented": json.dumps(otlp_document(CHECKOUT), indent=2),
            "resources and keys last": json.dumps(reversed_members(otlp_document(CHECKOUT))),
            "snake case": re.sub(r'"\w+":', lambda key: re.sub("[A-Z]", lambda c: "_" + c[0].lower(), key[0]), text),
            "base64 ids": re.sub(r'Id": "(\w+)"', in_base64, text),
            "capital ids": re.sub(
                r'(?<=parentSpanId": )"\w+"', lambda id: id[0].upper(), text.replace('0001"', '000a"')
            ),
            "bare numbers": re.sub(r'"(\d{19})"', r"\1", text),
            "named kinds": text.replace('"kind": 4', '"kind": "SPAN_KIND_PRODUCER"'),
            "Tempo": text.replace("resourceSpans", "batches"),
            "Jaeger's server": f'{{"result": {text}}}',
            "old names": text.replace('"scope', '"instrumentationLibrary'),
            "a list of messages": f"[{text}]",
        }
        for name, spelled in spellings.items():
            with self.subTest(name):
                self.load(spelled.encode())
                self.check(SPANS, ALL_SPANS)
                self.check(FLOWS, ALL_FLOWS)
                self.check(
                    "select extract_arg(arg_set_id, 'otel.scope.name'), extract_arg(arg_set_id, 'amount'),"
                    " extract_arg(arg_set_id, 'span_id') from slice where name = 'debit'",
                    f"lib,12,{6:016x}",
                )

    def test_resources_are_in_the_metadata(self):
        document = otlp_document([Span("s", "a", 0, 1, 1), Span("t", "b", 1, 2, 2)])
        document["resourceSpans"][1]["resource"]["attributes"] = [
            {"key": "service.name", "value": {"stringValue": "s"}},
            {"key": "host.name", "value": {"stringValue": "two"}},
        ]
        self.load(json.dumps(document).encode())
        self.check("select count(distinct upid) from thread_slice", "1")
        self.check(
            "select s.name, str_value from slice s join metadata m"
            " on m.name = 'resource[' || extract_arg(arg_set_id, 'resource') || '].host.name'",
            "b,two",
        )

    def test_relations_hold_across_files(self):
        files = [
            self.write(f"{service}.spans", write([span for span in CHECKOUT if span.service == service]))
            for service, write in zip(["bank", "stock", "shop", "mail", "audit"], WRITERS)
        ]
        self.trace = self.folder
        self.check(FLOWS, ALL_FLOWS)
        self.check(PATH, ALL_PATH)
        self.assertEqual(rows(files[0], "select value from stats where name = 'span_parent_missing'"), "1")

    def test_the_path_survives_conversion(self):
        self.load(otlp_json(CHECKOUT))
        for ending in "json", "pftrace", "weftdb":
            with self.subTest(ending):
                weft_test.weft("convert", self.trace, "-o", self.folder / f"out.{ending}")
                self.assertEqual(rows(self.folder / f"out.{ending}", PATH), ALL_PATH)

    def test_every_relation_is_kept_and_none_is_made_up(self):
        rng = random.Random(5)
        spans = []
        for number in range(1, 3000):
            parent = rng.choice(spans[-20:]) if spans and rng.random() < 0.9 else None
            start = rng.randint(parent.start - 1, parent.end) if parent else rng.randint(9, 5000)
            end = start + rng.choice([0, 1, rng.randint(0, 40)])
            if parent and rng.random() < 0.2:
                start, end = parent.start, parent.end
            spans.append(Span(rng.choice("ab"), str(number), start, end, number, parent.id if parent else 0))
        wanted = sorted([str(span.parent), span.name] for span in spans if span.parent)
        rng.shuffle(spans)
        for write in otlp_json, otlp_lines:  # Both are longer than the pieces that are read at a time.
            self.load(write(spans))
            found = weft_test.query(self.trace, NESTED) + [row[::2] for row in weft_test.query(self.trace, FLOWS)]
            self.assertEqual(sorted(found), wanted)
            self.check("select sum(value) from stats where name = 'slice_overlap'", "0")
        self.check("select count(*) from slice s where dur != (select total(dur) from critical_path(s.id))", "0")

    def test_parents_in_a_loop(self):
        self.load(otlp_json([Span("s", "a", 0, 9, 1, 2), Span("s", "b", 0, 9, 2, 1), Span("s", "c", 0, 9, 3, 3)]))
        self.check("select sum(p.dur) from slice s, critical_path(s.id) p", "27000")

    def test_damage_does_not_move_spans_to_another_service(self):
        for write, name in (otlp_json, b'"name":"count"'), (otlp_lines, b'"name":"count"'):
            self.load(write(CHECKOUT).replace(name, b'"name":count"'), faults="span_damaged,1")
            self.check(SPANS, ALL_SPANS.replace("stock,count,40;", ""))
        self.load(jaeger_json(CHECKOUT).replace(b'"send"', b'send"'), faults="span_damaged,1")
        self.check(SPANS, ALL_SPANS.replace("mail,send,207;", ""))

    def test_what_is_not_read_is_counted(self):
        logs = b'{"resourceLogs": [{"resource": {}}]}\n'
        text = otlp_lines(CHECKOUT[:1]).replace(b'"links"', b'"droppedEventsCount":3,"links"')
        self.load(text, logs, faults="span_dropped_by_sender,3;span_other_signal,1")
        result = weft_test.weft("query", self.write("logs", logs), "select 1", status=1)
        self.assertIn("metrics or logs", result.stderr)

    def test_attributes_that_nest_beyond_the_limit(self):
        value = 1
        for _ in range(70):
            value = [value]
        for write in otlp_json, otlp_protobuf:
            self.load(write([Span("s", "a", 0, 1, 1, attributes={"deep": value})]), faults="span_value_too_deep,1")


def requests(count, seed, debit_longer=0):
    """Copies of the checkout, with some noise. A longer debit delays all that follows it."""
    rng = random.Random(seed)
    spans = []
    for trace in range(1, count + 1):
        delays = {50: rng.randint(0, 4), 150: debit_longer + rng.randint(0, 4)}

        def moved(time):
            return trace * 150 + time + sum(delay for after, delay in delays.items() if time > after)

        spans += [
            replace(span, trace=trace, start=moved(span.start), end=moved(span.end), events=[])
            for span in CHECKOUT[:-1]
        ]
    return spans


class Answers(trace_case.Case):
    def test_why_names_the_service_on_the_critical_path(self):
        trace = self.write("t", otlp_json(requests(30, 1)[:-8] + requests(30, 1, debit_longer=900)[-8:]))
        for flag in "--slowest", "--tail":
            first = (
                weft_test.weft("why", trace, flag, "checkout")
                .stdout.split("Along the critical path\n")[1]
                .split("\n")[0]
            )
            self.assertIn("in debit of bank, called by charge of shop", first)

    def test_the_report_gives_the_mean_critical_path(self):
        trace = self.write("t", otlp_json(CHECKOUT + [replace(span, trace=7) for span in CHECKOUT[:-1]]))
        first, second = json.loads(weft_test.weft("report", trace, "--format", "json").stdout)["requests"]
        self.assertEqual([(kind["name"], kind["count"]) for kind in (first, second)], [("checkout", 2), ("batch", 1)])
        self.assertEqual(
            [(span["service"], span["name"], span["mean_dur"] // 1000) for span in first["path"]],
            [
                ("shop", "price", 98),
                ("bank", "debit", 60),
                ("shop", "checkout", 29),
                ("shop", "charge", 10),
                ("shop", "publish", 3),
            ],
        )
        self.assertRegex(weft_test.weft("report", trace).stdout, "30% +60.0 us +debit of bank")

    def test_diff_blames_the_span_that_changed_whatever_the_number_of_requests(self):
        before = self.write("before", otlp_json(requests(60, 1)))
        same = self.write("same", jaeger_json(requests(150, 2)))
        slower = self.write("slower", otlp_protobuf(requests(35, 3, debit_longer=30)))
        weft_test.weft("diff", before, same, "--fail-above", 5)
        answer = json.loads(
            weft_test.weft("diff", before, slower, "--fail-above", 5, "--format", "json", status=1).stdout
        )
        self.assertEqual((answer["requests_before"], answer["requests_after"]), (60, 35))
        self.assertEqual([name["name"] for name in answer["names"] if name["fails"]], ["debit"])
        self.assertEqual(answer["names"][0]["stack"], ["checkout", "charge", "debit"])
        self.assertAlmostEqual(answer["wall"]["after"] - answer["wall"]["before"], 30_000, delta=1500)
        self.assertIn("debit of bank got worse", weft_test.weft("diff", before, slower).stdout)


weft_test.main()
