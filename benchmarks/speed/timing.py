"""Clocks and targets that the parts share."""

import os
import statistics
import subprocess
import sys
import time

MISSED = []


def timed(work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def median_seconds(work, inputs):
    return statistics.median(timed(work, one)[0] for one in inputs)


def python(*arguments, stdout=subprocess.DEVNULL, **environment):
    """The seconds and the peak memory in MB of a process. The peak starts from that of this process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=stdout, env=os.environ | environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def target(name, figure, unit="x", at_least=None, at_most=None):
    met = figure >= at_least if at_most is None else figure <= at_most
    bound = f"at least {at_least}" if at_most is None else f"at most {at_most}"
    print(f"{name}: {figure:.2f}{unit} ({bound}{unit}: {'met' if met else 'MISSED'})", flush=True)
    if not met:
        MISSED.append(name)
