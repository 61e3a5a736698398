import pytest
from support.deployments import ask


def template(resources, head=""):
    return {"template.yaml": f"{head}\nResources:\n" + "".join(f"  {each}\n" for each in resources)}


def declared(name, kind, properties=""):
    return f"{name}: {{Type: 'AWS::{kind}', Properties: {{{properties}}}}}"


def sam_function(properties="", event="Type: Api, Properties: {Path: '/api/{what}', Method: post}", name="Pay"):
    return declared(name, "Serverless::Function", f"Events: {{Web: {{{event}}}}}, {properties}")


HEAD = """
Globals: {Function: {Timeout: 20}}
Parameters: {Limit: {Default: 40}, Stage: {Default: live}, Unset: {Type: Number}}
Mappings: {Limits: {live: {Pay: 50}}}
Conditions: {Live: !Equals [!Ref Stage, live], Other: !Not [!Condition Live]}
"""


@pytest.mark.parametrize(
    ("properties", "head", "expected"),
    [
        ("", "", "3 default"),
        ("", HEAD, "20"),
        ("Timeout: 1000", HEAD, "1000"),
        ("Timeout: !Ref Limit", HEAD, "40"),
        ("Timeout: {Ref: Unset}", HEAD, "unknown"),
        ("Timeout: !FindInMap [Limits, !Ref Stage, Pay]", HEAD, "50"),
        ("Timeout: {'Fn::If': [Other, 1, 2]}", HEAD, "2"),
        ("Timeout: !If [Live, !Ref 'AWS::NoValue', 2]", HEAD, "20"),
    ],
)
def test_a_sam_functions_timeout(properties, head, expected):
    assert ask(template([sam_function(properties)], head)).line == f"API Gateway 29 default > Lambda {expected}"


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("Type: HttpApi", "30 default"),
        ("Type: HttpApi, Properties: {Path: /api/pay, Method: ANY, TimeoutInMillis: 9000}", "9"),
        ("Type: Api, Properties: {Path: '/{proxy+}', Method: any, RestApiId: !Ref Api}", "29 default"),
        ("Type: Api, Properties: {Path: /api/pay, Method: post, RestApiId: Api}", "29 default"),
    ],
)
def test_sam_events(event, expected):
    reader = sam_function("Timeout: 1", "Type: Api, Properties: {Path: /api/pay, Method: get}", "Read")
    files = template([declared("Api", "Serverless::Api"), reader, sam_function("Timeout: 60", event)])
    assert ask(files).line == f"API Gateway {expected} > Lambda 60"


OPENAPI = """
openapi: 3.0.1
paths:
  /api/pay:
    get: {x-amazon-apigateway-integration: {httpMethod: POST, timeoutInMillis: 1000}}
    x-amazon-apigateway-any-method: {x-amazon-apigateway-integration: {$ref: '#/components/pay'}}
components:
  pay: {uri: {'Fn::Sub': 'functions/${Pay.Arn}/invocations'}, MORE}
"""


@pytest.mark.parametrize(
    "definition",
    [
        "DefinitionUri: api.yaml",
        "DefinitionBody: {'Fn::Transform': {Name: 'AWS::Include', Parameters: {Location: ./api.yaml}}}",
    ],
)
def test_a_definition_in_another_file_is_not_a_second_api(definition):
    files = template(
        [declared("Api", "Serverless::Api", definition), declared("Pay", "Lambda::Function", "Timeout: 9")]
    )
    answer = ask({**files, "api.yaml": OPENAPI.replace("MORE", "timeoutInMillis: 8000")})
    assert (answer.line, answer.source) == ("API Gateway 8 > Lambda 9", "api.yaml:7")


@pytest.mark.parametrize(("more", "seconds"), [("", 29), ("payloadFormatVersion: '2.0'", 30)])
def test_an_openapi_document_by_itself(more, seconds):
    assert ask({"api.yaml": OPENAPI.replace("MORE", more)}).line == f"API Gateway {seconds} default"


def test_plain_rest_and_http_apis():
    uri = "!Join ['', [functions/, !GetAtt Pay.Arn]]"
    on_api = "RestApiId: !Ref Rest"
    files = template(
        [
            declared("Pay", "Lambda::Function"),
            declared("Rest", "ApiGateway::RestApi"),
            declared("A", "ApiGateway::Resource", f"{on_api}, ParentId: !GetAtt Rest.RootResourceId, PathPart: api"),
            declared("B", "ApiGateway::Resource", f"{on_api}, ParentId: !Ref A, PathPart: pay"),
            declared(
                "M",
                "ApiGateway::Method",
                f"{on_api}, ResourceId: !Ref B, HttpMethod: POST, Integration: {{TimeoutInMillis: 500, Uri: {uri}}}",
            ),
            declared("Http", "ApiGatewayV2::Api"),
            declared("I", "ApiGatewayV2::Integration", "IntegrationUri: !GetAtt [Pay, Arn], TimeoutInMillis: 700"),
            declared(
                "R",
                "ApiGatewayV2::Route",
                "ApiId: !Ref Http, RouteKey: POST /api/pay, Target: !Sub 'integrations/${I}'",
            ),
        ]
    )
    assert ask(files).lines == ["API Gateway 0.5 > Lambda 3 default", "API Gateway 0.7 > Lambda 3 default"]


def test_cloudfront_to_a_balancer_to_ecs():
    balancing = "ElasticLoadBalancingV2::"
    origin = "{Id: app, DomainName: !GetAtt Edge.DNSName, CustomOriginConfig: {OriginReadTimeout: 58}}"
    behaviour = "{TargetOriginId: app, AllowedMethods: [GET, POST]}"
    condition = "{Field: path-pattern, PathPatternConfig: {Values: ['/api/*']}}"
    files = template(
        [
            declared(
                "Cdn",
                "CloudFront::Distribution",
                f"DistributionConfig: {{Origins: [{origin}], DefaultCacheBehavior: {behaviour}}}",
            ),
            declared(
                "Edge",
                f"{balancing}LoadBalancer",
                "LoadBalancerAttributes: [{Key: idle_timeout.timeout_seconds, Value: '45'}]",
            ),
            declared(
                "Tls", f"{balancing}Listener", "LoadBalancerArn: !Ref Edge, DefaultActions: [{Type: fixed-response}]"
            ),
            declared(
                "Rule",
                f"{balancing}ListenerRule",
                f"ListenerArn: !Ref Tls, Conditions: [{condition}], "
                f"Actions: [{{Type: forward, TargetGroupArn: !Ref G}}]",
            ),
            declared("G", f"{balancing}TargetGroup"),
            declared("Web", "ECS::Service", "TaskDefinition: !Ref Task, LoadBalancers: [{TargetGroupArn: !Ref G}]"),
            declared(
                "Task",
                "ECS::TaskDefinition",
                "ContainerDefinitions: [{Name: web, Command: [gunicorn, 'a:b', -t, '70']}]",
            ),
        ]
    )
    assert (ask(files).line, ask(files, "/x").line) == ("CloudFront 58 > ALB 45 > gunicorn 70", "")


def test_a_function_url_is_a_way_in():
    files = template([declared("Pay", "Serverless::Function", "FunctionUrlConfig: {AuthType: NONE}")])
    assert ask(files).line == "Lambda 3 default"
