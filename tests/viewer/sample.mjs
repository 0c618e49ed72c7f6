// The traces of the browser test. The JSON one lasts 1000 µs, at times that a JavaScript number cannot hold.

export const START_NS = 1_700_000_000_000_000_001n;
export const MARKUP = "<img src=x onerror=alert(1)>";
export const IDLE_THREADS = 300;

/** `at` is in microseconds from the start. */
export function event(ph, name, at, fields = {}) {
  const ns = String(START_NS + BigInt(Math.round(at * 1000)));
  const text = JSON.stringify({ ph, name, cat: "test", pid: 1, tid: 1, ...fields });
  return `${text.slice(0, -1)},"ts":${ns.slice(0, -3)}.${ns.slice(-3)}}`;
}

export const naming = (kind, name, ids) => event("M", `${kind}_name`, 0, { ...ids, args: { name } });

export function sampleJson() {
  const events = [
    naming("process", "server", {}),
    naming("thread", "main", {}),
    naming("thread", "worker", { tid: 2 }),
    naming("thread", MARKUP, { tid: 3 }),
    naming("process", "crowd", { pid: 2 }),
    event("X", "request", 0, { dur: 400, args: { url: "/index", [MARKUP]: MARKUP } }),
    event("X", "parse", 50, { dur: 100 }),
    event("X", "parse", 200, { dur: 150 }),
    event("X", "request", 500, { dur: 200, args: { url: "/about" } }),
    event("X", "speck", 850, { dur: 0.001 }),
    event("i", "alarm", 920, { s: "t" }),
    event("X", "job", 450, { dur: 100, tid: 2 }),
    event("B", "hang", 600, { tid: 2 }),
    event("s", "handoff", 390, { id: 7 }),
    event("f", "handoff", 450, { id: 7, tid: 2, bp: "e" }),
    event("X", MARKUP, 100, { dur: 300, tid: 3 }),
    event("E", "stray", 50, { tid: 3 }),
    event("b", "download", 100, { id: 1 }),
    event("e", "download", 300, { id: 1 }),
    ...[
      [0, 0],
      [250, 100],
      [750, 0],
    ].map(([at, bytes]) => event("C", "heap", at, { args: { bytes } })),
    ...Array.from({ length: 2000 }, (_, i) => event("X", "tick", 700 + i * 0.1, { dur: 0.05, tid: 3 })),
    ...Array.from({ length: IDLE_THREADS }, (_, i) =>
      event("X", "idle", 900, { dur: 100, pid: 2, tid: 100 + i }),
    ),
  ];
  return `[${events.join(",\n")}]`;
}

/** Over 100 ms, `waiter` blocks inside "lock" until `holder`, inside "compact", wakes it. */
export function sampleFtrace(more = () => []) {
  const names = { 0: "<idle>", 10: "waiter", 11: "holder" };
  const line = (ms, tid, cpu, text) =>
    `${names[tid]}-${tid} (${tid ? 10 : 0}) [00${cpu}] ..... ${(5 + ms / 1000).toFixed(6)}: ${text}`;
  const mark = (ms, tid, cpu, text) => line(ms, tid, cpu, `tracing_mark_write: ${text}`);
  const change = (ms, cpu, from, state, to) =>
    line(
      ms,
      from,
      cpu,
      `sched_switch: prev_comm=${names[from]} prev_pid=${from} prev_prio=120 prev_state=${state} ==> next_comm=${names[to]} next_pid=${to} next_prio=120`,
    );
  return [
    "# tracer: nop",
    change(0, 0, 0, "R", 10),
    change(0, 1, 0, "R", 11),
    mark(0, 11, 1, "B|10|compact"),
    mark(10, 10, 0, "B|10|lock"),
    change(20, 0, 10, "S", 0),
    line(70, 11, 1, "sched_wakeup: comm=waiter pid=10 prio=120 target_cpu=000"),
    mark(75, 11, 1, "E|10"),
    change(80, 0, 0, "R", 10),
    mark(90, 10, 0, "E|10"),
    change(100, 0, 10, "S", 0),
    change(100, 1, 11, "S", 0),
    ...more(line),
    "",
  ].join("\n");
}
