#!/bin/sh
# Runs this package's tests on an emulated Skylake-X, for machines without AVX-512. It takes about five minutes.
# Usage: emulate-avx512.sh VMLINUZ, an x86-64 Linux kernel such as the one in Debian's linux-image-cloud-amd64.
# Needs Debian's bochs, bochsbios, bochs-term, vgabios, isolinux, syslinux-common, xorriso and cpio.
set -eu
work_directory=$(mktemp -d)
trap 'rm -r "$work_directory"' EXIT
mkdir -p "$work_directory/iso/isolinux"
cp "${1:?VMLINUZ, the path of a Linux kernel, is required}" "$work_directory/iso/vmlinuz"
CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go -C "$(dirname "$0")" test -c -o "$work_directory/init" .
cd "$work_directory"

# The tests are the first process, so their exit panics the kernel, whose triple fault ends the emulator.
echo init | cpio -o -H newc --quiet >iso/initrd
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 iso/isolinux
cat >iso/isolinux/isolinux.cfg <<END
default tests
label tests
kernel /vmlinuz
append initrd=/initrd console=ttyS0,115200 quiet panic=-1 reboot=t mitigations=off cryptomgr.notests \
clearcpuid=xsaves,xsavec,pku -- -test.v -test.short
END
xorriso -as mkisofs -quiet -o boot.iso -b isolinux/isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table iso
cat >bochsrc <<END
megs: 768
cpu: model=corei7_skylake_x, ips=200000000, reset_on_triple_fault=0
panic: action=fatal
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
# Nothing reads the screen, and Bochs blocks once that terminal is full, so it is redrawn rarely.
vga: update_freq=1, realtime=0
speaker: enabled=0
sound: driver=dummy
END
printf 'continue\nquit\n' >debugger
TERM=xterm timeout 1200 script -qc 'bochs -q -f bochsrc -rc debugger' /dev/null >/dev/null || true

cat console
grep -q 'available: \[avx512' console && grep -q 'exitcode=0x00000000' console
