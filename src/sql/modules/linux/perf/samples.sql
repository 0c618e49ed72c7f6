-- The samples of perf_sample as a tree.
include perfetto module stacks.tree;

-- A row for each call site: self_count samples were taken in it, and cumulative_count in it or in what it called.
create perfetto table linux_perf_samples_summary_tree as _sample_tree!(perf_sample);
