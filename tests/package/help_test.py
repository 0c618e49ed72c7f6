"""Every command has --help with examples, and the man page and the completions agree with it."""

import re
import shutil
import unittest

import weft_test
from weft_test import BUILD, run, weft

COMMANDS = ["profile", "record", "snapshot", "stacks", "query", "report", "convert", "view", "diff", "why", "cache"]
HELP = BUILD / "help"


def complete(*words: str) -> list[str]:
    """What bash offers for the last of the words."""
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _weft weft "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    return run("bash", "-c", script, HELP / "weft", "weft", *words).stdout.split()


class Help(unittest.TestCase):
    def test_each_command_has_usage_and_examples(self) -> None:
        for command in COMMANDS:
            text = weft(command, "--help").stdout
            self.assertTrue(text.startswith(f"Usage: weft {command}"), text)
            self.assertIn(f"weft {command}", text.partition("\nExamples:\n")[2], command)

    def test_each_option_is_in_the_man_page_and_completes(self) -> None:
        page = (HELP / "weft.1").read_text().replace("\\-", "-")
        for command in COMMANDS:
            section = page.partition(f".SH WEFT {command.upper()}\n")[2].partition("\n.SH")[0]
            options = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", weft(command, "--help").stdout, re.MULTILINE)
            self.assertTrue(options, command)
            offered = complete(command, "--")
            for option in options:
                self.assertIn(option, section)
                self.assertIn(option, offered)

    def test_bash_completes_commands_and_values(self) -> None:
        self.assertEqual(complete("re"), ["record", "report"])
        self.assertEqual(complete("query", "a.weft", "--format", "c"), ["csv"])
        self.assertEqual(complete("query", "a"), [])  # Left to the shell, which offers files.

    @unittest.skipUnless(shutil.which("groff"), "needs groff")
    def test_man_page_is_well_formed(self) -> None:
        result = run("groff", "-man", "-Tutf8", "-ww", "-z", HELP / "weft.1")
        self.assertEqual(result.stderr, "")


weft_test.main()
