import json

import pytest
from support.deployments import ask

NGINX = "nginx.ingress.kubernetes.io/"
ALB = "alb.ingress.kubernetes.io/"


def manifest(kind, name, spec=None, *, annotations=None, namespace=None, **more):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    return json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec, **more})


def cluster(*manifests):
    return {f"k8s/{number}.json": text for number, text in enumerate(manifests)}


def ingress(annotations=None, path="/", path_type="Prefix", controller="nginx", name="shop", host="shop.io", **more):
    entry = {"path": path, "pathType": path_type, "backend": {"service": {"name": "web", "port": {"number": 80}}}}
    spec = {"ingressClassName": controller, "rules": [{"host": host, "http": {"paths": [entry]}}]}
    return manifest("Ingress", name, spec, annotations=annotations, **more)


def service(name="web", **more):
    return manifest(
        "Service",
        name,
        {"selector": {"app": name}, "ports": [{"name": "http", "port": 80, "targetPort": 8000}]},
        **more,
    )


def deployment(*containers, app="web", **more):
    pod = {"metadata": {"labels": {"app": app, "tier": "x"}}, "spec": {"containers": list(containers)}}
    return manifest("Deployment", app, {"template": pod}, **more)


def gunicorn(seconds, **more):
    return {"name": "app", "command": ["gunicorn"], "args": ["shop.wsgi", "-t", str(seconds)], **more}


def controller_map(name="ingress-nginx-controller", **data):
    return manifest("ConfigMap", name, data={key.replace("_", "-"): value for key, value in data.items()})


def reads(seconds):
    return {f"{NGINX}proxy-read-timeout": str(seconds)}


@pytest.mark.parametrize(
    ("annotations", "config_map", "expected"),
    [
        ({f"{NGINX}proxy-send-timeout": "5", "nginx.org/proxy-read-timeout": "5"}, "", "60 default"),
        (reads(90), controller_map(proxy_read_timeout="20"), "90"),
        ({}, controller_map(proxy_read_timeout="20"), "20"),
        ({}, controller_map("shop-settings", proxy_read_timeout="20"), "60 default"),
        (reads("180s"), controller_map(proxy_read_timeout="20"), "20"),
        (reads("180s"), "", "60 default"),
        (reads(0), "", "0"),
        ({f"{NGINX}proxy-next-upstream": "error timeout http_502"}, "", "60 default"),
        ({f"{NGINX}proxy-next-upstream": "timeout non_idempotent"}, "", "60 default resends"),
        ({f"{NGINX}proxy-next-upstream": "non_idempotent"}, "", "60 default"),
        ({}, controller_map(retry_non_idempotent="true"), "60 default resends"),
        ({f"{NGINX}proxy-next-upstream": "off"}, controller_map(retry_non_idempotent="true"), "60 default"),
        ({f"{NGINX}proxy-next-upstream-tries": "1"}, controller_map(retry_non_idempotent="true"), "60 default"),
    ],
)
def test_ingress_nginx(annotations, config_map, expected):
    assert ask(cluster(ingress(annotations), config_map)).line == f"ingress-nginx {expected}"


def test_the_controllers_chart_values_count_as_its_config_map():
    files = {**cluster(ingress()), "values.yaml": "controller:\n  config:\n    proxy-read-timeout: 33"}
    assert ask(files).source == "values.yaml:3"


@pytest.mark.parametrize(
    ("other", "wins"),
    [
        ({"path": "/api/pay"}, True),
        ({"path": "/api/pa"}, False),
        ({"path": "/api/pa", "path_type": "ImplementationSpecific"}, True),
        ({"path": "/api/pay/", "path_type": "Exact"}, False),
        ({"path": "/api/pay", "host": "other.io"}, False),
        ({"path": "/api/pay", "host": "*.io"}, False),
    ],
)
def test_ingresses_of_a_host_merge(other, wins):
    files = cluster(ingress(reads(1), "/api"), ingress(reads(2), name="other", **other))
    assert ask(files, host="shop.io").line == f"ingress-nginx {2 if wins else 1}"


