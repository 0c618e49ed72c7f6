-- The time of each slice that none of its children covers. It is also a column of `slice`.
create view if not exists slice_self_dur as select id, self_dur from slice;
