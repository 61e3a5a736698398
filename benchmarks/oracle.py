"""Run generated payment programs for real under each fault, and list where the fault tables are wrong.

python benchmarks/oracle.py                  2,000 programs
python benchmarks/oracle.py --show 17        one program's source, observations and disagreements
"""

import argparse
import json
import sys
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

# In front of this folder, where this script would hide the package of the same name.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from oracle.grammar import generate
from oracle.prediction import disagreements
from oracle.runner import FAULTS, observe, observe_all

STATUSES = ("succeeded", "failed", "unknown", "untouched")
REPEATS = ("same key", "different keys", "no key")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=int, default=2000, help="how many programs to run")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--show", type=int, metavar="SEED", help="print one program and what it did")
    parser.add_argument("--output", type=Path, help="write every program and observation here, as JSON lines")
    options = parser.parse_args()
    if options.show is not None:
        show(generate(options.show))
        return 0
    started = time.perf_counter()
    seeds = range(options.first_seed, options.first_seed + options.programs)
    results = list(observe_all(map(generate, seeds)))
    print_summary(results)
    agreeing = sum(report_agreement(program, observed) for program, observed in results)
    seconds = f"{time.perf_counter() - started:.0f} s ({time.process_time():.0f} s of CPU)"
    print(f"\n{agreeing:,} of {len(results):,} programs agree under every fault, in {seconds}")
    if options.output:
        lines = [json.dumps({"program": program, "observed": seen}, default=asdict) + "\n" for program, seen in results]
        options.output.write_text("".join(lines), encoding="utf-8")
    return int(agreeing < len(results))


def report_agreement(program, observed):
    """Print each disagreement; return whether there was none."""
    found = disagreements(program, observed)
    for each in found:
        print(f"seed {program.seed} ({program.traits['client']}) {each}")
    return not found


def show(program):
    print(program.listing())
    observed = observe(program)
    for fault, seen in observed.items():
        print(f"{fault:14}{seen.status:11}{f'{seen.keys} ({seen.requests})':20}{seen.escaped or ''}".rstrip())
    report_agreement(program, observed)


def print_summary(results):
    columns = (*STATUSES, "escaped", *REPEATS)
    print(f"{'':14}" + "".join(f"{column:>{len(column) + 2}}" for column in columns))
    for fault in FAULTS:
        counts = Counter()
        for _, observations in results:
            seen = observations[fault]
            counts.update([seen.status, seen.keys, *(["escaped"] if seen.escaped else [])])
        print(f"{fault:14}" + "".join(f"{counts[column]:>{len(column) + 2}}" for column in columns))


if __name__ == "__main__":
    sys.exit(main())
