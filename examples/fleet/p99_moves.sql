-- The slices whose 99th percentile moved between two builds, over all traces of each.
-- It runs unchanged on Spark and on DuckDB, given the views `slice`, `tag` and `settings`.
WITH sides AS (
    SELECT trace, value = settings.after_build AS is_after
    FROM tag CROSS JOIN settings
    WHERE key = 'build' AND value IN (settings.before_build, settings.after_build)
),
-- Counting equal durations first leaves far fewer rows to sort. A slice that never ended has no duration.
histogram AS (
    SELECT is_after, coalesce(category, '') AS category, coalesce(name, '') AS name, dur, count(*) AS slices
    FROM slice JOIN sides USING (trace)
    WHERE dur >= 0
    GROUP BY 1, 2, 3, 4
),
ranked AS (
    SELECT is_after, category, name, dur,
           sum(slices) OVER (PARTITION BY is_after, category, name ORDER BY dur) AS up_to_here,
           sum(slices) OVER (PARTITION BY is_after, category, name) AS slices
    FROM histogram
),
-- By nearest rank, as in Weft: the shortest duration that 99% of the slices do not exceed.
p99 AS (
    SELECT category, name,
           min(CASE WHEN NOT is_after THEN slices END) AS slices_before,
           min(CASE WHEN is_after THEN slices END) AS slices_after,
           min(CASE WHEN NOT is_after THEN dur END) AS p99_before,
           min(CASE WHEN is_after THEN dur END) AS p99_after
    FROM ranked
    WHERE up_to_here * 100 >= slices * 99
    GROUP BY category, name
)
SELECT category, name, slices_before, slices_after, p99_before, p99_after
FROM p99 CROSS JOIN settings
WHERE least(slices_before, slices_after) >= settings.min_slices
  AND abs(p99_after - p99_before) * 100 > p99_before * settings.min_percent
ORDER BY abs(p99_after - p99_before) DESC, category, name
