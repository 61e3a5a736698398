import json

import pytest
from support.deployments import ask


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ({}, "API Gateway 29 default > Lambda 30 default"),
        ({"extends": "common"}, "API Gateway 29 default > Lambda 10"),
        (
            {"extends": "common", "timeout_seconds": 90, "apigateway_version": "v2"},
            "API Gateway 30 default > Lambda 90",
        ),
        ({"apigateway_enabled": False}, "Lambda 30 default"),
    ],
)
def test_stage(stage, expected):
    common = {"common": {"timeout_seconds": 10}} if "extends" in stage else {}
    assert ask({"zappa_settings.json": json.dumps({**common, "production": stage})}).line == expected


def test_each_stage_is_a_chain():
    answer = ask(
        {"zappa_settings.toml": '[dev]\ntimeout_seconds = 5\n[production]\nextends = "dev"\ntimeout_seconds = 9'}
    )
    assert {chain.stage: chain.shortest.timeout.place.line for chain in answer.chains} == {
        "development": 2,
        "production": 5,
    }


def test_a_stage_that_extends_itself_is_reported():
    assert (
        "extends itself"
        in ask({"zappa_settings.yml": "production: {extends: production}"}).skipped["zappa_settings.yml"]
    )
