"""Folded stacks, stack_summary, the flame graph and diff give the self times that a trace was made from.

The traces are random trees, large enough for folded output to write lone stacks ahead of the others.
"""

import json
import os
import random
import re
from collections import Counter

import weft_test
from weft_test import query, weft

NAMES = [first + second for first in "ghijklmn" for second in "pqrstuvw"]


class Forest:
    """Slices, and the self time in nanoseconds of each stack of names."""

    def __init__(self, slices, category_of=lambda name, chance: "work", seed=1):
        self.chance, self.category_of = random.Random(seed), category_of
        self.events, self.self_ns, self.now = [], Counter(), 0
        while len(self.events) < slices:
            self.grow((), self.chance.randrange(3))

    def grow(self, above, tid, chain=0):
        stack, begin = (*above, self.chance.choice(NAMES)), self.now
        category = self.category_of(stack[-1], self.chance)
        own_us = self.chance.randrange(10, 50)
        event = {"ph": "X", "pid": 1, "tid": tid + 1, "name": stack[-1], "cat": category, "ts": begin}
        self.events.append(event)
        self.now += own_us
        for _ in range(1 if chain else self.chance.randrange(4 if len(stack) < 7 else 1)):
            self.grow(stack, tid, max(chain - 1, 0))
        event["dur"] = self.now - begin
        if category != "cuda_sync":
            self.self_ns[stack] += 1000 * own_us


class CallTree(weft_test.Case):
    def save(self, forest, name="forest.json"):
        return self.write(name, json.dumps(forest.events))

    def check_folded(self, forest):
        trace = self.save(forest)
        texts = [
            weft("convert", trace, "--to", "folded", "-o", "-", env=os.environ | {"WEFT_THREADS": threads}).stdout
            for threads in ("1", "3")
        ]
        self.assertTrue(texts[0] == texts[1], "the output depends on the number of threads")
        lines = [line.split(" ") for line in texts[0].splitlines()]
        self.assertEqual(len(lines), len(forest.self_ns))
        self.assertTrue({tuple(stack.split(";")): int(ns) for stack, ns in lines} == forest.self_ns)
        return [tuple(stack.split(";")) for stack, _ in lines]

    def test_lone_stacks_come_first_and_a_deep_one_spans_pieces(self):
        forest = Forest(20_000)
        forest.grow((), 0, chain=400)
        stacks = self.check_folded(forest)
        self.assertGreater(len(stacks[0]), 1, "every root is repeated, so none is written early")

    def test_a_name_in_two_categories_is_one_frame(self):
        self.check_folded(Forest(20_000, lambda name, chance: chance.choice(["work", "play"])))

    def test_slices_that_repeat_others_have_no_line(self):
        self.check_folded(Forest(20_000, lambda name, chance: "cuda_sync" if name == NAMES[0] else "work"))

    def test_the_stack_summary(self):
        forest = Forest(20_000)
        stacks, found = {"0": ()}, {}
        sql = "select stack_id, parent_stack_id, name, self_dur from stack_summary order by depth"
        for stack_id, parent, name, self_dur in query(self.save(forest), sql):
            stacks[stack_id] = (*stacks[parent], name)
            found[stacks[stack_id]] = int(self_dur)
        self.assertTrue(found == forest.self_ns)

    def test_diff_and_the_flame_graph(self):
        before, after = Forest(40), Forest(60, seed=2)
        self.check_folded(before)
        paths = self.save(before), self.save(after, "after.json")
        stacks = json.loads(weft("diff", *paths, "--format", "json").stdout)["stacks"]
        self.assertGreater(len(stacks), 20)
        for entry in stacks:
            stack = tuple(entry["stack"])
            self.assertEqual(
                (entry["self"]["before"], entry["self"]["after"]), (before.self_ns[stack], after.self_ns[stack])
            )
        frames = re.findall(r"\(self (\S+) us,.*?: (\w+)", weft("report", paths[0], "--format", "html").stdout)
        self.assertCountEqual(
            [(name, round(1000 * float(us))) for us, name in frames],
            [(stack[-1], ns) for stack, ns in before.self_ns.items() if ns],
        )


weft_test.main()
