"""Tracing a Python program. Install the package with `pip install ./python`, and then:

weft record -o primes.weft -- python3 examples/primes.py
"""

import weft


@weft.scope("math", "count_primes")
def count_primes(below: int) -> int:
    return sum(all(n % d for d in range(2, n)) for n in range(2, below))


def main() -> None:
    for below in (10, 100, 300, 1000, 3000):
        with weft.scope("app", "round", below=below):
            weft.counter("app", "primes", count_primes(below))


if __name__ == "__main__":
    main()
