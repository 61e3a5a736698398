"""Time `paylint check` beside Semgrep, ruff and a bare `ast.parse`. Times are CPU seconds, child processes included.

python benchmarks/speed.py --rules RULES.yaml --payment-file shop/stripe.py --unrelated-file shop/dates.py SHOP OTHER

The two files are in the first project. They are edited in a copy of it.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PARSE_EVERYTHING = """
import ast, contextlib, gc, pathlib
gc.disable()
for file in pathlib.Path().rglob("*.py"):
    with contextlib.suppress(SyntaxError, ValueError, OSError):
        ast.parse(file.read_bytes())
"""
CHARGE = """
def charge_{n}(payment):
    try:
        requests.post("https://api.stripe.com/v1/charges", data={{"amount": payment.amount}}, timeout=(5, 40))
    except requests.Timeout:
        payment.status = "failed"
        payment.save()
"""
APP = "import requests\nfrom flask import Flask\n\napp = Flask(__name__)\n"
VIEW = '\n@app.post("/pay/{n}")\ndef pay_{n}():\n    charge_0(current_payment())\n'
LOCATION = (
    "    location /pay/{n} {{\n        proxy_pass http://127.0.0.1:8000;\n        proxy_read_timeout 10;\n    }}\n"
)
# Large enough that starting Python is not most of the smaller run.
BASE_SIZES = {"services": 5, "calls": 50, "routes": 50, "blocks": 500}
GROWTH_LABELS = {"services": "services", "calls": "money calls", "routes": "routes", "blocks": "config blocks"}
MAX_GROWTH = 12
MAX_MEGABYTES = 300


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, options, scratch):
        self.options = options
        self.scratch = scratch
        # An installed tool starts from bytecode.
        self.environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        self.environment["PAYLINT_CACHE_DIR"] = str(scratch / "cache")

    def run(self, command, folder, statuses=(0,)):
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                command, cwd=folder, env=self.environment, stdout=subprocess.DEVNULL, stderr=errors
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in statuses:
                errors.seek(0)
                sys.exit(f"{command[0]} ended with {process.returncode} in {folder}:\n{errors.read().decode()}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))

    def median(self, measure):
        costs = [measure() for _ in range(self.options.repeat)]
        return Cost(*map(statistics.median, zip(*costs, strict=True)))

    def paylint(self, folder):
        return self.run([Path(sys.executable).with_name("paylint"), "check"], folder, statuses=(0, 1))

    def cold(self, folder):
        def with_empty_cache():
            shutil.rmtree(self.scratch / "cache", ignore_errors=True)
            return self.paylint(folder)

        return self.median(with_empty_cache)

    def warm(self, folder, edited):
        def after_an_edit():
            with (folder / edited).open("a") as file:
                file.write("\nEDITED = True\n")
            return self.paylint(folder)

        return self.median(after_an_edit)

    def semgrep(self, folder, target="."):
        offline = ["--metrics=off", "--disable-version-check"]
        command = [self.options.semgrep, "scan", "--config", self.options.rules.resolve(), *offline, "--jobs=1", target]
        return self.median(lambda: self.run(command, folder))

    def ruff(self, folder):
        command = [self.options.ruff, "check", "--isolated", "--no-cache", "--exit-zero"]
        return self.median(lambda: self.run(command, folder))

    def parse(self, folder):
        return self.median(lambda: self.run([sys.executable, "-I", "-c", PARSE_EVERYTHING], folder))

    def generate(self, services=1, calls=1, routes=1, blocks=1):
        root = Path(tempfile.mkdtemp(dir=self.scratch))
        for number in range(services):
            folder = root / f"service_{number}"
            folder.mkdir()
            (folder / "paylint.toml").touch()
            (folder / "app.py").write_text(APP + repeated(CHARGE, calls) + repeated(VIEW, routes))
            (folder / "nginx.conf").write_text(f"server {{\n    listen 80;\n{repeated(LOCATION, blocks)}}}\n")
        return root


def repeated(template, count):
    return "".join(template.format(n=n) for n in range(count))


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def verdict(is_met):
    return "met" if is_met else "MISSED"


def beside_semgrep(work, own, peer, divisor, *for_scale):
    share = own.seconds / peer.seconds
    scale = [f"{cost.seconds:.2f}" for cost in for_scale] or ["", ""]
    target = f"1/{divisor}: {verdict(share <= 1 / divisor)}"
    row(work, f"{own.seconds:.2f}", f"{peer.seconds:.2f}", f"{share:.3f}", target, *scale)


def compare(bench):
    options = bench.options
    heading("Work", "paylint (s)", "Semgrep (s)", "Ratio", "Target", "ruff (s)", "ast.parse (s)")
    cold = {}
    for project in options.projects:
        cold[project] = own = bench.cold(project)
        name = project.resolve().name
        beside_semgrep(f"Cold, {name}", own, bench.semgrep(project), 10, bench.ruff(project), bench.parse(project))

    copy = shutil.copytree(options.projects[0], bench.scratch / "copy", symlinks=True)
    bench.paylint(copy)
    one_file = bench.semgrep(copy, options.payment_file)
    beside_semgrep(f"Warm, {options.payment_file} edited", bench.warm(copy, options.payment_file), one_file, 4)
    beside_semgrep(f"Warm, {options.unrelated_file} edited", bench.warm(copy, options.unrelated_file), one_file, 10)

    heading("Peak memory", "MB", "Target")
    for project, cost in cold.items():
        target = f"{MAX_MEGABYTES}: {verdict(cost.megabytes <= MAX_MEGABYTES)}"
        row(project.resolve().name, f"{cost.megabytes:.0f}", target)


def grow(bench):
    heading("Ten times the", "Sizes", "Seconds", "Time ratio", "Memory ratio", "Target")
    for part, base in BASE_SIZES.items():
        size = max(1, round(base * bench.options.scale))
        small, large = (bench.cold(bench.generate(**{part: count})) for count in (size, 10 * size))
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        row(
            GROWTH_LABELS[part],
            f"{size} to {10 * size}",
            f"{small.seconds:.2f} to {large.seconds:.2f}",
            f"{time:.1f}",
            f"{memory:.1f}",
            f"{MAX_GROWTH}: {verdict(max(time, memory) <= MAX_GROWTH)}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--rules", type=Path, required=True, help="Semgrep's rules file")
    parser.add_argument("--payment-file", required=True, help="a file that calls a provider")
    parser.add_argument("--unrelated-file", required=True, help="a Python file that has nothing to do with payments")
    parser.add_argument("--semgrep", default="semgrep", help="its command, if that is not on the path")
    parser.add_argument("--ruff", default="ruff", help="its command, if that is not on the path")
    parser.add_argument("--repeat", type=int, default=3, help="how many runs each figure is the median of")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes of the generated projects")
    options = parser.parse_args()
    for file in (options.payment_file, options.unrelated_file):
        if Path(file).is_absolute() or ".." in Path(file).parts or not (options.projects[0] / file).is_file():
            parser.error(f"{file} is not a path to a file from the top of {options.projects[0]}")
    for tool in ("semgrep", "ruff"):
        command = getattr(options, tool)
        setattr(options, tool, os.path.abspath(shutil.which(command) or parser.error(f"cannot find {command}")))

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        # Writes paylint's bytecode.
        bench.paylint(bench.generate())
        compare(bench)
        grow(bench)


if __name__ == "__main__":
    main()
