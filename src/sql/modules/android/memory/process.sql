-- The memory of each process, beside the score by which Android chooses what to kill when memory is short.
include perfetto module linux.memory.process;

create perfetto function android_oom_adj_score_to_bucket_name(oom_score LONG) returns STRING as
select case
  when $oom_score < 0 then 'system'
  when $oom_score < 100 then 'foreground'
  when $oom_score < 200 then 'bfgs'
  when $oom_score = 200 then 'foreground_service'
  when $oom_score < 250 then 'job'
  when $oom_score < 900 then 'background'
  when $oom_score >= 900 then 'cached'
end;

-- Each sample of a score, with the last slice "updateOomAdj_REASON" that began by then and that slice's parent.
create perfetto table _oom_adjustments as
select o.*, u.ts as oom_adj_ts, u.dur as oom_adj_dur, u.track_id as oom_adj_track_id,
  u.thread_name as oom_adj_thread_name, str_split(u.name, '_', 1) as oom_adj_reason,
  parent.name as oom_adj_trigger
from (
  select c.id, t.upid, c.ts, c.dur, cast(c.value as int) as score,
    (select id from slice s where s.name glob 'updateOomAdj*' and s.ts <= c.ts order by s.ts desc limit 1) as oom_adj_id
  from counter c join process_counter_track t on t.id = c.track_id
  where t.name = 'oom_score_adj'
) o
left join thread_slice u on u.id = o.oom_adj_id
left join slice parent on parent.id = u.parent_id and parent.dur >= 0;

-- A row for each time at which a process's memory or score has a sample, with the last of each. The columns are those
-- of memory_rss_and_swap_per_process, `score` and its `bucket`, and those of that slice.
create perfetto table memory_oom_score_with_rss_and_swap_per_process as
with moments as (
  select upid, ts, lead(ts, 1, max(stop)) over so_far - ts as dur, max(max(memory_ts)) over so_far as memory_ts,
    max(max(score_id)) over so_far as score_id
  from (
    select upid, ts, ts + dur as stop, +ts as memory_ts, null as score_id from memory_rss_and_swap_per_process
    union all
    select upid, ts, ts + dur, null, +id from _oom_adjustments
  )
  group by upid, ts
  window so_far as (partition by upid order by ts)
)
select t.ts, t.dur, o.score, android_oom_adj_score_to_bucket_name(o.score) as bucket, t.upid, p.name as process_name,
  p.pid, o.oom_adj_id, o.oom_adj_ts, o.oom_adj_dur, o.oom_adj_track_id, o.oom_adj_thread_name, o.oom_adj_reason,
  o.oom_adj_trigger, m.anon_rss, m.file_rss, m.shmem_rss, m.rss, m.swap, m.anon_rss_and_swap, m.rss_and_swap
from moments t
join process p on p.upid = t.upid
left join memory_rss_and_swap_per_process m on m.upid = t.upid and m.ts = t.memory_ts
left join _oom_adjustments o on o.id = t.score_id
order by t.upid, t.ts;
