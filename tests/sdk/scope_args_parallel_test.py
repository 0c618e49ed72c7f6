"""Workers read the arguments of scopes, with caches that fill up and start again. Every value must arrive."""

import recording
import weft_test

COUNT = 10_000 if weft_test.SANITIZED else 100_000
WRONG = """select count(*), sum(
       extract_arg(a, 'text') is not printf('%0*d', n % 40, n) or extract_arg(a, 'wide') is not -n * 5000000000
    or extract_arg(a, 'half') is not n / 2.0 or extract_arg(a, 'odd') is not n % 2)
    from (select arg_set_id as a, row_number() over (order by ts, id) - 1 as n from slice where name = 'plain')"""
CONSTANTS = """select key, value_type, display_value, count(*) from args
    where key not in ('args.n', 'args.text', 'args.wide', 'args.half', 'args.odd', 'args.list[0]')
    group by 1, 2, 3 order by 1"""


class ScopeArgs(recording.Case):
    def test_values(self) -> None:
        self.record(recording.PROGRAMS / "scope_args", COUNT)
        self.check(WRONG, f"{COUNT}|0")
        self.check("select count(*) from slice where extract_arg(arg_set_id, 'list[0]') - 1 = extract_arg(arg_set_id, 'n')", f"{COUNT}")
        constants = ["bad|string|a\ufffd", "empty|string|", "literal|string|once", "null|null|"]
        constants += ["pointer|pointer|0xbeef", "twice|int|2", f"uint|uint|{2**64 - 1}"]
        self.check(CONSTANTS, *(f"args.{row}|{COUNT}" for row in constants))

    def test_threads_change_no_byte_of_the_store(self) -> None:
        self.record(recording.PROGRAMS / "scope_args", COUNT // 10)
        stores = []
        for threads in 1, 3:
            store = self.folder / f"{threads}.weftdb"
            weft_test.weft("convert", self.trace, "-o", store, env=recording.environment(WEFT_THREADS=threads))
            stores.append(store.read_bytes())
        self.assertTrue(stores[0] == stores[1])


weft_test.main()
