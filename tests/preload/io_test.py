"""--calls io: slow calls, with what they were for and never with their data."""

import preloading
from preloading import leaf

TRANSFERS = preloading.PROGRAMS / "transfers"
ALL_CALLS = ["--calls", "io", "--io-threshold", "0"]


def arguments(*keys: str) -> str:
    return ", ".join(f"extract_arg(arg_set_id, '{key}')" for key in keys)


class Calls(preloading.Case):
    def test_files(self) -> None:
        self.record(*ALL_CALLS, TRANSFERS, "files", cwd=self.folder)
        journal = self.folder.resolve() / "journal"
        self.check(
            f"select name, {arguments('path', 'size', 'error')}, {arguments('result')} >= 0 from slice order by ts",
            f"open|{journal}|||1",
            f"write|{journal}|10||1",
            f"fsync|{journal}|||1",
            f"pread|{journal}|5||1",
            "open|absent||ENOENT|0",
            "open|||EFAULT|0",
            f"fopen|{journal}|||1",
            f"fread|{journal}|10||1",
        )
        self.check("select count(*) from slice where callsite_stack(origin_callsite_id) like '%;use_files%'", "8")
        self.check("select count(*) from args where display_value like '%secret%'", "0")

    def test_sockets(self) -> None:
        server = "127.0.0.1:" + self.record(*ALL_CALLS, TRANSFERS, "sockets").stdout.strip()
        self.check(
            f"select name, {arguments('host', 'address', 'accepted')}, {arguments('peer')} = '{server}' from slice "
            "where name not in ('fflush', 'usleep') order by name",
            f"accept||{server}||",
            "connect||||1",
            "getaddrinfo|127.0.0.1|||",
            "poll||||",
            "read|||1|0",
            "recv||||1",
            "send||||1",
            "write|||1|0",
        )

    def test_only_slow_calls_are_kept(self) -> None:
        self.record("--calls", "io", "--io-threshold", "45ms", TRANSFERS, "sockets")
        self.check("select min(dur) >= 44e6, count(*) < 8, sum(name = 'usleep') from slice", "1|1|2")

    def test_a_stack_leads_through_a_signal_on_its_own_stack(self) -> None:
        self.record("--calls", "io", TRANSFERS, "handler")
        self.check(f"select distinct {leaf('origin_callsite_id')} from slice", "in_handler")
        raised, killed = self.rows("select callsite_stack(origin_callsite_id) from slice order by ts")
        self.assertRegex(raised, r"^_start;.*;main;run_scenario;interrupted;.*raise.*;in_handler$")
        self.assertRegex(killed, r"^_start;.*;main;run_scenario;interrupted;[^;]*kill;[^;]+;in_handler$")


preloading.main()
