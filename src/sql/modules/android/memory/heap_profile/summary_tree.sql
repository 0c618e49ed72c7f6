-- The allocations of all processes as a tree.
include perfetto module stacks.tree;

-- A row for each call site, with bytes: self_size is what it allocated and did not free, and self_alloc_size all that
-- it allocated. The cumulative ones take in what it called.
create perfetto table android_heap_profile_summary_tree as
select id, parent_id, name, mapping_name, source_file, line_number, own_first as self_size,
  total_first as cumulative_size, own_second as self_alloc_size, total_second as cumulative_alloc_size
from _callsite_tree!((select callsite_id, size as first, max(size, 0) as second from heap_profile_allocation))
order by id;
