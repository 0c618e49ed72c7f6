"""Writes the man page and the completions for bash, zsh and fish, all from `weft --help`.

usage: generate_help.py WEFT VERSION FOLDER

A help text is made of blocks, which empty lines separate. One whose first line ends in a colon is
a section. In "Commands:" and "Options:", two spaces or more separate a term from its meaning.
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Entry:
    """A command or an option, such as `-o, --output FILE`."""

    term: str
    meaning: str

    @property
    def flags(self) -> list[str]:
        return re.findall(r"(?:^|, )(--?[\w-]+)", self.term)

    @property
    def value(self) -> str:
        last = self.term.split()[-1]
        return "" if last.startswith("-") else last

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if "|" in self.value else []


@dataclass
class Help:
    usage: list[str] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)
    sections: dict[str, list[str]] = field(default_factory=dict)

    def entries(self, title_ending: str) -> list[Entry]:
        found: list[Entry] = []
        for title, lines in self.sections.items():
            for line in lines if title.lower().endswith(title_ending) else []:
                if found and line.startswith(" " * 8):
                    found[-1].meaning = f"{found[-1].meaning} {line.strip()}".strip()
                else:
                    term, meaning, *_ = *re.split(r" {2,}", line.strip(), maxsplit=1), ""
                    found.append(Entry(term, meaning))
        return found


def read_help(*command: str) -> Help:
    text = subprocess.run([*command, "--help"], capture_output=True, encoding="utf-8", check=True).stdout
    result = Help()
    for block in re.split(r"\n{2,}", text.strip("\n")):
        first, *rest = lines = block.split("\n")
        if first.lower().startswith("usage:"):
            result.usage = [line.strip() for line in [first[len("usage:") :], *rest]]
        elif first.endswith(":"):
            result.sections[first[:-1]] = rest
        else:
            result.paragraphs.append(" ".join(lines))
    return result


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace('"', r"\(dq")
    return r"\&" + re.sub(r"[^\x00-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", escaped)


def man_entries(entries: list[Entry]) -> list[str]:
    return [f".TP\n.B {roff(entry.term)}\n{roff(entry.meaning)}" for entry in entries]


def man_body(page: Help) -> list[str]:
    lines = [f".PP\n{roff(paragraph)}" for paragraph in page.paragraphs]
    lines += man_entries(page.entries("commands") + page.entries("options"))
    for title, body in page.sections.items():
        if not title.lower().endswith(("commands", "options")):
            lines += [f".PP\n{roff(title)}:\n.PP\n.EX", *map(roff, body), ".EE"]
    return lines


def man_page(version: str, top: Help, commands: dict[str, Help]) -> list[str]:
    lines = [f'.TH WEFT 1 "" "Weft {version}" "User Commands"', ".SH NAME"]
    lines += [r"weft \- record, query and view traces of programs", ".SH SYNOPSIS"]
    lines += [f".B {roff(usage)}\n.br" for usage in top.usage]
    lines += [".SH DESCRIPTION", *man_body(top)]
    for name, page in commands.items():
        lines += [f".SH WEFT {name.upper()}", *(f".B {roff(usage)}\n.br" for usage in page.usage), *man_body(page)]
    return [*lines, ".SH SEE ALSO", "The manual, in share/doc/weft/docs below the prefix that Weft is installed in."]


def bash_completion(commands: dict[str, Help]) -> list[str]:
    lines = ["_weft() {", "    local word=$2 previous=$3 words="]
    lines += ["    if ((COMP_CWORD == 1)); then", f"        words='{' '.join(commands)} --help --version'"]
    # What follows -- is another program's command line.
    lines += ["    elif [[ $previous == -- && ${COMP_WORDS[1]} == record ]]; then"]
    lines += ['        mapfile -t COMPREPLY < <(compgen -c -- "$word")', "        return"]
    lines += ["    else", '        case "${COMP_WORDS[1]} $previous $word" in']
    for name, page in commands.items():
        options = page.entries("options")
        for option in filter(lambda option: option.choices, options):
            patterns = " | ".join(f"'{name} {flag} '*" for flag in option.flags)
            lines.append(f"        {patterns}) words='{' '.join(option.choices)}' ;;")
        flags = " ".join(flag for option in options for flag in option.flags)
        lines.append(f"        '{name} '*' -'*) words='{flags}' ;;")
    lines += ["        esac", "    fi", '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")', "}"]
    return [*lines, "complete -o default -F _weft weft"]


def zsh_specification(option: Entry, flag: str) -> str:
    meaning = re.sub(r"([][:\\])", r"\\\1", option.meaning)
    action = f"({' '.join(option.choices)})" if option.choices else "_files"
    return shlex.quote(f"*{flag}[{meaning}]" + (f":value:{action}" if option.value else ""))


def zsh_completion(top: Help, commands: dict[str, Help]) -> list[str]:
    summaries = " ".join(shlex.quote(f"{entry.term}:{entry.meaning}") for entry in top.entries("commands"))
    lines = ["#compdef weft", "if ((CURRENT == 2)); then", f"    local -a known=({summaries})"]
    lines += ["    _describe command known", "    return", "fi", "shift words", "((CURRENT--))", "case $words[1] in"]
    for name, page in commands.items():
        options = [zsh_specification(option, flag) for option in page.entries("options") for flag in option.flags]
        lines.append(f"{name}) _arguments -S {' '.join(options)} '*:file:_files' ;;")
    return [*lines, "esac"]


def fish_completion(top: Help, commands: dict[str, Help]) -> list[str]:
    lines = [
        f"complete -c weft -f -n __fish_use_subcommand -a {entry.term} -d {shlex.quote(entry.meaning)}"
        for entry in top.entries("commands")
    ]
    for name, page in commands.items():
        for option in page.entries("options"):
            words = [f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags]
            if option.value:
                words.append(f"-x -a '{' '.join(option.choices)}'" if option.choices else "-r")
            words.append(f"-d {shlex.quote(option.meaning)}")
            lines.append(f"complete -c weft -n '__fish_seen_subcommand_from {name}' {' '.join(words)}")
    return lines


def main(weft: str, version: str, folder: Path) -> None:
    top = read_help(weft)
    commands = {entry.term: read_help(weft, entry.term) for entry in top.entries("commands")}
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in {
        "weft.1": man_page(version, top, commands),
        "weft": bash_completion(commands),
        "_weft": zsh_completion(top, commands),
        "weft.fish": fish_completion(top, commands),
    }.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
