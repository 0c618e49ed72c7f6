-- Calls between Android's processes. A flow leads from the client's slice "binder transaction" to the server's "binder
-- reply"; or, for a call that does not wait, from "binder transaction async" to "binder async rcv".
include perfetto module android.packages;
include perfetto module slices.with_context;

-- How many slices of binder each process has, by their name.
create perfetto view android_binder_metrics_by_process as
select process_name, min(pid) as pid, name as slice_name, count(*) as event_count
from thread_slice
where name glob 'binder*' and upid is not null
group by process_name, name;

-- The slices that name the method which a server runs, such as "AIDL::java::IPowerManager::isInteractive::server".
create perfetto view _served_methods as
select id, name, ts, dur, parent_id, track_id from slice
where name glob 'AIDL::*[Ss]erver' or name glob 'HIDL::*server';

-- The method of a call that waits is a child of its reply. That of another follows its receipt, before the next one.
create perfetto table _binder_calls as
select c.id as client_id, s.id as server_id, c.name = 'binder transaction' as is_sync,
  iif(c.name = 'binder transaction',
    (select m.id from _served_methods m where m.parent_id = s.id order by m.name limit 1),
    (select m.id from _served_methods m
      where m.track_id = s.track_id and m.id > s.id and m.id < coalesce(
        (select min(n.id) from slice n where n.name = 'binder async rcv' and n.id > s.id), m.id + 1)
      order by m.id limit 1)) as method_id
from flow f join slice c on c.id = f.slice_out join slice s on s.id = f.slice_in
where (c.name = 'binder transaction' and s.name = 'binder reply' and s.dur between 0 and c.dur)
  or (c.name = 'binder transaction async' and s.name = 'binder async rcv');

create perfetto table _oom_scores as
select t.upid, c.ts, cast(c.value as int) as score
from counter c join process_counter_track t on t.id = c.track_id
where t.name = 'oom_score_adj';

-- A row for each call, with both of its sides. Weft does not take suspension out of times, so the monotonic
-- durations are the plain ones.
create perfetto table android_binder_txns as
select str_split(m.name, '::', 2) as interface, str_split(m.name, '::', 3) as method_name, m.name as aidl_name,
  m.ts as aidl_ts, m.dur as aidl_dur,
  c.id as binder_txn_id, c.process_name as client_process, c.thread_name as client_thread, c.upid as client_upid,
  c.utid as client_utid, c.tid as client_tid, c.pid as client_pid, c.is_main_thread, c.ts as client_ts,
  c.dur as client_dur,
  s.id as binder_reply_id, s.process_name as server_process, s.thread_name as server_thread, s.upid as server_upid,
  s.utid as server_utid, s.tid as server_tid, s.pid as server_pid, s.ts as server_ts, s.dur as server_dur,
  (select score from _oom_scores o where o.upid = c.upid and o.ts <= c.ts order by o.ts desc limit 1)
    as client_oom_score,
  (select score from _oom_scores o where o.upid = s.upid and o.ts <= s.ts order by o.ts desc limit 1)
    as server_oom_score,
  b.is_sync, c.dur as client_monotonic_dur, s.dur as server_monotonic_dur,
  cp.version_code as client_package_version_code, sp.version_code as server_package_version_code,
  cp.debuggable as is_client_package_debuggable, sp.debuggable as is_server_package_debuggable
from _binder_calls b
join thread_slice c on c.id = b.client_id
join thread_slice s on s.id = b.server_id
left join slice m on m.id = b.method_id
left join _process_packages cp on cp.upid = c.upid
left join _process_packages sp on sp.upid = s.upid
order by c.ts, c.id;

-- The states of both threads during each call that waits. thread_state_type is 'binder_txn' for the client's, and
-- 'binder_reply' for the server's.
create perfetto view _binder_states as
select b.*, t.state, t.blocked_function, min(t.ts + t.dur, b.stop) - max(t.ts, b.start) as dur
from (
  select binder_txn_id, client_ts, client_tid, binder_reply_id, server_ts, server_tid, side as thread_state_type,
    iif(side = 'binder_txn', client_utid, server_utid) as utid, iif(side = 'binder_txn', client_ts, server_ts) as start,
    iif(side = 'binder_txn', client_ts + client_dur, server_ts + server_dur) as stop
  from android_binder_txns, (select 'binder_txn' as side union all select 'binder_reply')
  where is_sync
) b
join thread_state t on t.utid = b.utid and t.ts < b.stop and t.ts + t.dur > b.start
where t.dur > 0;

create perfetto view android_sync_binder_thread_state_by_txn as
select binder_txn_id, client_ts, client_tid, binder_reply_id, server_ts, server_tid, thread_state_type,
  state as thread_state, sum(dur) as thread_state_dur, count(*) as thread_state_count
from _binder_states
group by binder_txn_id, binder_reply_id, thread_state_type, state;

create perfetto view android_sync_binder_blocked_functions_by_txn as
select binder_txn_id, client_ts, client_tid, binder_reply_id, server_ts, server_tid, thread_state_type,
  blocked_function, sum(dur) as blocked_function_dur, count(*) as blocked_function_count
from _binder_states
where blocked_function is not null
group by binder_txn_id, binder_reply_id, thread_state_type, blocked_function;

-- The servers' time as call graphs, each one blob in pprof's format. A upid that is NULL stands for all processes.
-- "AIDL::java::IPower::wake::server" and "HIDL::IPower::wake::server" both name an interface and then a method.
create perfetto macro _interface_and_method() returns ColumnList as
str_split(aidl_name, '::', iif(aidl_name glob 'AIDL*', 2, 1)),
str_split(aidl_name, '::', iif(aidl_name glob 'AIDL*', 3, 2));

-- The calls that a process made, by its thread, the server, the interface and the method.
create perfetto function android_binder_outgoing_graph(upid LONG) returns table(pprof BYTES) as
select _pprof('duration', 'ns', server_dur, client_thread, server_process, _interface_and_method!()) as pprof
from android_binder_txns where $upid is null or client_upid = $upid;

-- The calls that it served, by the client, the interface and the method.
create perfetto function android_binder_incoming_graph(upid LONG) returns table(pprof BYTES) as
select _pprof('duration', 'ns', server_dur, client_process, _interface_and_method!()) as pprof
from android_binder_txns where $upid is null or server_upid = $upid;

-- The calls between processes whose scores lay in these ranges, by the client and the server.
create perfetto function android_binder_graph(
  min_client_oom_score LONG, max_client_oom_score LONG, min_server_oom_score LONG, max_server_oom_score LONG
) returns table(pprof BYTES) as
select _pprof('duration', 'ns', server_dur, client_process, server_process) as pprof
from android_binder_txns
where client_oom_score between $min_client_oom_score and $max_client_oom_score
  and server_oom_score between $min_server_oom_score and $max_server_oom_score;
