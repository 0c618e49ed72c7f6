-- What the modules that name Android's packages share.

-- The package of each process that has one. A process's uid is 100000 times its user's number plus its app's uid, and
-- 10000 or 20000 more in the app's sandboxes. If several packages share a uid, or the process is isolated and has one
-- of its own from 90000 on, then it belongs to the package with the longest name that begins its own.
create perfetto table _process_packages as
with
  apps as (
    select upid, name, iif(uid % 100000 between 20000 and 39999, 10000 + uid % 10000, uid % 100000) as uid from process
  ),
  candidates as (
    select a.upid, l.id from apps a join package_list l on l.uid = a.uid
    where instr(a.name, l.package_name) = 1 or (select count(*) from package_list o where o.uid = l.uid) = 1
    union all
    select a.upid, l.id from apps a join package_list l on instr(a.name, l.package_name) = 1 where a.uid >= 90000
  )
select upid, package_name, version_code, debuggable
from (
  select c.upid, l.package_name, l.version_code, l.debuggable,
    row_number() over (partition by c.upid order by length(l.package_name) desc, l.id) as place
  from candidates c join package_list l on l.id = c.id
)
where place = 1;
