-- Slices above and below others.

-- As ancestor_slice, with the slice itself too.
create perfetto function _slice_ancestor_and_self(slice_id LONG) returns table(
  id LONG, ts LONG, dur LONG, track_id LONG, category STRING, name STRING, depth LONG, parent_id LONG,
  arg_set_id LONG, thread_ts LONG, thread_dur LONG
) as
select * from slice where id in (select $slice_id union all select id from ancestor_slice($slice_id));

-- As descendant_slice, with the slice itself too.
create perfetto function _slice_descendant_and_self(slice_id LONG) returns table(
  id LONG, ts LONG, dur LONG, track_id LONG, category STRING, name STRING, depth LONG, parent_id LONG,
  arg_set_id LONG, thread_ts LONG, thread_dur LONG
) as
select * from slice where id in (select $slice_id union all select id from descendant_slice($slice_id));

-- Drops the rows of a table with id, parent_id and the named column in which that column is NULL. Each that is left
-- gets its nearest ancestor that is left as its parent. Columns: id, parent_id, depth, and the named one.
create perfetto macro _slice_remove_nulls_and_reparent(slice_table TableOrSubquery, column_name ColumnName)
returns TableOrSubquery as (
  with recursive
    _nodes as (select id, parent_id, $column_name as value from $slice_table),
    _walk(id, kept_above, depth, value) as (
      select id, null, 0, value from _nodes where parent_id is null or parent_id not in (select id from _nodes)
      union all
      select n.id, iif(w.value is null, w.kept_above, w.id), w.depth + (w.value is not null), n.value
      from _walk w join _nodes n on n.parent_id = w.id
    )
  select id, kept_above as parent_id, depth, value as $column_name from _walk where value is not null order by id
);
