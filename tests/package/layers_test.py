"""The layering check refuses what it should."""

import shutil
import sys

import weft_test


class Layers(weft_test.Case):
    def check(self, path: str, header: str, status: int) -> str:
        (self.folder / "tools").mkdir(exist_ok=True)
        checker = shutil.copy(weft_test.SOURCE / "tools/check_layers.py", self.folder / "tools")
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        source = self.write(path, f'#include <stdio.h>\n#include "{header}"\n')
        errors = weft_test.run(sys.executable, checker, status=status).stderr
        source.unlink()
        return errors

    def test_allows_earlier_layers(self) -> None:
        self.check("src/import/json/read.c", "model/model.h", 0)

    def test_refuses_later_layers(self) -> None:
        self.assertIn("src/store/a.c:2: sql/b.h: store may not include sql", self.check("src/store/a.c", "sql/b.h", 1))
        self.check("src/sdk/a.c", "base/mem.h", 1)
        self.check("src/sdk/a.c", "../base/mem.h", 1)
        self.check("include/weft/a.h", "ring/ring.h", 1)
        self.check("src/unheard_of/a.c", "base/mem.h", 1)


weft_test.main()
