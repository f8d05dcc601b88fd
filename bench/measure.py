"""The time and memory that a command takes."""

import os
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    # Never below this script's own size, which a child has until it starts the command.
    peak_mb: float
    # Negative if a signal ended it, as one does when it runs out of time.
    code: int


def measure(
    command: Command, timeout: float, output: Path = Path(os.devnull), address_mb: int = 0
) -> Cost:
    if address_mb:
        command = ["sh", "-c", f'ulimit -v {address_mb * 1024} && exec "$@"', "sh", *command]
    with output.open("wb") as sink:
        start = time.perf_counter()
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        watchdog = threading.Timer(timeout, os.killpg, (child.pid, signal.SIGKILL))
        watchdog.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            watchdog.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(wall, cpu, usage.ru_maxrss / MAXRSS_PER_MB, child.returncode)


def typical(costs: Sequence[Cost]) -> Cost:
    """The median times and the highest peak of several runs."""
    return Cost(
        statistics.median(cost.wall for cost in costs),
        statistics.median(cost.cpu for cost in costs),
        max(cost.peak_mb for cost in costs),
        next((cost.code for cost in costs if cost.code < 0), costs[0].code),
    )


def review_command(binary: Path, target: Path) -> Command:
    return [binary, target, "--offline", "--format", "json"]
