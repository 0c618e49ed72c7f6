-- What each process took of the CPUs. linux.cpu.utilization.general explains the columns.
include perfetto module linux.cpu.utilization.general;
include perfetto module linux.cpu.utilization.thread_cpu;

-- A row for each period in which the process ran.
create perfetto function cpu_process_utilization_per_period(interval LONG, upid LONG)
returns table(ts LONG, utilization DOUBLE, unnormalized_utilization DOUBLE) as
_utilization_per_period!($interval, utid in (select utid from thread where upid = $upid));

create perfetto function cpu_process_utilization_per_second(upid LONG)
returns table(ts LONG, utilization DOUBLE, unnormalized_utilization DOUBLE) as
select * from cpu_process_utilization_per_period(1000000000, $upid);

create perfetto function cpu_process_utilization_in_interval(ts LONG, dur LONG) returns table(
  upid LONG, process_name STRING, awake_dur LONG, awake_utilization DOUBLE, awake_unnormalized_utilization DOUBLE
) as
select p.upid, p.name as process_name, _awake_shares!($dur)
from _cpu_runs_during!($ts, $dur) r join process p on p.upid = r.upid
group by p.upid;

create perfetto table cpu_cycles_per_process as
select upid, _cycle_totals!(), _frequency_range!() from _cpu_runs where upid is not null group by upid;

create perfetto function cpu_cycles_per_process_in_interval(ts LONG, dur LONG) returns table(
  upid LONG, millicycles LONG, megacycles LONG, runtime LONG, awake_runtime LONG, min_freq LONG, max_freq LONG, avg_freq LONG
) as
select upid, _cycle_totals!(), sum(dur) as awake_runtime, _frequency_range!()
from _cpu_runs_during!($ts, $dur)
where upid is not null
group by upid;
