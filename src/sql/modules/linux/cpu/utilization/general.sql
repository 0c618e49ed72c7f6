-- What the other modules of this package share. Their tables of cycles have these columns:
--
--     millicycles, megacycles         the cycles of the time whose frequency is known
--     runtime                         all the time on a CPU
--     min_freq, max_freq, avg_freq    in kHz; the mean is weighted by time
--
-- Weft does not take a machine's suspension out of times, so the columns named "awake" are of the whole time.
include perfetto module linux.cpu.frequency;
include perfetto module time.conversion;

-- The times for which a thread ran on one CPU at one frequency. That is NULL before the CPU's first sample.
create perfetto table _cpu_runs as
with speeds as (
  select +ucpu as ucpu, +ts as ts, ts + dur as stop, +freq as freq from cpu_frequency_counters
  union all
  select +ucpu, trace_start(), coalesce((select min(ts) from cpu_frequency_counters f where f.ucpu = cpu.ucpu), trace_end()),
    null
  from cpu
)
select max(s.ts, f.ts) as ts, min(s.ts + s.dur, f.stop) - max(s.ts, f.ts) as dur, s.utid, t.upid, s.ucpu, s.cpu, f.freq
from sched s
join speeds f on f.ucpu = s.ucpu and f.ts < s.ts + s.dur and f.stop > s.ts
join thread t on t.utid = s.utid
where s.utid > 0 and s.dur > 0 and f.stop > f.ts;

-- Their parts in a stretch of time.
create perfetto macro _cpu_runs_during(ts Expr, dur Expr) returns TableOrSubquery as (
  select max(ts, $ts) as ts, min(ts + dur, $ts + $dur) - max(ts, $ts) as dur, utid, upid, ucpu, cpu, freq
  from _cpu_runs
  where ts < $ts + $dur and ts + dur > $ts
);

create perfetto macro _cycle_totals() returns ColumnList as
sum(dur * freq / 1000) as millicycles, sum(dur * freq / 1000) / 1000000000 as megacycles, sum(dur) as runtime;

create perfetto macro _frequency_range() returns ColumnList as
min(freq) as min_freq, max(freq) as max_freq,
cast(round(total(1.0 * dur * freq) / sum(iif(freq is null, null, dur))) as int) as avg_freq;

create perfetto function _cpu_count() returns LONG as select max(cpu) + 1 from sched;

-- The time on a CPU during a stretch of this length, and that as percentages of all CPUs and of one.
create perfetto macro _awake_shares(length Expr) returns ColumnList as
sum(dur) as awake_dur, 100.0 * sum(dur) / $length / _cpu_count() as awake_utilization,
100.0 * sum(dur) / $length as awake_unnormalized_utilization;

-- Periods begin at the multiples of their length. A run that spans several is cut at each border. `utilization` is the
-- share of all CPUs that was used, from 0 to 1, and `unnormalized_utilization` is how many CPUs that makes.
create perfetto macro _utilization_per_period(length Expr, condition Expr) returns Select as
with
  runs as (
    select ts, ts + dur as stop, ts - (ts % $length + $length) % $length as first_period,
      cast(((ts % $length + $length) % $length + dur - 1) / $length as int) as borders
    from sched where utid > 0 and dur > 0 and $length > 0 and ($condition)
  ),
  pieces as (
    select +first_period as period, +ts as ts, +stop as stop from runs
    union all
    select first_period + (number + 1) * $length, first_period + (number + 1) * $length, +stop
    from _numbers((select max(borders) from runs)) join runs on borders > 0 and number < borders
  )
select period as ts, total(min(stop, period + $length) - ts) / $length / _cpu_count() as utilization,
  total(min(stop, period + $length) - ts) / $length as unnormalized_utilization
from pieces
group by period;
