import subprocess
import sys

import pytest
from support.deployments import ask
from support.projects import Scratch


def block(header, *lines):
    return "\n".join((f"{header} {{", *lines, "}\n"))


def resource(kind, name, *lines):
    return block(f'resource "{kind}" "{name}"', *lines)


def main(*blocks):
    return {"main.tf": "".join(blocks)}


def balancer(limit="120", kind="aws_lb"):
    return resource(kind, "edge", f"idle_timeout = {limit}")


FUNCTION = resource("aws_lambda_function", "pay", 'handler = "shop/pay.run"', "timeout = 50")
TARGET = "aws_lambda_function.pay.invoke_arn"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("var.limit", "20"),
        ('"${var.limit}"', "20"),
        ("local.double + 1", "41"),
        ("(var.limit - 5) * 2", "30"),
        ("var.limit > 10 && !false ? 1 : 2", "1"),
        ('local.by_stage["live"]', "70"),
        ('lookup(local.by_stage, "other", 9)', "9"),
        ("max(var.limit, [1, 33][1])", "33"),
        ("merge(local.by_stage, { live = 8 }).live", "8"),
        ("[for name, each in local.by_stage : each if each > 1][0]", "70"),
        ("coalesce(null, 6)", "6"),
        ('jsondecode(file("${path.module}/limits.json")).idle', "77"),
        ("null", "60 default"),
        ("var.unset", "unknown"),
        ("var.unset ? 1 : 2", "unknown"),
        ("local.circular", "unknown"),
        ("data.aws_ssm_parameter.x.value", "unknown"),
        ("1 / 0", "unknown"),
    ],
)
def test_expressions(expression, expected):
    declarations = block('variable "limit"', "default = 20") + block('variable "unset"')
    declarations += block("locals", "double = var.limit * 2", "by_stage = { live = 70 }", "circular = local.circular")
    files = {"variables.tf": declarations, "limits.json": '{"idle": 77}', **main(balancer(expression))}
    assert ask(files).line == f"ALB {expected}"


@pytest.mark.parametrize(
    ("names", "source"),
    [
        (["staging.tfvars", "terraform.tfvars.example"], "variables.tf:2"),
        (["terraform.tfvars"], "terraform.tfvars:1"),
        (["terraform.tfvars", "a.auto.tfvars"], "a.auto.tfvars:1"),
        (["terraform.tfvars", "envs/prod.tfvars"], "envs/prod.tfvars:1"),
    ],
)
def test_a_limit_is_placed_where_its_value_is_written(names, source):
    files = {"variables.tf": block('variable "limit"', "default = 20"), **dict.fromkeys(names, "limit = 30")}
    assert ask({**files, **main(balancer("var.limit * 2"))}).source == source


def test_override_files_and_count():
    assert ask({**main(balancer()), "a_override.tf": balancer("5")}).line == "ALB 5"
    assert ask(main(resource("aws_lb", "edge", "count = 0"))).line == ""


def rest_api(*integration):
    api = "rest_api_id = aws_api_gateway_rest_api.shop.id"

    def part(name, text, parent):
        return resource("aws_api_gateway_resource", name, api, f"parent_id = {parent}", f'path_part = "{text}"')

    def method(name, verb, on, *lines):
        where = f"resource_id = aws_api_gateway_resource.{on}.id"
        verb_of = f"http_method = aws_api_gateway_method.{name}.http_method"
        declared = resource("aws_api_gateway_method", name, api, where, f'http_method = "{verb}"')
        return declared + resource("aws_api_gateway_integration", name, api, where, verb_of, *lines)

    return "".join(
        (
            resource("aws_api_gateway_rest_api", "shop"),
            part("api", "api", "aws_api_gateway_rest_api.shop.root_resource_id"),
            part("any", "{proxy+}", "aws_api_gateway_resource.api.id"),
            part("one", "{action}", "aws_api_gateway_resource.api.id"),
            method("rest", "ANY", "any", "timeout_milliseconds = 2000", 'uri = "http://a.internal/v1/{proxy}"'),
            method("read", "GET", "one", "timeout_milliseconds = 1000", 'integration_http_method = "POST"'),
            method("write", "POST", "one", f"uri = {TARGET}", *integration),
        )
    )


