-- What each thread took of each CPU. linux.cpu.utilization.general explains the columns.
include perfetto module linux.cpu.utilization.general;

create perfetto table cpu_cycles_per_thread_per_cpu as
select utid, ucpu, cpu, _cycle_totals!(), _frequency_range!() from _cpu_runs group by utid, ucpu, cpu;

create perfetto function cpu_cycles_per_thread_per_cpu_in_interval(ts LONG, dur LONG) returns table(
  utid LONG, ucpu LONG, cpu LONG, millicycles LONG, megacycles LONG, runtime LONG, min_freq LONG, max_freq LONG, avg_freq LONG
) as
select utid, ucpu, cpu, _cycle_totals!(), _frequency_range!()
from _cpu_runs_during!($ts, $dur)
group by utid, ucpu, cpu;
