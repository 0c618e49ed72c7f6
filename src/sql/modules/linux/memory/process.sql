-- The memory of each process.

-- A row for each time at which one of a process's four counters has a sample, with the last value of each, in bytes.
-- `rss` adds up the first three. A counter that has had no sample is NULL, and so is a sum that needs it. Only
-- shmem_rss and swap, which not every kernel reports, then count as 0.
create perfetto table memory_rss_and_swap_per_process as
with
  moments as (
    select t.upid, c.ts,
      max(max(iif(t.name = 'mem.rss.anon', c.id, null))) over so_far as anon_id,
      max(max(iif(t.name = 'mem.rss.file', c.id, null))) over so_far as file_id,
      max(max(iif(t.name = 'mem.rss.shmem', c.id, null))) over so_far as shmem_id,
      max(max(iif(t.name = 'mem.swap', c.id, null))) over so_far as swap_id,
      lead(c.ts, 1, max(c.ts + c.dur)) over so_far - c.ts as dur
    from counter c join process_counter_track t on t.id = c.track_id
    where t.name in ('mem.rss.anon', 'mem.rss.file', 'mem.rss.shmem', 'mem.swap')
    group by t.upid, c.ts
    window so_far as (partition by t.upid order by c.ts)
  ),
  sizes as (
    select m.ts, m.dur, m.upid, cast(a.value as int) as anon_rss, cast(f.value as int) as file_rss,
      cast(h.value as int) as shmem_rss, cast(s.value as int) as swap
    from moments m
    left join counter a on a.id = m.anon_id
    left join counter f on f.id = m.file_id
    left join counter h on h.id = m.shmem_id
    left join counter s on s.id = m.swap_id
  )
select ts, dur, upid, p.pid, p.name as process_name, anon_rss, file_rss, shmem_rss,
  anon_rss + file_rss + ifnull(shmem_rss, 0) as rss, swap, anon_rss + ifnull(swap, 0) as anon_rss_and_swap,
  anon_rss + file_rss + ifnull(shmem_rss, 0) + ifnull(swap, 0) as rss_and_swap
from sizes join process p using (upid)
order by upid, ts;
