-- Slices by their stack: the names and categories from the root down to them. `slice` has stack_id itself.
include perfetto module slices.hierarchy;

-- Weft has no counts of instructions, so those two columns are NULL.
create perfetto view slice_with_stack_id as
select id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur,
  null as thread_instruction_count, null as thread_instruction_delta, stack_id, parent_stack_id
from slice;

-- Each slice with that stack, and its ancestors, in time order.
create perfetto function ancestor_slice_by_stack(stack_hash LONG) returns table(
  id LONG, ts LONG, dur LONG, track_id LONG, category STRING, name STRING, depth LONG, parent_id LONG,
  arg_set_id LONG, thread_ts LONG, thread_dur LONG
) as
select distinct a.* from slice s, _slice_ancestor_and_self(s.id) a where s.stack_id = $stack_hash order by a.ts, a.id;

-- Each slice with that stack, and its descendants, in time order.
create perfetto function descendant_slice_by_stack(stack_hash LONG) returns table(
  id LONG, ts LONG, dur LONG, track_id LONG, category STRING, name STRING, depth LONG, parent_id LONG,
  arg_set_id LONG, thread_ts LONG, thread_dur LONG
) as
select d.* from slice s, _slice_descendant_and_self(s.id) d where s.stack_id = $stack_hash order by d.ts, d.id;
