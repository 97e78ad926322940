"""How long tfc takes to start, beside `import tensorflow`. Each time is that of a whole process.

    python benchmarks/startup.py

It fails unless `import tfc` and `tfc --help` each take under a tenth of TensorFlow's time.
"""

import argparse
import statistics
import subprocess
import sys
import time

BASELINE = "import tensorflow"
COMMANDS = {
    BASELINE: ["-c", "import tensorflow"],
    "import tfc": ["-c", "import tfc"],
    "tfc --help": ["-m", "tfc.cli", "--help"],
    # `import tfc` loads names on first use, so this shows what it puts off.
    "import tfc; tfc.function": ["-c", "import tfc; tfc.function"],
    "Python alone": ["-c", "pass"],
}
LIMITED = ("import tfc", "tfc --help")


def seconds(arguments: list[str]) -> float:
    start = time.perf_counter()
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"python {' '.join(arguments)} failed:\n{result.stderr}")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=5)
    repeats = max(parser.parse_args().repeats, 1)
    # The first round only fills the caches of files and of bytecode.
    rounds = [{name: seconds(x) for name, x in COMMANDS.items()} for _ in range(repeats + 1)][1:]
    medians = {name: statistics.median(each[name] for each in rounds) for name in COMMANDS}
    for name, median in medians.items():
        print(f"{name:26} {median * 1000:7.0f} ms {median / medians[BASELINE]:7.1%}")
    if slow := [name for name in LIMITED if medians[name] >= medians[BASELINE] / 10]:
        sys.exit(f"Not under a tenth of `{BASELINE}`: {', '.join(slow)}")


if __name__ == "__main__":
    main()
