"""Runs a command as if this x86 CPU had only AVX2, by answering its `cpuid` questions for it.

python -m benchmarks.without_vnni python -m benchmarks plain
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Linux can make `cpuid` raise a signal. The handler asks the CPU, and clears AVX-512 and VNNI.
LIBRARY = r"""
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (*(unsigned short *)r[REG_RIP] != 0xa20f) abort();
    unsigned leaf = r[REG_RAX], part = r[REG_RCX], a, b, c, d;
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
    __cpuid_count(leaf, part, a, b, c, d);
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
    if (leaf == 7 && part == 0) b &= ~0xdc230000u, c &= ~0x5842u, d &= ~0x03c0010cu;
    if (leaf == 7 && part == 1) a = d = 0;
    r[REG_RAX] = a, r[REG_RBX] = b, r[REG_RCX] = c, r[REG_RDX] = d, r[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, 0) || syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0)) abort();
}
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "avx2.so")
        compiling = ["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"]
        subprocess.run(compiling, input=LIBRARY.encode(), check=True)
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"LD_PRELOAD": str(library)}))
