"""Checks Weft's answers on other tools' traces, where a collection of them lies beside the checkout.

usage: corpus.py BUILD_FOLDER TABLE [PREFIX]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import weft_test

# Answers that the collection has from Perfetto and that the trace's bytes refute. Chrome ends 80 async slices
# of chrome-page-loads.pftrace with an empty name, meaning the innermost one. Perfetto drops those ends.
CORRECTIONS = {"\t23595,209867282328,511\t": "\t23607,200020547171,511\t"}

checker = weft_test.SHARED / "check"
table = weft_test.SHARED / sys.argv[2]
if not (checker.exists() and table.exists()):
    weft_test.skip(f"there is no {table}")
rows = table.read_text(encoding="utf-8")
for wrong, right in CORRECTIONS.items():
    rows = rows.replace(wrong, right)
with tempfile.TemporaryDirectory() as folder:
    for entry in table.parent.iterdir():
        if entry != table:
            (Path(folder) / entry.name).symlink_to(entry)
    corrected = Path(folder) / table.name
    corrected.write_text(rows, encoding="utf-8")
    sys.exit(subprocess.call([sys.executable, str(checker), str(weft_test.WEFT), str(corrected), *sys.argv[3:]]))
