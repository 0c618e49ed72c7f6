-- The starts of Android's activities. How the system marks one depends on its version:
--
--     from SDK 33   a slice "launchingActivity#ID", and an instant "launchingActivity#ID:completed[-TYPE]:PACKAGE"
--     from SDK 29   a slice "launching: PACKAGE", after the mark of an intent and before the mark that it finished
--     before        that slice alone; and for a hot start only the app's "activityResume", up to its first frame
include perfetto module android.frames.timeline;
include perfetto module android.packages;
include perfetto module slices.with_context;

-- Without the version in the trace, its slices tell.
create perfetto function _startup_sdk() returns LONG as
select coalesce(
  (select max(int_value) from metadata where name = 'android_sdk_version'),
  (select 33 from slice where name glob 'launchingActivity#*:*'),
  (select 29 from slice where name glob 'MetricsLogger:*'),
  28
);

create perfetto table _launches as
select ts, dur, ts + dur as ts_end, substr(name, length('launching: ') + 1) as package
from process_slice
where name glob 'launching: *' and dur >= 0 and coalesce(process_name, 'system_server') = 'system_server';

create perfetto view _startups_by_id as
select distinct cast(str_split(whole.name, '#', 1) as int) as startup_id, whole.ts, whole.ts + whole.dur as ts_end,
  str_split(done.name, ':', 2) as package, str_split(str_split(done.name, ':', 1), '-', 1) as startup_type
from slice whole join slice done on str_split(done.name, ':', 0) = whole.name
where whole.name glob 'launchingActivity#*' and whole.dur > 0
  and done.name glob 'launchingActivity#*:completed*:*' and done.name not glob '*:completed-same-process:*';

-- An intent counts if there is just one launch before the next intent, and that finished.
create perfetto view _startups_by_intent as
select i.ts, max(l.ts_end) as ts_end, max(l.package) as package
from (
  select ts, lead(ts, 1, trace_end()) over (order by ts) as next_ts
  from slice where name = 'MetricsLogger:launchObserverNotifyIntentStarted'
) i
join _launches l on l.ts between i.ts and i.next_ts
where exists (
  select 1 from slice
  where name = 'MetricsLogger:launchObserverNotifyActivityLaunchFinished' and ts between i.ts and i.next_ts
)
group by i.ts, i.next_ts
having count(*) = 1 and max(l.ts_end) <= i.next_ts;

create perfetto view _hot_startups as
select s.ts, (select f.ts + f.dur from android_frames f where f.ts > s.ts order by f.ts limit 1) as ts_end,
  coalesce(s.process_name, s.thread_name, 'unknown') as package
from thread_slice s
where s.name = 'activityResume' and s.is_main_thread
  and not exists (select 1 from _launches l where s.ts between l.ts and l.ts_end);

create perfetto table _startups as
select coalesce(startup_id, row_number() over (order by ts) - 1) as startup_id, ts, ts_end, package, startup_type
from (
  select +startup_id as startup_id, +ts as ts, ts_end, package, startup_type from _startups_by_id
  where _startup_sdk() >= 33
  union all
  select null, +ts, ts_end, package, null from _startups_by_intent where _startup_sdk() between 29 and 32
  union all
  select null, +ts, +ts_end, +package, null from _launches where _startup_sdk() < 29
  union all
  select null, +ts, +ts_end, package, 'hot' from _hot_startups where _startup_sdk() < 29 and ts_end is not null
);

-- The processes of a startup's package that resumed an activity during it. Without a list of packages, they are those
-- whose names begin with the package's. Unless the system tells the type, it is 'cold' if the process was set up then
-- too, 'warm' if the activity was, or 'hot'.
create perfetto table android_startup_processes as
select u.startup_id, s.upid, s.pid,
  coalesce(u.startup_type, iif(sum(s.name = 'activityStart'), iif(sum(s.name = 'bindApplication'), 'cold', 'warm'), 'hot'))
    as startup_type