def test_exact_beats_a_prefix():
    files = cluster(ingress(reads(1), "/api/pay"), ingress(reads(2), "/api/pay", "Exact", name="other"))
    assert ask(files).line == "ingress-nginx 2"


def test_one_rewrite_makes_every_path_of_the_host_a_caseless_regex():
    rewriting = ingress({f"{NGINX}rewrite-target": "/$2"}, "/v1(/|$)(.*)", name="other")
    files = cluster(ingress(reads(1), "/API/p"), rewriting)
    assert ask(files).line == "ingress-nginx 1"
    assert ask(files, "/v1/pay").chain.inner_path == "/pay"


@pytest.mark.parametrize(
    ("controller", "annotations", "expected"),
    [
        ("alb", {**reads(5), f"{ALB}healthcheck-timeout-seconds": "2"}, "ALB 60 default"),
        ("alb", {f"{ALB}load-balancer-attributes": "a=b, idle_timeout.timeout_seconds=75"}, "ALB 75"),
        ("alb", {f"{ALB}target-group-attributes": "deregistration_delay.timeout_seconds=5"}, "ALB 60 default"),
        (None, {"kubernetes.io/ingress.class": "gce", **reads(5)}, "GKE Ingress 30 default"),
        (None, reads(5), "ingress-nginx 5"),
        (None, {}, "Ingress unknown"),
        ("contour", reads(5), "Ingress unknown"),
        ("public", reads(5), "ingress-nginx 5"),
    ],
)
def test_the_class_decides_whose_annotations_count(controller, annotations, expected):
    declared = manifest("IngressClass", "public", {"controller": "k8s.io/ingress-nginx"})
    assert ask(cluster(ingress(annotations, controller=controller), declared)).line == expected


def test_an_alb_group_shares_one_idle_timeout():
    group = {f"{ALB}group.name": "edge"}
    attributes = {**group, f"{ALB}load-balancer-attributes": "idle_timeout.timeout_seconds=20"}
    files = cluster(
        ingress(group, "/api/*", None, "alb"), ingress(attributes, "/admin", controller="alb", name="other")
    )
    assert ask(files).line == "ALB 20"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (None, "30 default"),
        ({"default": "slow"}, "80"),
        ({"ports": {"http": "slow"}}, "80"),
        ({"default": "absent", "ports": {"80": "slow"}}, "80"),
        ({"ports": {"9090": "slow"}}, "30 default"),
        ({"default": "absent"}, "unknown"),
    ],
)
def test_gke_takes_the_backend_config_that_the_service_names(names, expected):
    annotations = names and {"cloud.google.com/backend-config": json.dumps(names)}
    config = manifest("BackendConfig", "slow", {"timeoutSec": 80, "healthCheck": {"timeoutSec": 2}})
    files = cluster(ingress(controller="gce"), service(annotations=annotations), config)
    assert ask(files).line == f"GKE Ingress {expected}"


def test_only_the_selected_workload_of_the_namespace_is_behind_an_ingress():
    files = cluster(
        ingress(namespace="a"),
        *(service(namespace=name) for name in "ba"),
        deployment(gunicorn(2), namespace="b"),
        deployment(gunicorn(40), namespace="a"),
        service("reports", namespace="a"),
        deployment(gunicorn(3), app="reports", namespace="a"),
    )
    assert ask(files).line == "ingress-nginx 60 default > gunicorn 40"


