-- The scheduler's states in words.

-- Any that it does not know stays as it is.
create perfetto function sched_state_to_human_readable_string(short_name STRING) returns STRING as
select case $short_name
  when 'D' then 'Uninterruptible Sleep'
  when 'I' then 'Idle'
  when 'K' then 'Wakekill'
  when 'N' then 'No Load'
  when 'P' then 'Parked'
  when 'R' then 'Runnable'
  when 'R+' then 'Runnable (Preempted)'
  when 'S' then 'Sleeping'
  when 'T' then 'Stopped'
  when 'W' then 'Waking'
  when 'X' then 'Exit (Dead)'
  when 'Z' then 'Exit (Zombie)'
  when 't' then 'Traced'
  when 'x' then 'Task Dead'
  else $short_name
end;

-- The same, and whether it waited for I/O if that is known.
create perfetto function sched_state_io_to_human_readable_string(sched_state STRING, io_wait BOOL) returns STRING as
select coalesce(sched_state_to_human_readable_string($sched_state), '')
  || iif($io_wait = 1, ' (IO)', iif($io_wait = 0, ' (non-IO)', ''));
