-- What the modules with a tree of call sites share.

-- Takes a table with callsite_id and two numbers, `first` and `second`. Gives each call site that has rows there, or
-- that calls one that has, with the sums of both numbers over its own rows and over those of all its callees too.
create perfetto macro _callsite_tree(weights TableOrSubquery) returns TableOrSubquery as (
  with _so_far as (
    select o.id, o.place, o.last_place, ifnull(w.own_rows, 0) as own_rows, ifnull(w.own_first, 0) as own_first,
      ifnull(w.own_second, 0) as own_second,
      sum(ifnull(w.own_rows, 0)) over in_order as all_rows,
      sum(ifnull(w.own_first, 0)) over in_order as all_first,
      sum(ifnull(w.own_second, 0)) over in_order as all_second
    from callsite_order o
    left join (
      select callsite_id, count(*) as own_rows, sum(first) as own_first, sum(second) as own_second
      from $weights group by callsite_id
    ) w on w.callsite_id = o.id
    window in_order as (order by o.place)
  )
  select c.id, c.parent_id, f.name, m.name as mapping_name, f.source_file, f.source_line as line_number,
    here.own_first, last.all_first - here.all_first + here.own_first as total_first,
    here.own_second, last.all_second - here.all_second + here.own_second as total_second
  from _so_far here
  join _so_far last on last.place = here.last_place
  join stack_profile_callsite c on c.id = here.id
  join stack_profile_frame f on f.id = c.frame_id
  left join stack_profile_mapping m on m.id = f.mapping
  where last.all_rows - here.all_rows + here.own_rows > 0
);

-- The same for a table of samples, which it counts.
create perfetto macro _sample_tree(samples TableOrSubquery) returns Select as
select id, parent_id, name, mapping_name, source_file, line_number, own_first as self_count,
  total_first as cumulative_count
from _callsite_tree!((select callsite_id, 1 as first, 0 as second from $samples))
order by id;
