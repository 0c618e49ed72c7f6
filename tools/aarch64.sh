#!/usr/bin/env bash
# An AArch64 machine, for `./dev aarch64`. Debian's arm64 packages are unpacked into a folder and never installed.
# That folder is the cross compiler's sysroot, and the root of a QEMU guest that runs Debian's kernel.
#
#   tools/aarch64.sh unpack         makes the folder, unless it is up to date
#   tools/aarch64.sh run COMMAND…   boots the guest, runs the command as root and exits with its status
#
# The guest has a copy of this checkout and of build/aarch64, at the same paths as here. It has no network, and
# what it writes is thrown away.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

guest=$PWD/build/aarch64-guest
root=$guest/root
PATH=$PATH:/usr/sbin:/sbin

# This machine's sources of packages, with a state of its own in which nothing is installed.
guest_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root \
        -o Dir::State="$guest/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$guest/apt" "$@"
}

unpack() {
    local packages file
    mapfile -t packages < <(awk '$1 == "guest" || $1 == "build" && $2 ~ /-dev$/ { print $2 }' tools/packages.txt)
    [[ $(cat "$guest/packages" 2>/dev/null) != "${packages[*]}" ]] || return 0
    echo "Unpacking Debian's arm64 packages in $root" >&2
    rm -rf "$guest"
    mkdir -p "$guest"/apt/{lists,archives}/partial "$root"/{usr/{bin,sbin,lib},dev,proc,sys,tmp}
    guest_apt update || echo "Some package lists could not be read; trying the others" >&2
    guest_apt install -y --download-only --no-install-recommends "${packages[@]}"
    ln -s usr/bin usr/sbin usr/lib "$root"
    for file in "$guest"/apt/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$file" | tar -x --keep-directory-symlink -C "$root"
    done
    # Seen from here, an absolute link would lead to this machine's own file.
    find "$root/usr/lib" -type l -lname '/*' | while read -r file; do
        ln -sfnr "$root$(readlink "$file")" "$file"
    done
    # What the packages' scripts would have done.
    ln -s gcc "$root/usr/bin/cc"
    ln -s g++ "$root/usr/bin/c++"
    sed 's|/usr/sbin/nologin|/bin/sh|' "$root/usr/share/base-passwd/passwd.master" >"$root/etc/passwd"
    cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
    python3 -m compileall -qq -s "$root" -p / "$root"/usr/lib/python3.* || true
    mv "$root"/boot/vmlinuz-* "$guest/kernel"
    rm -rf "$guest/apt" "$root"/usr/{lib/modules,share/{doc,man,locale}}
    echo "${packages[*]}" >"$guest/packages"
}

write_init() {
    cat <<END
#!/bin/bash
export PATH=/usr/bin:/usr/sbin HOME=/tmp LANG=C.UTF-8
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tracefs tracefs /sys/kernel/tracing
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /tmp
ln -s /proc/self/fd /dev/fd
busybox ip link set lo up
echo 2 >/proc/sys/kernel/perf_event_paranoid
stty -onlcr
cd ${PWD@Q}
${*@Q} </dev/null 2>&1 | cat
echo "The guest's command ended with status \${PIPESTATUS[0]}."
busybox poweroff -f
END
}

run() {
    scratch=$(mktemp -d "$guest/run.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    cp -al "$root" "$scratch/root"
    mkdir -p "$scratch/root$PWD"
    tar -c --exclude='*.o' --exclude='libweft_*.a' CMake* docs examples include src tests build/aarch64 |
        tar -x -C "$scratch/root$PWD"
    write_init "$@" >"$scratch/root/init"
    chmod +x "$scratch/root/init"
    mke2fs -q -t ext4 -O ^has_journal -d "$scratch/root" "$scratch/disk" 8G >/dev/null
    # Time in the guest goes by instructions, so that a busy or slow host does not look like a slow program.
    read -ra cpus <<<"${WEFT_GUEST_CPUS:--smp 1 -icount shift=2}"
    # The kernel has NVMe and ext4 built in. QEMU's own way of signing pointers is much faster than Arm's.
    qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off -m 2G "${cpus[@]}" \
        -nodefaults -display none -no-reboot -serial stdio -kernel "${WEFT_GUEST_KERNEL:-$guest/kernel}" \
        -drive "file=$scratch/disk,format=raw,if=none,id=disk,cache=unsafe" -device nvme,drive=disk,serial=weft \
        -append 'root=/dev/nvme0n1 rootwait rw init=/init quiet panic=-1 mitigations=off cryptomgr.notests weft.guest' \
        </dev/null | tee "$scratch/console"
    grep -aq "^The guest's command ended with status 0\.$" "$scratch/console"
}

case ${1:-} in
unpack | run) "$@" ;;
*)
    echo "usage: $0 unpack | run COMMAND…" >&2
    exit 2
    ;;
esac
