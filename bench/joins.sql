-- Joins that would take time in the square of the trace if every pair were compared, for joins.c.

-- kernels to launches, through args
select sum(k.ts - l.ts) from slice l join args la on la.arg_set_id = l.arg_set_id join args ka on ka.int_value = la.int_value and ka.key = la.key join slice k on k.arg_set_id = ka.arg_set_id where la.key = 'args.correlation' and l.category = 'cuda_runtime' and k.category = 'kernel';
-- the same, by extract_arg
select sum(k.ts - l.ts) from slice l join slice k on extract_arg(k.arg_set_id, 'correlation') = extract_arg(l.arg_set_id, 'correlation') where l.category = 'cuda_runtime' and k.category = 'kernel';
-- overlaps
select sum(min(a.ts + a.dur, b.ts + b.dur) - max(a.ts, b.ts)) from slice a join slice b on a.ts < b.ts + b.dur and b.ts < a.ts + a.dur where a.category = 'cpu_op' and b.category = 'kernel';
-- slices inside others of their track
select count(b.id) from slice a left join slice b on b.track_id = a.track_id and b.ts >= a.ts and b.ts + b.dur <= a.ts + a.dur and b.id != a.id;
-- neighbours in time
select count(*) from slice a join slice b on abs(a.ts - b.ts) < 20000 where a.category = 'kernel';
-- the last launch before each kernel
select count(distinct (select name from slice l where l.category = 'cuda_runtime' and l.ts + l.dur <= k.ts order by l.ts desc limit 1)) from slice k where category = 'kernel';
-- how many came before
select max((select count(*) from slice e where e.name = s.name and e.ts < s.ts)) from slice s;
-- flows at either end
select count(*) from slice s join flow f on f.slice_in = s.id or f.slice_out = s.id;
-- kernels during which nothing was launched
select count(*) from slice k where category = 'kernel' and not exists (select 1 from slice l where l.category = 'cuda_runtime' and l.ts between k.ts and k.ts + k.dur);