def test_rest_api():
    assert ask(main(rest_api(), FUNCTION)).line == "API Gateway 29 default > Lambda 50"
    assert ask(main(rest_api("timeout_milliseconds = 90000"), FUNCTION)).line == "API Gateway 90 > Lambda 50"
    greedy = ask(main(rest_api(), FUNCTION), "/api/a/b")
    assert (greedy.line, greedy.chain.inner_path) == ("API Gateway 2", "/v1/a/b")


def test_a_function_is_stopped_after_three_seconds():
    chain = ask(main(rest_api(), FUNCTION.replace("timeout = 50", ""))).chain
    assert (chain.shortest.timeout.seconds, chain.shortest.kills, chain.app.module) == (3, True, "shop.pay")


@pytest.mark.parametrize(("path", "expected"), [("/api/1", "1"), ("/api/1/2", "30"), ("/other", "30 default")])
def test_http_api_with_for_each(path, expected):
    routes = block("locals", 'routes = { "$default" = null, "ANY /api/{proxy+}" = 60000, "POST /api/{id}" = 1000 }')
    each = ("for_each = local.routes", "api_id = aws_apigatewayv2_api.shop.id")
    target = 'target = "integrations/${aws_apigatewayv2_integration.all[each.key].id}"'
    files = main(
        routes,
        FUNCTION,
        resource("aws_apigatewayv2_api", "shop", 'protocol_type = "HTTP"'),
        resource("aws_apigatewayv2_route", "all", *each, "route_key = each.key", target),
        resource(
            "aws_apigatewayv2_integration",
            "all",
            *each,
            "timeout_milliseconds = each.value",
            f"integration_uri = {TARGET}",
        ),
    )
    assert ask(files, path).line == f"API Gateway {expected} > Lambda 50"


def test_an_openapi_body_from_a_template_file():
    api = resource("aws_api_gateway_rest_api", "shop", f'body = templatefile("api.yaml", {{ arn = {TARGET} }})')
    document = """
        openapi: 3.0.1
        paths:
          /api/pay:
            post:
              x-amazon-apigateway-integration:
                uri: ${arn}
                timeoutInMillis: 7000
    """
    answer = ask({**main(api, FUNCTION), "api.yaml": document})
    assert (answer.line, answer.source) == ("API Gateway 7 > Lambda 50", "api.yaml:7")


def test_a_local_module_is_read_with_its_inputs_and_outputs():
    module = FUNCTION.replace("50", "var.limit") + block('variable "limit"', "default = 1")
    call = block('module "pay"', 'source = "./function"', "limit = 12")
    files = {
        **main(call, rest_api().replace(TARGET, "module.pay.arn")),
        "function/main.tf": module
        + block('output "arn"', f"value = {TARGET}")
        + block('module "again"', 'source = "../function"'),
    }
    assert (ask(files).line, ask(files).source) == ("API Gateway 29 default > Lambda 12", "main.tf:3")


def test_the_registrys_lambda_module_is_a_function():
    call = block('module "pay"', 'source = "terraform-aws-modules/lambda/aws"')
    api = rest_api().replace(TARGET, "module.pay.lambda_function_invoke_arn")
    assert ask(main(call, api)).line == "API Gateway 29 default > Lambda 3 default"


def test_an_ecs_task_without_a_command_runs_its_dockerfile():
    listener = resource("aws_lb_listener", "tls", "load_balancer_arn = aws_lb.edge.arn", forward("default_action", "a"))
    task = ecs("a", 'jsonencode([{ name = "web", image = "${aws_ecr_repository.web.repository_url}:1" }])')
    files = {**main(balancer(), listener, task), "Dockerfile": "FROM python\nCMD gunicorn shop.wsgi"}
    assert ask(files).line == "ALB 120 > gunicorn 30 default"


def forward(name, group):
    return block(name, 'type = "forward"', f"target_group_arn = aws_lb_target_group.{group}.arn")


def ecs(name, definitions):
    attachment = block("load_balancer", f"target_group_arn = aws_lb_target_group.{name}.arn", 'container_name = "web"')
    return (
        resource("aws_lb_target_group", name)
        + resource("aws_ecs_service", name, f"task_definition = aws_ecs_task_definition.{name}.arn", attachment)
        + resource("aws_ecs_task_definition", name, f"container_definitions = {definitions}")
    )


