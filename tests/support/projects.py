"""Scratch projects, and the real command run in them."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]

GATEWAY = """\
import requests


def charge(payment):
    reply = requests.post(
        "https://api.stripe.com/v1/charges",
        data={"amount": payment.amount},
        headers={"Idempotency-Key": f"charge-{payment.id}"},
        timeout=(5, 40),
    )
    return reply.json()
"""
# PAY101, on line 10, with a trace that starts in the gateway.
CHECKOUT = """\
import requests

from shop.gateway import charge


def pay(payment):
    try:
        charge(payment)
    except requests.Timeout:
        payment.status = "failed"
        payment.save()
"""
SHOP = {"shop/__init__.py": "", "shop/gateway.py": GATEWAY, "shop/checkout.py": CHECKOUT}


@dataclass
class Scratch:
    root: Path

    @classmethod
    def within(cls, tmp_path, files=None):
        scratch = cls(tmp_path / "project")
        scratch.root.mkdir()
        return scratch.write(files or {})

    def write(self, files):
        for path, content in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return self

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write({path: self.read(path).replace(old, new).encode()})

    @property
    def cache(self):
        return self.root.parent / "cache"

    @property
    def environment(self):
        """Nothing of the developer's own: no git config, colours or cache."""
        unwanted = ("GIT_", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "PRE_COMMIT")
        identity = {
            f"GIT_{role}_{part}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
        }
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(unwanted)},
            **identity,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "PAYLINT_CACHE_DIR": str(self.cache),
            "PRE_COMMIT_HOME": str(self.root.parent / "pre-commit"),
        }

    def run(self, *command, folder="", **variables):
        environment = {**self.environment, **variables}
        return subprocess.run(command, cwd=self.root / folder, env=environment, capture_output=True, text=True)

    def paylint(self, *arguments, **options):
        return self.run(sys.executable, "-m", "paylint", *arguments, **options)

    def report(self, *arguments, **options):
        done = self.paylint("check", "--format", "json", *arguments, **options)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    def places(self, *arguments, **options):
        """Where PAY101 is shown."""
        findings = self.report(*arguments, **options)["findings"]
        return [f"{finding['path']}:{finding['line']}" for finding in findings if finding["rule"] == "PAY101"]

    def git(self, *arguments):
        done = self.run("git", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Change")
        return self
