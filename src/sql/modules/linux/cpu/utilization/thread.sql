-- What each thread took of the CPUs. linux.cpu.utilization.general explains the columns.
include perfetto module linux.cpu.utilization.general;
include perfetto module linux.cpu.utilization.thread_cpu;

-- A row for each period in which the thread ran.
create perfetto function cpu_thread_utilization_per_period(interval LONG, utid LONG)
returns table(ts LONG, utilization DOUBLE, unnormalized_utilization DOUBLE) as
_utilization_per_period!($interval, utid = $utid);

create perfetto function cpu_thread_utilization_per_second(utid LONG)
returns table(ts LONG, utilization DOUBLE, unnormalized_utilization DOUBLE) as
select * from cpu_thread_utilization_per_period(1000000000, $utid);

create perfetto function cpu_thread_utilization_in_interval(ts LONG, dur LONG) returns table(
  upid LONG, utid LONG, thread_name STRING, awake_dur LONG, awake_utilization DOUBLE, awake_unnormalized_utilization DOUBLE
) as
select t.upid, t.utid, t.name as thread_name, _awake_shares!($dur)
from _cpu_runs_during!($ts, $dur) r join thread t on t.utid = r.utid
group by t.utid;

create perfetto table cpu_cycles_per_thread as
select utid, _cycle_totals!(), _frequency_range!() from _cpu_runs group by utid;

create perfetto function cpu_cycles_per_thread_in_interval(ts LONG, dur LONG) returns table(
  utid LONG, millicycles LONG, megacycles LONG, runtime LONG, awake_runtime LONG, min_freq LONG, max_freq LONG, avg_freq LONG
) as
select utid, _cycle_totals!(), sum(dur) as awake_runtime, _frequency_range!()
from _cpu_runs_during!($ts, $dur)
group by utid;
