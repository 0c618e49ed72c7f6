"""Runs fuzzers one after the other; ./dev fuzz calls it.

usage: campaign.py RELEASE_FOLDER FUZZ_FOLDER SECONDS [FUZZER...]

Below FUZZ_FOLDER, corpus/ keeps what each has learned for the next run, and found/ what made it fail.
"""

import math
import re
import resource
import subprocess
import sys
from pathlib import Path

import corpora
from weft_test import SOURCE


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(folder: Path, fuzzer: str, seconds: int) -> bool:
    """Prints one line on the run, and returns whether it found nothing."""
    corpus, found, log = folder / "corpus" / fuzzer, folder / "found" / fuzzer, folder / f"{fuzzer}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    found.mkdir(parents=True, exist_ok=True)
    command = [str(folder / "tests/fuzz" / corpora.target_of(fuzzer)), str(corpus), str(folder / "seeds" / fuzzer)]
    command += ["-timeout=60", f"-artifact_prefix={found}/", "-print_final_stats=1"]
    start_s, passed = children_cpu_s(), True
    with log.open("wb") as output:
        # libFuzzer counts the time on the wall, of which a busy machine gives it only a part.
        while passed and (left_s := math.ceil(start_s + seconds - children_cpu_s())) > 0:
            limit = f"-max_total_time={left_s}"
            passed = subprocess.call([*command, limit], cwd=SOURCE, stdout=output, stderr=output) == 0
    runs = sum(map(int, re.findall(rb"number_of_executed_units: (\d+)", log.read_bytes())))
    verdict = "nothing found" if passed else f"FAILED, see {log}"
    print(f"{fuzzer}: {runs} inputs in {children_cpu_s() - start_s:.0f} s of CPU: {verdict}", flush=True)
    return passed


def main() -> int:
    chosen = sys.argv[4:] or corpora.FUZZERS
    if not sys.argv[3].isdigit() or int(sys.argv[3]) == 0 or not set(chosen) <= set(corpora.FUZZERS):
        sys.exit(f"usage: ./dev fuzz [SECONDS [FUZZER...]]\nThe fuzzers are: {' '.join(corpora.FUZZERS)}")
    folder = Path(sys.argv[2]).resolve()
    corpora.write_seeds(folder / "seeds")
    corpora.add_rare_seeds(folder / "seeds")
    results = [fuzz(folder, fuzzer, int(sys.argv[3])) for fuzzer in chosen]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