def test_the_target_port_picks_the_container():
    containers = [gunicorn(port // 100, ports=[{"containerPort": port}]) for port in (900, 8000)]
    assert ask(cluster(service(), deployment(*containers))).line == "gunicorn 80"


def test_variables_come_from_config_maps():
    container = gunicorn("$(LIMIT)", envFrom=[{"configMapRef": {"name": "env"}}])
    answer = ask(cluster(service(), deployment(container), manifest("ConfigMap", "env", data={"LIMIT": "44"})))
    assert (answer.line, answer.source) == ("gunicorn 44", "k8s/2.json:1")


def test_args_replace_the_images_cmd():
    dockerfile = 'FROM python\nENTRYPOINT ["gunicorn", "shop.wsgi"]\nCMD ["-t", "5"]'
    files = cluster(ingress(), service(), deployment({"name": "web", "image": "acme/web:1", "args": ["-t", "25"]}))
    assert ask({**files, "web/Dockerfile": dockerfile}).line == "ingress-nginx 60 default > gunicorn 25"


def test_cloud_run():
    def knative(**more):
        spec = {"template": {"spec": {"containers": [gunicorn(0, livenessProbe={"timeoutSeconds": 1})], **more}}}
        return cluster(manifest("Service", "pay", spec, apiVersion="serving.knative.dev/v1"))

    assert ask(knative()).line == "Cloud Run 300 default > gunicorn none"
    assert ask(knative(timeoutSeconds=20)).line == "Cloud Run 20 > gunicorn none"


def http_route(name="shop", **rule):
    rules = [{"backendRefs": [{"name": "web", "port": 80}], **rule}]
    return manifest("HTTPRoute", name, {"parentRefs": [{"name": "edge"}], "hostnames": ["shop.io"], "rules": rules})


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({}, "unknown"),
        ({"timeouts": {"request": "1m30s"}}, "90"),
        ({"timeouts": {"request": "0s"}}, "none"),
        ({"timeouts": {"request": "40s", "backendRequest": "500ms"}}, "0.5"),
        ({"timeouts": {"backendRequest": "9s"}, "retry": {"codes": [503]}}, "9 resends"),
    ],
)
def test_http_route_limit(rule, expected):
    files = cluster(http_route(**rule), service(), deployment(gunicorn(99)))
    assert ask(files).line == f"HTTPRoute {expected} > gunicorn 99"


@pytest.mark.parametrize(
    ("match", "wins"),
    [
        ({"path": {"type": "Exact", "value": "/api/pay"}}, True),
        ({"path": {"value": "/api/pa"}}, False),
        ({"path": {"value": "/api"}, "method": "POST"}, True),
        ({"path": {"value": "/api/pay"}, "method": "GET"}, False),
        ({"path": {"value": "/"}, "method": "POST"}, False),
        ({"path": {"value": "/api/pay"}, "headers": [{"name": "beta", "value": "1"}]}, False),
    ],
)
def test_http_routes_of_a_host_compete(match, wins):
    first = http_route(matches=[{"path": {"value": "/api"}}], timeouts={"request": "1s"})
    second = http_route("other", matches=[match], timeouts={"request": "2s"})
    assert ask(cluster(first, second)).line == f"HTTPRoute {2 if wins else 1}"


def test_http_route_rewrites_a_prefix():
    filters = [{"type": "URLRewrite", "urlRewrite": {"path": {"replacePrefixMatch": "/"}}}]
    assert ask(cluster(http_route(matches=[{"path": {"value": "/api"}}], filters=filters))).chain.inner_path == "/pay"


def virtual_service(*entries, name="shop", gateways=("edge",)):
    destination = [{"destination": {"host": "web.default.svc.cluster.local"}}]
    http = [{"route": destination, **entry} for entry in entries]
    return manifest("VirtualService", name, {"hosts": [f"{name}.io"], "gateways": gateways, "http": http})


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({}, "none"),
        ({"timeout": "1m"}, "60"),
        ({"timeout": "1m", "retries": {"attempts": 2, "perTryTimeout": "500ms"}}, "0.5"),
        ({"retries": {"attempts": 2, "retryOn": "connect-failure,503"}}, "none resends"),
        ({"retries": {"attempts": 2, "retryOn": "connect-failure,refused-stream"}}, "none"),
        ({"timeout": "9s", "retries": {"attempts": 0, "perTryTimeout": "1s", "retryOn": "5xx"}}, "9"),
        ({"timeout": "9s", "retries": {"perTryTimeout": "1s", "retryOn": "5xx"}}, "9"),
    ],
)
def test_istio(entry, expected):
    for_reads = {"match": [{"uri": {"prefix": "/api"}, "method": {"exact": "GET"}}], "timeout": "1s"}
    never_reached = {"match": [{"uri": {"exact": "/api/pay"}}], "timeout": "2s"}
    files = cluster(virtual_service(for_reads, entry, never_reached), service(), deployment(gunicorn(99)))
    assert ask(files).line == f"Istio {expected} > gunicorn 99"


