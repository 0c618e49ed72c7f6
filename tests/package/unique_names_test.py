"""A name has one meaning: no two headers define the same type, constant, macro or inline function."""

import re

import weft_test

COMMENT = re.compile(r"/\*.*?\*/", re.S)


def names_in(text):
    text = COMMENT.sub("", text)
    names = {"tag " + name for name in re.findall(r"\b(?:struct|enum|union) (\w+) \{", text)}
    names |= set(re.findall(r"^(?:static inline|ALWAYS_INLINE|WEFT_INLINE_)[^(;]*?(\w+)\(", text, re.M))
    for body in re.findall(r"\benum (?:\w+ )?\{(.*?)\}", text, re.S):
        names |= set(re.findall(r"(?:\A|,)\s*([A-Z]\w+)\s*(?=[,=]|\Z)", body))
    return names | set(re.findall(r"^#\s*define (\w+)", text, re.M))


class UniqueNames(weft_test.Case):
    def test_no_name_is_defined_in_two_headers(self):
        headers, undefined = {}, set()
        for path in [*weft_test.SOURCE.glob("src/**/*.h"), *weft_test.SOURCE.glob("include/**/*.h")]:
            text = path.read_text(encoding="utf-8")
            # Such a macro only gives a list its meaning for one pass.
            undefined.update(re.findall(r"^#\s*undef (\w+)", text, re.M))
            for name in names_in(text):
                headers.setdefault(name, []).append(str(path.relative_to(weft_test.SOURCE)))
        self.assertEqual(headers["tag text"], ["src/base/text.h"])
        self.assertEqual({name: paths for name, paths in headers.items() if paths[1:] and name not in undefined}, {})

    def test_each_kind_of_name_is_seen(self):
        text = """
#define LIMIT 8
struct point { int x; };
enum side { LEFT = 1, /* NOT_THIS, */ RIGHT };
static inline int *twice(int x) {}
"""
        self.assertEqual(names_in(text), {"LIMIT", "tag point", "tag side", "LEFT", "RIGHT", "twice"})


weft_test.main()
