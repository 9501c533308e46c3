"""The exit statuses by which Windows says why it ended a process. It has no signals."""

ENDED_FROM_OUTSIDE = (0xC000013A, 0x40010004, 0xC000026B)
"""By Ctrl-C, Ctrl-Break or a closed console; by a shutdown; and at its start during a log-off."""
CAUSES = {
    0x40010004: "Windows is shutting down",
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC000007B: "a DLL for another kind of processor",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000135: "a DLL was not found",
    0xC0000139: "a function is missing from a DLL",
    0xC000013A: "it was interrupted",
    0xC0000142: "a DLL failed to start",
    0xC000026B: "the user is logging off",
    0xC0000374: "a corrupted heap",
    0xC0000409: "an abort or a buffer overrun",
}


def describe_status(code: int) -> str:
    """Large statuses are known by their hexadecimal form."""
    if code in CAUSES:
        return f"0x{code:08X} ({CAUSES[code]})"
    return f"0x{code:08X}" if code >= 2**30 else str(code)
