"""Runs a shell script as root on a real kernel, in a QEMU guest that has busybox and nothing to lose:

    results = weft_guest.run("weft record --system -o app.weft -- app", [BUILD / "examples/app"], folder)
    weft_test.query(results / "app.weft", "select count(*) from sched")

The script starts in an empty folder, whose files come back. `weft` and the given programs are in its PATH, and
tracefs is on /sys/kernel/tracing. The guest has two emulated CPUs, no disk and no network. A boot costs a
few seconds of CPU, so let one script do the work of many tests.

The kernel is $WEFT_GUEST_KERNEL, or else Debian's cloud kernel, unpacked once into the build folder and never
installed. The calling test is skipped when something is missing.

A test that is in the guest of `./dev aarch64` already has its script run right there.
"""

import io
import os
import platform
import re
import shutil
import stat
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

import weft_test

QEMU = "qemu-system-x86_64"
KERNEL_PACKAGE = "linux-image-cloud-amd64"
IS_IN_GUEST = "weft.guest" in Path("/proc/cmdline").read_text().split()
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/shm
mount -t tmpfs tmpfs /dev/shm
mount -t tracefs tracefs /sys/kernel/tracing
chmod 1777 /tmp /results
cd /results
(sleep 450; echo 'the script is stuck'; tail -n 20 log; ps | grep -v ']$'; reboot -f) &
sh /script >log 2>&1 </dev/null
echo $? >status
stty -F /dev/ttyS1 raw
tar c . | gzip -1 >/dev/ttyS1
reboot -f
"""


def output_of(*command: object, folder: str | None = None) -> str:
    result = weft_test.run(*command, status=None, cwd=folder)
    return result.stdout if result.returncode == 0 else ""


def download_kernel(destination: Path) -> None:
    depends = output_of("apt-cache", "depends", KERNEL_PACKAGE) if shutil.which("apt-cache") else ""
    package = re.search(r"Depends: (linux-image-\S+)", depends)
    if not package:
        weft_test.skip(f"apt does not know {KERNEL_PACKAGE}; name a kernel in WEFT_GUEST_KERNEL")
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        output_of("apt-get", "download", package[1], folder=folder)
        if not list(Path(folder).glob("*.deb")):
            weft_test.skip(f"apt cannot download {package[1]}; name a kernel in WEFT_GUEST_KERNEL")
        weft_test.run("sh", "-c", "dpkg-deb --fsys-tarfile *.deb | tar x ./boot", cwd=folder)
        next(Path(folder).glob("boot/vmlinuz-*")).rename(destination)


def find_kernel() -> Path:
    kernel = Path(os.environ.get("WEFT_GUEST_KERNEL", weft_test.BUILD / "guest-vmlinuz"))
    if not kernel.exists() and "WEFT_GUEST_KERNEL" not in os.environ:
        download_kernel(kernel)
    return kernel


def cpio_entry(number: int, name: str, mode: int, content: bytes = b"") -> bytes:
    """A member of an archive in the "newc" format, which the kernel unpacks at boot."""
    fields = [number, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0]
    header = b"070701" + b"".join(b"%08x" % field for field in fields) + name.encode() + b"\0"
    return header + bytes(-len(header) % 4) + content + bytes(-len(content) % 4)


def build_initramfs(script: str, programs: Sequence[Path]) -> bytes:
    files = {"init": INIT.encode(), "script": script.encode(), "etc/passwd": b"nobody:x:65534:65534::/:/bin/sh\n"}
    for program in programs:
        files[f"bin/{program.name}"] = program.read_bytes()
        for library in re.findall(r"(/\S+) \(0x", output_of("ldd", program)):
            place = library[1:] if "/ld-" in library else f"lib/{Path(library).name}"
            files[place] = Path(library).read_bytes()
    folders = {"proc", "sys", "dev", "tmp", "results"}
    folders |= {str(parent) for name in files for parent in Path(name).parents[:-1]}
    entries = [(name, stat.S_IFDIR | 0o755, b"") for name in sorted(folders)]
    entries += [(name, stat.S_IFREG | 0o755, content) for name, content in files.items()]
    entries.append(("TRAILER!!!", 0, b""))
    return b"".join(cpio_entry(number, *entry) for number, entry in enumerate(entries, 1))


def boot(kernel: Path, folder: Path) -> "subprocess.CompletedProcess[str]":
    # One host thread runs both CPUs. A thread for each is suspected of freezing the guest as tracing starts.
    return weft_test.run(
        *(QEMU, "-accel", "tcg,thread=single", "-smp", 2, "-m", 512, "-nodefaults", "-display", "none", "-no-reboot"),
        *("-kernel", kernel, "-initrd", folder / "initramfs", "-serial", "stdio"),
        *("-serial", f"file:{folder / 'results.tar.gz'}"),
        *("-append", "console=ttyS0 quiet panic=-1 mitigations=off nokaslr cryptomgr.notests no_timer_check"),
        timeout=500,
    )


def run_here(script: str, programs: Sequence[Path], folder: Path) -> Path:
    results = Path("/results")
    results.mkdir()
    results.chmod(0o1777)
    weft_test.run("busybox", "--install", "-s", folder)
    for program in programs:
        Path("/bin", program.name).symlink_to(program)
    weft_test.run(folder / "sh", "-c", script, cwd=results, env={"PATH": f"{folder}:/bin"}, timeout=500)
    return results


def run(script: str, programs: Sequence[Path], folder: Path) -> Path:
    """Returns the folder of results. The script must exit with status 0."""
    if IS_IN_GUEST:
        return run_here(script, [weft_test.WEFT, *programs], folder)
    busybox = shutil.which("busybox")
    if platform.machine() != "x86_64" or weft_test.SANITIZED:
        weft_test.skip("the guest runs x86-64 programs without sanitizers")
    if not busybox or not shutil.which(QEMU):
        weft_test.skip("the guest needs qemu-system-x86 and busybox-static")
    kernel = find_kernel()
    (folder / "initramfs").write_bytes(build_initramfs(script, [Path(busybox), weft_test.WEFT, *programs]))
    console = boot(kernel, folder).stdout
    packed = (folder / "results.tar.gz").read_bytes()
    if not packed:
        raise AssertionError(f"the guest sent no results; its console said:\n{console[-4000:]}")
    results = folder / "results"
    results.mkdir()
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        for member in archive:
            content = archive.extractfile(member) if member.isfile() else None
            if content:
                (results / Path(member.name).name).write_bytes(content.read())
    if (results / "status").read_text().strip() != "0":
        raise AssertionError(f"the guest's script failed:\n{(results / 'log').read_text(errors='replace')}")
    return results
