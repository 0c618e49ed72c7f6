"""What the tests of the preloaded library share."""

import sys

import weft_test

sys.path.append(str(weft_test.SOURCE / "tests/sdk"))
import recording  # noqa: E402

PROGRAMS = weft_test.BUILD / "tests/preload"
EVERYTHING = ["--calls", "locks,io", "--heap=4K", "--functions"]
Case = recording.Case
environment = recording.environment


def leaf(callsite: str) -> str:
    """SQL for the name of a call site's innermost frame."""
    return (
        "(select f.name from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id "
        f"where c.id = {callsite})"
    )


def main() -> None:
    if weft_test.SANITIZED or not (weft_test.BUILD / "libweft-preload.so").exists():
        weft_test.skip("needs the preloaded library, and programs without a sanitizer's own stand-ins")
    weft_test.main()
