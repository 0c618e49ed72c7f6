-- The frequency of each CPU.
include perfetto module counters.intervals;

-- A row for each stretch of time, with freq in kHz. `id` is that of the sample in `counter`.
create perfetto table cpu_frequency_counters as
select c.id, c.track_id, c.ts, c.dur, cast(c.value as int) as freq, cpu.ucpu, t.cpu
from counter_leading_intervals!((
  select id, ts, track_id, value from counter
  where track_id in (select id from cpu_counter_track where name = 'cpufreq')
)) c
join cpu_counter_track t on t.id = c.track_id
left join cpu on cpu.cpu = t.cpu and cpu.file_id = t.file_id
order by c.id;
