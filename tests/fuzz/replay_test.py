"""Gives each fuzz target its seeds, and everything that it ever found."""

import corpora
import weft_test


class Replay(weft_test.Case):
    def test_seeds_and_findings(self) -> None:
        corpora.write_seeds(self.folder)
        for fuzzer in corpora.FUZZERS:
            with self.subTest(fuzzer=fuzzer):
                target = weft_test.BUILD / "tests/fuzz" / corpora.target_of(fuzzer)
                weft_test.run(target, *sorted((self.folder / fuzzer).iterdir()))


weft_test.main()
