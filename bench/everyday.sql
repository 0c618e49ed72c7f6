-- Questions that people ask of a trace, for everyday.c. Each runs unchanged on Weft and on DuckDB.

-- microseconds by category
select category, sum(dur / 1000), max(dur) from slice group by 1 order by 2 desc, 1 limit 8;
-- a histogram
select dur / 5000 * 5000 as low, count(*) from slice where depth > 0 group by 1 order by 1 limit 8;
-- classes of duration
select case when dur < 1000 then 'short' when dur < 100000 then 'medium' else 'long' end as class, count(*), sum(self_dur) from slice group by 1 order by 1;
-- names by a pattern
select upper(name), count(*) from slice where name like '%read%' and length(name) > 14 group by 1 order by 2 desc, 1 limit 8;
-- by thread, through two joins
select t.name, s.depth, sum(s.dur) from slice s join thread_track tt on tt.id = s.track_id join thread t on t.utid = tt.utid group by 1, 2 order by 3 desc limit 8;
-- by grandparent
select g.name, count(*), sum(c.dur) from slice c join slice p on p.id = c.parent_id join slice g on g.id = p.parent_id group by 1 order by 3 desc limit 8;
-- children of each slice
select p.id, count(c.id) from slice p left join slice c on c.parent_id = p.id group by 1 order by 2 desc, 1 limit 8;
-- a sum of an argument
select s.name, sum(a.int_value) from slice s join args a on a.arg_set_id = s.arg_set_id where a.key = 'args.size' group by 1 order by 2 desc limit 8;
-- distinct values by name
select name, count(distinct dur), count(distinct track_id) from slice group by 1 order by 2 desc, 1 limit 8;
-- groups of groups
with buckets as (select track_id, ts / 100000 as bucket, count(*) as n from slice group by 1, 2) select track_id, max(n), count(*) from buckets group by 1 order by 1;
-- above the mean of its name
select count(*) from slice s where dur > 20 * (select avg(dur) from slice n where n.name = s.name);
-- slices without children
select count(*), sum(dur) from slice where id not in (select parent_id from slice where parent_id is not null);
-- the slowest by an expression
select id, name, dur - self_dur as in_children from slice order by 3 desc, 1 limit 8;
-- a running total
select max(so_far) from (select sum(dur) over (partition by track_id order by ts, id) as so_far from slice where depth = 1);
-- the time between calls of a name
select name, max(gap) from (select name, ts - lag(ts) over (partition by name order by ts) as gap from slice) group by 1 order by 2 desc, 1 limit 8;
-- two kinds together
select kind, count(*) from (select 'root' as kind from slice where depth = 0 union all select category from slice where dur > 30000) group by 1 order by 2 desc, 1 limit 8;
-- through a table of the user's
create temp table own as select name, ts, dur from slice where dur > 500; select name, sum(dur), min(ts) from own group by 1 order by 2 desc limit 8;
