-- Times in Weft's tables are nanoseconds. These turn other units into those, and back.

create perfetto function time_from_ns(nanos LONG) returns LONG as select $nanos;
create perfetto function time_from_us(micros LONG) returns LONG as select $micros * 1000;
create perfetto function time_from_ms(millis LONG) returns LONG as select $millis * 1000000;
create perfetto function time_from_s(seconds LONG) returns LONG as select $seconds * 1000000000;
create perfetto function time_from_min(minutes LONG) returns LONG as select $minutes * 60000000000;
create perfetto function time_from_hours(hours LONG) returns LONG as select $hours * 3600000000000;
create perfetto function time_from_days(days LONG) returns LONG as select $days * 86400000000000;

-- For an integer, these round toward zero.
create perfetto function time_to_ns(nanos LONG) returns LONG as select $nanos;
create perfetto function time_to_us(nanos LONG) returns LONG as select $nanos / 1000;
create perfetto function time_to_ms(nanos LONG) returns LONG as select $nanos / 1000000;
create perfetto function time_to_s(nanos LONG) returns LONG as select $nanos / 1000000000;
create perfetto function time_to_min(nanos LONG) returns LONG as select $nanos / 60000000000;
create perfetto function time_to_hours(nanos LONG) returns LONG as select $nanos / 3600000000000;
create perfetto function time_to_days(nanos LONG) returns LONG as select $nanos / 86400000000000;