def test_the_mesh_can_change_the_default_retries():
    mesh = manifest(
        "IstioOperator", "mesh", {"meshConfig": {"defaultHttpRetryPolicy": {"attempts": 2, "retryOn": "5xx"}}}
    )
    assert ask(cluster(virtual_service({}), mesh)).line == "Istio none resends"


def test_a_route_between_services_is_no_way_in_beside_a_gateway():
    files = cluster(virtual_service({"timeout": "9s"}), virtual_service({"timeout": "1s"}, name="stock", gateways=()))
    assert (ask(files).line, ask(files, host="stock.io").line) == ("Istio 9", "Istio 1")


def test_each_kustomize_overlay_is_a_chain_with_its_patches():
    files = {
        "base/kustomization.yaml": "resources: [ingress.json, service.json, web.json]",
        "base/ingress.json": ingress(),
        "base/service.json": service(),
        "base/web.json": deployment(gunicorn(5)),
        "staging/kustomization.yaml": "resources: [../base]",
        "prod/slow.json": manifest("Ingress", "shop", annotations=reads(120)).replace('"spec": null', '"spec": {}'),
        "prod/kustomization.yaml": """
            resources: [../base]
            namespace: live
            patches:
              - path: slow.json
              - target: {kind: Deployment, name: web}
                patch: |
                  - {op: replace, path: /spec/template/spec/containers/0/args/2, value: "100"}
        """,
    }
    answer = ask(files)
    assert answer.lines == ["ingress-nginx 120 > gunicorn 100", "ingress-nginx 60 default > gunicorn 5"]
    assert {chain.stage: chain.shortest.timeout.place[:2] for chain in answer.chains} == {
        "production": ("prod/kustomization.yaml", 7),
        "staging": ("base/web.json", 1),
    }


def test_a_cycle_of_kustomizations_is_reported():
    files = {"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"}
    assert "cycle" in ask({**files, **cluster(ingress())}).skipped["a/kustomization.yaml"]


def test_a_helm_chart_gives_what_is_plainly_written():
    files = {
        "chart/templates/ingress.yaml": """
            {{- $name := include "shop.name" . -}}
            apiVersion: networking.k8s.io/v1
            kind: Ingress
            metadata:
              name: {{ $name }}
              annotations:
                nginx.ingress.kubernetes.io/proxy-read-timeout: {{ .Values.timeout | quote }}
            spec:
              rules:
                {{- range .Values.hosts }}
                - host: {{ .host }}
                  http:
                    paths:
                      - path: {{ .path }}
                        backend: {service: {name: {{ $name }} }}
                {{- end }}
        """,
        "chart/templates/web.yaml": """
            apiVersion: v1
            kind: Service
            metadata:
              name: {{ include "shop.name" . }}
            spec:
              selector:
                {{- include "shop.labels" . | nindent 4 }}
            ---
            apiVersion: apps/v1
            kind: Deployment
            spec:
              template:
                metadata:
                  labels: {{- include "shop.labels" . | nindent 8 }}
                    tier: web
                spec:
                  containers:
                    - command: [gunicorn, shop.wsgi, --timeout=45]
        """,
    }
    answer = ask(files, host="shop.io")
    assert answer.line == "ingress-nginx unknown > gunicorn 45"
    assert ".Values.timeout" in answer.chain.hops[0].timeout.note
