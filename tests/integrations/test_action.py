import json
import sys
from pathlib import Path

import yaml
from support.projects import REPOSITORY, SHOP, Scratch

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
PROGRAMS = Path(sys.executable).parent


def run_check_step(scratch, **inputs):
    """As the runner would, with this environment's paylint standing where the first step installs it."""
    temp = scratch.root.parent
    (temp / "paylint-venv").symlink_to(PROGRAMS.parent)
    step = ACTION["runs"]["steps"][-1]
    values = {f"${{{{ inputs.{name} }}}}": inputs.get(name, spec["default"]) for name, spec in ACTION["inputs"].items()}
    variables = {name: values[expression] for name, expression in step["env"].items()}
    return scratch.run("bash", "-eo", "pipefail", "-c", step["run"], RUNNER_TEMP=str(temp), **variables)


def test_it_annotates_writes_sarif_and_fails(tmp_path):
    scratch = Scratch.within(tmp_path, SHOP)
    done = run_check_step(scratch, select="PAY101", **{"sarif-file": "my report.sarif"})
    assert done.returncode == 1
    assert done.stdout.startswith("::error file=shop/checkout.py,line=10,")
    assert len(json.loads(scratch.read("my report.sarif"))["runs"][0]["results"]) == 1


def test_inputs_reach_paylint_as_text(tmp_path):
    done = run_check_step(Scratch.within(tmp_path, SHOP), paths="shop\n--fix $(echo x) *")
    assert done.stderr == "paylint: --fix $(echo x) *: No such file or directory\n"
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])


def test_zizmor_finds_nothing(tmp_path):
    done = Scratch(tmp_path).run(PROGRAMS / "zizmor", "--offline", "--persona=pedantic", REPOSITORY / "action.yml")
    assert done.returncode == 0, done.stdout