from _startups u
join thread_slice s on s.ts >= u.ts and s.ts < u.ts_end
left join _process_packages p on p.upid = s.upid
where s.is_main_thread and s.name in ('bindApplication', 'activityStart', 'activityResume')
  and iif(exists (select 1 from package_list), p.package_name = u.package, instr(s.process_name, u.package) = 1)
group by u.startup_id, u.startup_type, s.upid, s.pid
having sum(s.name = 'activityResume');

-- A trampoline is an activity that only launches the next. dur_without_trampoline is then that of the last launch.
create perfetto table android_startups as
select startup_id, ts, ts_end, ts_end - ts as dur,
  coalesce((
    select l.dur from _launches l
    where l.package = u.package and l.ts < u.ts_end and l.ts > (select min(ts) from _launches where ts >= u.ts)
    order by l.ts desc limit 1
  ), ts_end - ts) as dur_without_trampoline,
  package,
  coalesce(startup_type, (select max(startup_type) from android_startup_processes p where p.startup_id = u.startup_id))
    as startup_type
from _startups u
order by startup_id;

-- The threads of those processes.
create perfetto view android_startup_threads as
select u.startup_id, u.ts, u.dur, p.upid, p.pid, t.utid, t.tid, t.name as thread_name, t.is_main_thread
from android_startups u join android_startup_processes p using (startup_id) join thread t on t.upid = p.upid;

-- The slices that those threads began during the startup.
create perfetto view android_thread_slices_for_all_startups as
select t.ts as startup_ts, t.ts + t.dur as startup_ts_end, t.startup_id, t.utid, t.tid, t.thread_name, t.is_main_thread,
  s.arg_set_id, s.id as slice_id, s.name as slice_name, s.ts as slice_ts, s.dur as slice_dur
from android_startup_threads t join thread_slice s on s.utid = t.utid and s.ts between t.ts and t.ts + t.dur;

-- Those of one startup whose names match a GLOB pattern.
create perfetto function android_slices_for_startup_and_slice_name(startup_id LONG, slice_name STRING) returns table(
  slice_id LONG, slice_name STRING, slice_ts LONG, slice_dur LONG, thread_name STRING, tid LONG, arg_set_id LONG
) as
select * from android_thread_slices_for_all_startups where startup_id = $startup_id and slice_name glob $slice_name;

-- Those that load a class, and are named after it as in "Ljava/lang/String;".
create perfetto view android_class_loading_for_startup as
select slice_id, startup_id, slice_name, slice_ts, slice_dur, thread_name, tid, arg_set_id
from android_thread_slices_for_all_startups
where slice_name glob 'L*;';

-- Those that are binder transactions longer than `threshold` nanoseconds. `process` is the one that was called.
create perfetto function android_binder_transaction_slices_for_startup(startup_id LONG, threshold DOUBLE) returns table(
  id LONG, slice_dur LONG, thread_name STRING, process STRING, arg_set_id LONG, is_main_thread BOOL
) as
select s.slice_id as id, s.slice_dur, s.thread_name, reply.process_name as process, s.arg_set_id, s.is_main_thread
from android_thread_slices_for_all_startups s
join flow f on f.slice_out = s.slice_id
join thread_slice reply on reply.id = f.slice_in
where s.startup_id = $startup_id and s.slice_name = 'binder transaction' and s.slice_dur > $threshold;

-- The total duration of those whose names match a pattern: on all threads, and on the main ones.
create perfetto function android_sum_dur_for_startup_and_slice(startup_id LONG, slice_name STRING) returns LONG as
select sum(slice_dur) from android_thread_slices_for_all_startups
where startup_id = $startup_id and slice_name glob $slice_name;

create perfetto function android_sum_dur_on_main_thread_for_startup_and_slice(startup_id LONG, slice_name STRING)
returns LONG as
select sum(slice_dur) from android_thread_slices_for_all_startups
where startup_id = $startup_id and slice_name glob $slice_name and is_main_thread;
