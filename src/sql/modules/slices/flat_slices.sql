-- Slices without nesting: at each time, only the deepest that is open on its track. Instants do not count.

-- A slice is the deepest from its start until its first child's, and from each child's end until the next child's
-- start or its own end. A track's slices have adjacent ids, each after its parent, so a slice's first child is the
-- next row, and its root is the last before it at depth 0.
create perfetto table _slice_flattened as
with
  placed as (
    select id, ts, end_ts, parent_id, max(iif(depth = 0, id, null)) over (order by id) as root_id,
      iif(lead(parent_id) over (order by id) = id, lead(ts) over (order by id), end_ts) as first_gap_end,
      lead(ts) over (partition by parent_id order by id) as next_sibling_ts
    from slice
    where dur != 0
  ),
  gaps as (
    select id as slice_id, ts, first_gap_end as stop, root_id from placed
    union all
    select p.id, c.end_ts, coalesce(c.next_sibling_ts, p.end_ts), c.root_id
    from placed c join slice p on p.id = c.parent_id
  )
select g.slice_id, g.ts, g.stop - g.ts as dur, s.depth, s.name, g.root_id, s.track_id, t.utid, t.tid,
  t.name as thread_name, p.upid, p.pid, p.name as process_name
from gaps g
join slice s on s.id = g.slice_id
join thread_track tt on tt.id = s.track_id
join thread t on t.utid = tt.utid
left join process p on p.upid = t.upid
where g.stop > g.ts
order by s.track_id, g.ts;
