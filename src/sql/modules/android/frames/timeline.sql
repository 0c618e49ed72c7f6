-- The frames that Android's apps drew. A frame begins with a slice "Choreographer#doFrame N" on the app's UI thread, and
-- is drawn in one or more slices "DrawFrames N" on its render thread. N is the frame's id, which the frame timelines
-- have as their slices' names. Before Android 12 there are neither ids nor timelines.
include perfetto module slices.with_context;

create perfetto macro _numbered_slices(pattern Expr) returns TableOrSubquery as (
  select id, ts, dur, utid, upid, cast(str_split(name, ' ', 1) as int) as frame_id
  from thread_slice
  where name glob $pattern and cast(str_split(name, ' ', 1) as int) > 0
);

create perfetto table android_frames_choreographer_do_frame as
select id, frame_id, utid as ui_thread_utid, upid, ts from _numbered_slices!('Choreographer#doFrame*');

create perfetto table android_frames_draw_frame as
select id, frame_id, utid as render_thread_utid, upid from _numbered_slices!('DrawFrame*');

-- The pairs of such slices. Without ids, a drawing belongs to its process's last doFrame, and frames count from 1.
create perfetto table _frame_slices as
select +d.frame_id as frame_id, d.id as do_frame_id, r.id as draw_frame_id
from android_frames_choreographer_do_frame d join android_frames_draw_frame r using (frame_id, upid)
union all
select row_number() over (order by ts), do_frame_id, id
from (
  select r.id, r.ts, (
    select d.id from thread_slice d
    where d.name = 'Choreographer#doFrame' and d.is_main_thread and d.upid = r.upid and d.ts <= r.ts
    order by d.ts desc limit 1
  ) as do_frame_id
  from thread_slice r where r.name = 'DrawFrame'
)
where do_frame_id is not null;

-- A row for each drawing of a frame and each layer that it was shown in. Its time is that in the actual timeline, or
-- else from the start of its doFrame to the end of the drawing.
create perfetto table android_frames_layers as
select f.frame_id, coalesce(a.ts, d.ts) as ts, coalesce(a.dur, r.end_ts - d.ts) as dur,
  coalesce(a.ts + a.dur, r.end_ts) as ts_end, f.do_frame_id, f.draw_frame_id, a.id as actual_frame_timeline_id,
  e.id as expected_frame_timeline_id, r.utid as render_thread_utid, d.utid as ui_thread_utid,
  cast(str_split(a.layer_name, '#', 1) as int) as layer_id, a.layer_name, d.upid, d.process_name
from _frame_slices f
join thread_slice d on d.id = f.do_frame_id
join thread_slice r on r.id = f.draw_frame_id
left join actual_frame_timeline_slice a on a.upid = d.upid and cast(a.name as int) = f.frame_id
left join expected_frame_timeline_slice e on e.upid = d.upid and cast(e.name as int) = f.frame_id
order by f.frame_id, f.draw_frame_id, a.id;

-- A row for each frame of each process, with the first of its slices of each kind and their counts.
create perfetto table android_frames as
select frame_id, min(ts) as ts, max(dur) as dur, min(do_frame_id) as do_frame_id, min(draw_frame_id) as draw_frame_id,
  min(actual_frame_timeline_id) as actual_frame_timeline_id,
  min(expected_frame_timeline_id) as expected_frame_timeline_id, min(render_thread_utid) as render_thread_utid,
  min(ui_thread_utid) as ui_thread_utid, count(distinct actual_frame_timeline_id) as actual_frame_timeline_count,
  count(distinct expected_frame_timeline_id) as expected_frame_timeline_count,
  count(distinct draw_frame_id) as draw_frame_count, upid, process_name
from android_frames_layers
group by frame_id, upid, process_name;

-- The first frame that begins after a time, if there is one.
create perfetto function android_first_frame_after(ts LONG) returns table(
  frame_id LONG, ts LONG, dur LONG, do_frame_id LONG, draw_frame_id LONG, actual_frame_timeline_id LONG,
  expected_frame_timeline_id LONG, render_thread_utid LONG, ui_thread_utid LONG
) as
select * from android_frames where ts > $ts order by ts limit 1;
