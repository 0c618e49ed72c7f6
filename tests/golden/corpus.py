"""Checks Weft's answers on other tools' traces, where a collection of them lies beside the checkout.

usage: corpus.py BUILD_FOLDER TABLE [PREFIX]
"""

import subprocess
import sys

import weft_test

checker = weft_test.SHARED / "check"
table = weft_test.SHARED / sys.argv[2]
if not (checker.exists() and table.exists()):
    weft_test.skip(f"there is no {table}")
sys.exit(subprocess.call([sys.executable, str(checker), str(weft_test.WEFT), str(table), *sys.argv[3:]]))
