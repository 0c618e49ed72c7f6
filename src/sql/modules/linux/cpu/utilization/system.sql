-- The use of all CPUs. linux.cpu.utilization.general explains the columns.
include perfetto module linux.cpu.utilization.general;
include perfetto module linux.cpu.utilization.thread_cpu;

-- A row for each period in which anything ran.
create perfetto function cpu_utilization_per_period(interval LONG)
returns table(ts LONG, utilization DOUBLE, unnormalized_utilization DOUBLE) as
_utilization_per_period!($interval, true);

create perfetto view cpu_utilization_per_second as select * from cpu_utilization_per_period(1000000000);

-- One row.
create perfetto function cpu_utilization_in_interval(ts LONG, dur LONG)
returns table(awake_dur LONG, awake_utilization DOUBLE, awake_unnormalized_utilization DOUBLE) as
select _awake_shares!($dur) from _cpu_runs_during!($ts, $dur);

-- One row, for the whole trace.
create perfetto table cpu_cycles as select _cycle_totals!(), _frequency_range!() from _cpu_runs;

create perfetto function cpu_cycles_in_interval(ts LONG, dur LONG) returns table(
  millicycles LONG, megacycles LONG, runtime LONG, awake_runtime LONG, min_freq LONG, max_freq LONG, avg_freq LONG
) as
select _cycle_totals!(), sum(dur) as awake_runtime, _frequency_range!() from _cpu_runs_during!($ts, $dur);

create perfetto table cpu_cycles_per_cpu as
select ucpu, cpu, _cycle_totals!(), _frequency_range!() from _cpu_runs group by ucpu, cpu;

create perfetto function cpu_cycles_per_cpu_in_interval(ts LONG, dur LONG) returns table(
  ucpu LONG, cpu LONG, millicycles LONG, megacycles LONG, runtime LONG, min_freq LONG, max_freq LONG, avg_freq LONG
) as
select ucpu, cpu, _cycle_totals!(), _frequency_range!() from _cpu_runs_during!($ts, $dur) group by ucpu, cpu;
