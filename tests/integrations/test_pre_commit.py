"""The real pre-commit, installing the hook from a git repository as a user's would."""

import shutil
import sys

from support.projects import CHECKOUT, GATEWAY, REPOSITORY, Scratch

INSTALLED = ["paylint", "rules", "auditors", "pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"]
APP = """\
from flask import Flask, request

from shop.gateway import charge

app = Flask(__name__)


@app.post("/pay")
def pay():
    return charge(request.payment)
"""
NGINX = """\
server {
    listen 80;
    location / {
        proxy_pass http://127.0.0.1:8000;
        proxy_read_timeout 90s;
    }
}
"""
HANDLERS = """\
import requests

from shop.gateway import charge


def settle(payment):
    try:
        charge(payment)
    except requests.RequestException:
        raise
    except requests.ConnectTimeout:
        payment.status = "failed"
"""


def publish(folder):
    """The work tree as a repository of its own, so that uncommitted changes are tested too."""
    folder.mkdir()
    for name in INSTALLED:
        if (REPOSITORY / name).is_dir():
            shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(REPOSITORY / name, folder)
    return Scratch(folder).commit().git("rev-parse", "HEAD")


def test_from_adoption_to_a_fix(tmp_path):
    revision = publish(tmp_path / "published")
    config = f"repos:\n- repo: {(tmp_path / 'published').as_uri()}\n  rev: {revision}\n  hooks:\n  - id: paylint\n"
    files = {
        "shop/__init__.py": "",
        "shop/app.py": APP,
        "shop/gateway.py": GATEWAY,
        "shop/checkout.py": CHECKOUT,
        "shop/wallet.py": "def debit(payment):\n    pass\n",
        "shop/top_up.py": CHECKOUT.replace("gateway", "wallet").replace("charge", "debit"),
        "nginx.conf": NGINX,
    }
    team = Scratch.within(tmp_path, files).commit()

    def stopped():
        team.git("add", "--all")
        done = team.run("git", "commit", "--message=Change")
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr

    team.write({".pre-commit-config.yaml": config})
    assert team.run(sys.executable, "-m", "pre_commit", "install").returncode == 0
    assert "--> shop/checkout.py:10" in stopped()

    team.paylint("check", "--write-baseline", "paylint-baseline.json")
    team.write({"paylint.toml": 'baseline = "paylint-baseline.json"\n'}).commit()
    team.write({"shop/labels.py": "TITLE = 'Shop'\n"}).commit()

    # The new fault's place is in a file that this commit does not touch.
    team.write({"shop/wallet.py": GATEWAY.replace("def charge", "def debit")})
    output = stopped()
    assert "--> shop/top_up.py:10" in output
    assert "--> shop/checkout.py" not in output
    team.git("reset", "--hard")

    team.edit("nginx.conf", "90s;", "10s;")
    assert "--> nginx.conf:5" in stopped()
    team.edit("nginx.conf", "10s;", "10s;  # paylint: ignore[PAY701] the client polls for the outcome")
    team.commit()

    team.write({"shop/settle.py": HANDLERS})
    assert "PAY103" in stopped()
    team.write({".pre-commit-config.yaml": f"{config}    args: [--fix]\n"})
    assert "files were modified by this hook" in stopped()
    team.commit()
    assert team.read("shop/settle.py").index("ConnectTimeout") < team.read("shop/settle.py").index("RequestException")
