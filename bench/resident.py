"""This process's memory, on Linux."""

import re
from pathlib import Path


def resident_mib(key: str) -> float:
    """`key` is VmRSS for what it holds now, or VmHWM for its peak."""
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
