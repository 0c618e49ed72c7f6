"""Describes spans once, and writes them as OTLP's JSON, as its protobuf and as Jaeger's JSON."""

import json
import struct
from dataclasses import dataclass, field
from itertools import groupby

from builders import message, varint

EPOCH_US = 1_700_000_000_000_000
KINDS = ["", "internal", "server", "client", "producer", "consumer"]


@dataclass
class Span:
    """Times are microseconds from EPOCH_US. Events are (time, name, attributes), and links (trace, span)."""

    service: str
    name: str
    start: int
    end: int
    id: int
    parent: int = 0
    trace: int = 1
    kind: str = ""
    attributes: dict = field(default_factory=dict)
    events: list = field(default_factory=list)
    links: list = field(default_factory=list)


def ns(time):
    return (EPOCH_US + time) * 1000


def by_service(spans):
    return [(service, list(group)) for service, group in groupby(spans, lambda span: span.service)]


def json_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [json_value(item) for item in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": json_pairs(value)}}
    name = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}[type(value)]
    return {name: str(value) if type(value) is int else value}


def json_pairs(attributes):
    return [{"key": key, "value": json_value(value)} for key, value in attributes.items()]


def json_span(span):
    return {
        "traceId": f"{span.trace:032x}",
        "spanId": f"{span.id:016x}",
        "parentSpanId": f"{span.parent:016x}" if span.parent else "",
        "name": span.name,
        "kind": KINDS.index(span.kind),
        "startTimeUnixNano": str(ns(span.start)),
        "endTimeUnixNano": str(ns(span.end)),
        "attributes": json_pairs(span.attributes),
        "events": [
            {"timeUnixNano": str(ns(time)), "name": name, "attributes": json_pairs(attributes)}
            for time, name, attributes in span.events
        ],
        "links": [{"traceId": f"{trace:032x}", "spanId": f"{linked:016x}"} for trace, linked in span.links],
    }


def otlp_document(spans):
    return {
        "resourceSpans": [
            {
                "resource": {"attributes": json_pairs({"service.name": service})},
                "scopeSpans": [{"scope": {"name": "lib"}, "spans": [json_span(span) for span in group]}],
            }
            for service, group in by_service(spans)
        ]
    }


def otlp_json(spans):
    return json.dumps(otlp_document(spans), separators=(",", ":")).encode()


def otlp_lines(spans):
    return b"".join(otlp_json([span]) + b"\n" for span in spans)


def fixed64(number, value):
    return varint(number << 3 | 1) + struct.pack("<Q", value)


def proto_value(value):
    if isinstance(value, list):
        return message(f5=message(f1=[proto_value(item) for item in value]))
    if isinstance(value, dict):
        return message(f6=message(f1=proto_pairs(value)))
    return message(**{{str: "f1", bool: "f2", int: "f3", float: "f4"}[type(value)]: value})


def proto_pairs(attributes):
    return [message(f1=key, f2=proto_value(value)) for key, value in attributes.items()]


def proto_span(span):
    return (
        message(f1=span.trace.to_bytes(16, "big"), f2=span.id.to_bytes(8, "big"))
        + message(f4=span.parent.to_bytes(8, "big") if span.parent else b"", f5=span.name, f6=KINDS.index(span.kind))
        + fixed64(7, ns(span.start))
        + fixed64(8, ns(span.end))
        + message(
            f9=proto_pairs(span.attributes),
            f11=[fixed64(1, ns(time)) + message(f2=name, f3=proto_pairs(pairs)) for time, name, pairs in span.events],
            f13=[message(f1=trace.to_bytes(16, "big"), f2=linked.to_bytes(8, "big")) for trace, linked in span.links],
        )
    )


def otlp_protobuf(spans):
    return message(
        f1=[
            message(
                f1=message(f1=proto_pairs({"service.name": service})),
                f2=message(f1=message(f1="lib"), f2=[proto_span(span) for span in group]),
            )
            for service, group in by_service(spans)
        ]
    )


def otlp_framed(spans):
    """As the collector's file exporter writes protobuf."""
    return b"".join(len(body).to_bytes(4, "big") + body for body in (otlp_protobuf([span]) for span in spans))


def jaeger_tags(attributes):
    types = {bool: "bool", int: "int64", float: "float64", str: "string"}
    return [{"key": key, "type": types[type(value)], "value": value} for key, value in attributes.items()]


def jaeger_span(span, services):
    references = [("CHILD_OF", span.trace, span.parent)] * bool(span.parent)
    references += [("FOLLOWS_FROM", *link) for link in span.links]
    return {
        "traceID": f"{span.trace:032x}",
        "spanID": f"{span.id:016x}",
        "operationName": span.name,
        "references": [
            {"refType": kind, "traceID": f"{trace:032x}", "spanID": f"{other:016x}"}
            for kind, trace, other in references
        ],
        "startTime": EPOCH_US + span.start,
        "duration": span.end - span.start,
        "tags": jaeger_tags(span.attributes | ({"span.kind": span.kind} if span.kind else {})),
        "logs": [
            {"timestamp": EPOCH_US + time, "fields": jaeger_tags({"event": name} | attributes)}
            for time, name, attributes in span.events
        ],
        "processID": f"p{services.index(span.service) + 1}",
    }


def jaeger_json(spans):
    traces = []
    for trace in dict.fromkeys(span.trace for span in spans):
        own = [span for span in spans if span.trace == trace]
        services = list(dict.fromkeys(span.service for span in own))
        processes = {f"p{number}": {"serviceName": name, "tags": []} for number, name in enumerate(services, 1)}
        traces.append(
            {"traceID": f"{trace:032x}", "spans": [jaeger_span(span, services) for span in own], "processes": processes}
        )
    return json.dumps({"data": traces, "total": 0, "errors": None}).encode()


WRITERS = [otlp_json, otlp_lines, otlp_protobuf, otlp_framed, jaeger_json]

# Children come before their parents, as exporters send them.
CHECKOUT = [
    Span(
        "bank",
        "debit",
        125,
        185,
        6,
        5,
        kind="server",
        attributes={"amount": 12, "rate": 0.5, "ok": True, "iban": 'é"1'},
    ),
    Span("stock", "count", 15, 55, 7, 2, kind="server"),
    Span("shop", "reserve", 10, 60, 2, 1, kind="client"),
    Span("shop", "price", 12, 110, 3, 1, events=[(50, "cache miss", {"key": 7})]),
    Span("shop", "charge", 120, 190, 5, 1, kind="client"),
    Span("shop", "publish", 192, 195, 8, 1, kind="producer"),
    Span("shop", "checkout", 0, 200, 1, kind="server"),
    Span("mail", "send", 193, 400, 9, 8, kind="consumer"),
    Span("audit", "batch", 500, 600, 1, trace=2, links=[(1, 6)]),
]
