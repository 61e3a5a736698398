import pytest
from support.deployments import ask


def serverless(function="", event="http: POST api/pay", provider=""):
    return {
        "limits.yml": "pay: 33",
        "serverless.yml": f"""
        service: shop
        provider:
          name: aws
          stage: ${{opt:stage, 'live'}}
          {provider}
        params: {{default: {{limit: 44}}}}
        custom: {{limits: {{live: 22}}, loop: '${{self:custom.loop}}'}}
        functions:
          read: {{timeout: 1, events: [http: GET api/pay]}}
          pay:
            handler: shop/pay.run
            {function}
            events:
              - {event}
        """,
    }


@pytest.mark.parametrize(
    ("function", "provider", "expected"),
    [
        ("", "", "6 default"),
        ("", "timeout: 10", "10"),
        ("timeout: 20", "timeout: 10", "20"),
        ("timeout: ${self:custom.limits.${self:provider.stage}}", "", "22"),
        ("timeout: ${self:custom.absent, env:LIMIT, 11}", "", "11"),
        ("timeout: ${file(./limits.yml):pay}", "", "33"),
        ("timeout: ${param:limit}", "", "44"),
        ("timeout: ${env:LIMIT}", "timeout: 10", "unknown"),
        ("timeout: ${ssm:/limit, 5}", "", "unknown"),
        ("timeout: ${self:custom.loop}", "", "unknown"),
    ],
)
def test_function_timeout(function, provider, expected):
    assert ask(serverless(function, provider=provider)).line == f"API Gateway 29 default > Lambda {expected}"


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("http: {path: '/api/{what}', method: post}", "12"),
        ("http: {path: api/pay, method: any, timeoutInMillis: 4000}", "4"),
        ("http: ANY {proxy+}", "12"),
        ("httpApi: POST /api/pay", "30 default"),
        ("httpApi: '*'", "30 default"),
        ("httpApi: {path: /api/pay, method: '*'}", "30 default"),
    ],
)
def test_events(event, expected):
    files = serverless(event=event, provider="apiGateway: {timeoutInMillis: 12000}")
    assert ask(files).line == f"API Gateway {expected} > Lambda 6 default"


def test_a_value_from_another_file_is_placed_there():
    answer = ask(serverless("timeout: ${file(limits.yml):pay}", "httpApi: '*'"))
    assert answer.chain.hops[1].timeout.place.path == "limits.yml"
    assert answer.chain.app.module == "shop.pay"
