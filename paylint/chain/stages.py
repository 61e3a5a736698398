"""Tells production files from those for development, tests, staging and documentation, by their paths."""

import re
from functools import cache

PRODUCTION = "production"
DEVELOPMENT = "development"
TEST = "test"
SAMPLE = "sample"

_WORDS = {
    PRODUCTION: "prod production prd live",
    "staging": "staging stage stg uat qa preprod sandbox preview",
    DEVELOPMENT: "dev devel develop development local localdev localhost debug devcontainer devenv vagrant",
    TEST: "test tests testing testdata ci e2e fixtures benchmark benchmarks loadtest cypress playwright github",
    SAMPLE: "doc docs documentation example examples sample samples demo demos tutorial tutorials",
}
_STAGES = {word: stage for stage, words in _WORDS.items() for word in words.split()}
# Folders and host names that only look like a stage: `usr/local/etc`, `shop.example.com.conf`.
_LOOKALIKES = re.compile(r"usr/local|example\.(com|org|net)|multi.?stage")


@cache
def stage_of(path: str) -> str:
    """The stage that a path or a name speaks of, or "". The last word wins, but a sample or test stays one."""
    words = re.split(r"[^a-z0-9]+", _LOOKALIKES.sub("", path.lower()))
    stages = [_STAGES[word] for word in words if word in _STAGES]
    return next((stage for stage in stages if stage in (SAMPLE, TEST)), stages[-1] if stages else "")


def takes_real_payments(stage: str) -> bool:
    return stage in ("", PRODUCTION)


def is_deployed(stage: str) -> bool:
    return stage not in (DEVELOPMENT, TEST, SAMPLE)