@pytest.mark.parametrize(("path", "seconds"), [("/api/pay", 11), ("/api/x", 22), ("/x", 11)])
def test_listener_rules_by_priority_then_ecs(path, seconds):
    def rule(priority, pattern, group):
        condition = block("condition", block("path_pattern", f'values = ["{pattern}"]'))
        listener = "listener_arn = aws_alb_listener.tls.arn"
        return resource(
            "aws_lb_listener_rule", group, listener, f"priority = {priority}", condition, forward("action", group)
        )

    owner = "load_balancer_arn = aws_alb.edge.arn"
    files = main(
        balancer(kind="aws_alb"),
        resource("aws_lb_listener", "plain", owner, block("default_action", 'type = "redirect"')),
        resource("aws_alb_listener", "tls", owner, forward("default_action", "a")),
        rule(20, "/api/*", "b"),
        rule(3, "/*/pay", "a"),
        ecs("a", 'jsonencode([{ name = "log" }, { name = "web", command = ["gunicorn", "a:b", "-t", "11"] }])'),
        ecs(
            "b",
            '<<-END\n  [{"name": "web", "cpu": ${var.cpu}, "command": ["gunicorn", "a:b", "-t", "${2 * 11}"]}]\n  END',
        ),
    )
    assert ask(files, path).line == f"ALB 120 > gunicorn {seconds}"


def test_a_network_balancer_is_no_hop():
    assert ask(main(resource("aws_lb", "edge", 'load_balancer_type = "network"'))).line == ""


@pytest.mark.parametrize(
    ("origin", "path", "expected"),
    [
        ("", "/api/pay", "CloudFront 30 default > ALB 120"),
        (block("custom_origin_config", "origin_read_timeout = 55"), "/api/pay", "CloudFront 55 > ALB 120"),
        ("response_completion_timeout = 20", "/api/pay", "CloudFront 20 > ALB 120"),
        ("", "/page", ""),
    ],
)
def test_cloudfront(origin, path, expected):
    content = block(
        "content", "path_pattern = each_path.value", 'target_origin_id = "app"', 'allowed_methods = ["POST"]'
    )
    distribution = resource(
        "aws_cloudfront_distribution",
        "cdn",
        block("origin", 'origin_id = "app"', "domain_name = aws_lb.edge.dns_name", origin),
        block('dynamic "ordered_cache_behavior"', 'for_each = ["api/*"]', "iterator = each_path", content),
        block("default_cache_behavior", 'target_origin_id = "app"', 'allowed_methods = ["GET"]'),
    )
    assert ask(main(distribution, balancer()), path).line == expected


@pytest.mark.parametrize(
    ("kind", "template", "expected"),
    [
        ("google_cloud_run_v2_service", 'timeout = "120s"', "120"),
        (
            "google_cloud_run_v2_service",
            block("containers", block("startup_probe", "timeout_seconds = 1")),
            "300 default",
        ),
        ("google_cloud_run_service", block("spec", "timeout_seconds = 40"), "40"),
    ],
)
def test_a_backend_services_limit_does_not_apply_to_cloud_run(kind, template, expected):
    group = "google_compute_region_network_endpoint_group"
    files = main(
        resource(kind, "pay", 'name = "pay"', block("template", template)),
        resource(group, "pay", block("cloud_run", f"service = {kind}.pay.name")),
        resource(
            "google_compute_backend_service", "pay", "timeout_sec = 5", block("backend", f"group = {group}.pay.id")
        ),
    )
    assert ask(files).line == f"Google Cloud load balancer none > Cloud Run {expected}"


@pytest.mark.parametrize(("path", "expected"), [("/api/pay", "45"), ("/api/slow/x", "90"), ("/x", "30 default")])
def test_url_map(path, expected):
    api, site = (f"service = google_compute_backend_service.{name}.id" for name in ("api", "site"))
    slow = block("path_rule", 'paths = ["/api/slow/*"]', api, block("route_action", block("timeout", "seconds = 90")))
    matcher = block(
        "path_matcher", 'name = "m"', f"default_{site}", block("path_rule", 'paths = ["/api/*"]', api), slow
    )
    hosts = block("host_rule", 'hosts = ["*"]', 'path_matcher = "m"')
    files = main(
        resource("google_compute_backend_service", "api", "timeout_sec = 45"),
        resource("google_compute_backend_service", "site"),
        resource("google_compute_url_map", "edge", f"default_{site}", hosts, matcher),
    )
    assert ask(files, path).line == f"Google Cloud load balancer {expected}"


RETRY = '<retry condition="@(context.Response.StatusCode >= 500 && x == "a")" count="2">{}</retry>'


@pytest.mark.parametrize(
    ("operation", "api", "expected"),
    [
        ("<base />", "<base />", "300 default"),
        ("<base />", '<forward-request timeout="9" />', "9"),
        ('<!-- <forward-request timeout="1" /> --><base/>', '<forward-request timeout-ms="1500" />', "1.5"),
        ("<forward-request />", '<forward-request timeout="9" />', "300 default"),
        ('<forward-request timeout="{{limit}}" />', "<base />", "unknown"),
        ("<base />", RETRY.format('<forward-request timeout="9" buffer-request-body="true" />'), "9 resends"),
        ("<base />", RETRY.format('<forward-request timeout="9" />'), "9"),
    ],
)
def test_api_management(operation, api, expected):
    kind = "azurerm_api_management_api"
    owner = f"api_name = {kind}.shop.name"
    policy = "<policies><inbound><base /></inbound><backend>{}</backend></policies>"
    terraform = main(
        resource(kind, "shop", 'name = "shop"', 'path = "api"'),
        resource(f"{kind}_policy", "shop", owner, 'xml_content = file("policy.xml")'),
        resource(
            f"{kind}_operation", "pay", owner, 'operation_id = "pay"', 'method = "POST"', 'url_template = "/{what}"'
        ),
        resource(
            f"{kind}_operation_policy",
            "pay",
            'api_name = "shop"',
            'operation_id = "pay"',
            f"xml_content = <<X\n{policy.format(operation)}\nX",
        ),
    )
    assert ask({**terraform, "policy.xml": policy.format(api)}).line == f"Azure API Management {expected}"


@pytest.mark.parametrize(("path", "expected"), [("/api/pay", "75"), ("/x", "30 default")])
def test_application_gateway(path, expected):
    rule = block("path_rule", 'paths = ["/api/*"]', 'backend_http_settings_name = "api"')
    gateway = resource(
        "azurerm_application_gateway",
        "edge",
        block("backend_http_settings", 'name = "site"'),
        block("backend_http_settings", 'name = "api"', "request_timeout = 75"),
        block("url_path_map", 'name = "m"', 'default_backend_http_settings_name = "site"', rule),
        block("request_routing_rule", 'url_path_map_name = "m"'),
    )
    assert ask(main(gateway), path).line == f"Azure Application Gateway {expected}"


def test_a_broken_file_costs_only_itself():
    answer = ask({**main(balancer()), "broken.tf": "locals {\n  a = = 1\n}"})
    assert (answer.skipped, answer.source) == ({"broken.tf": "line 2: not valid HCL"}, "main.tf:2")


@pytest.mark.parametrize("doubled", ['"${local.N}${local.N}"', "concat(local.N, local.N)"])
def test_values_that_double_are_refused(doubled):
    steps = (f"a{n + 1} = {doubled.replace('N', f'a{n}')}" for n in range(40))
    assert "limit" in ask(main(block("locals", 'a0 = "xy"', *steps), balancer("local.a40"))).skipped["main.tf"]


@pytest.mark.parametrize(
    "text",
    [balancer("(" * 3000 + "1" + ")" * 3000), resource("aws_lb", "a", "count = 1000000000")],
    ids=["deep", "many"],
)
def test_past_the_limits(text):
    assert list(ask(main(text)).skipped) == ["main.tf"]


@pytest.mark.parametrize(
    ("files", "imported"),
    [({"a.yaml": "a: 1"}, False), (main(resource("aws_s3_bucket", "logs")), False), (main(balancer()), True)],
)
def test_the_hcl_parser_is_imported_only_for_terraform_that_takes_requests(tmp_path, files, imported):
    command = [sys.executable, "-X", "importtime", "-m", "paylint", "chain"]
    done = subprocess.run(command, cwd=Scratch.within(tmp_path, files).root, capture_output=True, text=True, check=True)
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert bool(modules & {"hcl2", "lark"}) == imported
