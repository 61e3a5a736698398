"""The grammar's innermost part: how each client library sends the money call, and what a handler can name."""

from dataclasses import dataclass, field

from .source import block

ENDPOINTS = ("/v1/charges", "/v1/charges", "/v2/payments", "/v1/payouts", "/v1/refunds")
BASE = 'BASE = <os:environ>["PSP_BASE_URL"]'


@dataclass(frozen=True)
class Catchable:
    """An exception class, with the conditions on `exc` that a handler of that class alone could branch on."""

    name: str
    tests: tuple = ()


@dataclass(frozen=True)
class Callee:
    """Something that a layer calls, and how the layer reads what came back."""

    call: list
    # (condition, outcome) pairs, tried in order. When none holds, the charge succeeded.
    branches: list
    catchable: list
    # What the layer passes on as the charge.
    charge: str = "charge"
    # Statements to run first when no branch was taken.
    on_success: list = field(default_factory=list)


@dataclass(frozen=True)
class Send:
    callee: Callee
    # Module-level statements that the call relies on.
    setup: list
    traits: dict


def _classes(module, names, tests=()):
    return [Catchable(f"<{module}:{name}>", tests) for name in names.split()]


def _status_tests(status):
    return (f"{status} >= 500", f"{status} < 500", f"{status} == 402", f"{status} in (500, 502, 503, 504)")


def _instance_tests(*names):
    return tuple(f"isinstance(exc, {name})" for name in names)


BUILTINS = [Catchable(name) for name in ("OSError", "TimeoutError", "ConnectionError", "ValueError")]
REQUESTS_ERRORS = [
    *_classes("requests", "Timeout ConnectionError ConnectTimeout ReadTimeout RequestException"),
    *_classes("requests.exceptions", "Timeout ConnectionError ChunkedEncodingError JSONDecodeError"),
    *_classes("requests", "HTTPError", _status_tests("exc.response.status_code")),
    *_classes(
        "requests.exceptions",
        "RequestException",
        (
            *_instance_tests("<requests:Timeout>", "(<requests:Timeout>, <requests:ConnectionError>)"),
            "exc.response is None",
            "exc.response is not None and exc.response.status_code < 500",
        ),
    ),
]
HTTPX_ERRORS = [
    *_classes("httpx", "TimeoutException ReadTimeout ConnectTimeout ConnectError ReadError NetworkError"),
    *_classes("httpx", "RemoteProtocolError TransportError"),
    *_classes("httpx", "HTTPStatusError", _status_tests("exc.response.status_code")),
    *_classes(
        "httpx",
        "RequestError HTTPError",
        _instance_tests("<httpx:TimeoutException>", "(<httpx:ConnectError>, <httpx:ConnectTimeout>)"),
    ),
]
AIOHTTP_ERRORS = [
    *_classes("aiohttp", "ClientConnectorError ClientOSError ClientConnectionError ClientPayloadError"),
    *_classes("aiohttp", "ServerTimeoutError ServerDisconnectedError ContentTypeError"),
    *_classes("asyncio", "TimeoutError"),
    *_classes("aiohttp", "ClientResponseError", _status_tests("exc.status")),
    *_classes("aiohttp", "ClientError", _instance_tests("<aiohttp:ClientConnectorError>")),
]
URLLIB_ERRORS = [
    *_classes("urllib.error", "HTTPError", _status_tests("exc.code")),
    *_classes("urllib.error", "URLError", _instance_tests("<urllib.error:HTTPError>")),
    *_classes("http.client", "HTTPException IncompleteRead"),
    *_classes("socket", "timeout"),
    Catchable("ConnectionResetError"),
]
STRIPE_ERRORS = [
    *_classes("stripe", "CardError CardError APIConnectionError APIError InvalidRequestError RateLimitError"),
    *_classes(
        "stripe",
        "StripeError StripeError",
        (
            *_instance_tests("<stripe:CardError>", "(<stripe:APIConnectionError>, <stripe:APIError>)"),
            "exc.http_status == 402",
            "exc.http_status is None or exc.http_status >= 500",
        ),
    ),
]


def _request_parts(rng, key):
    """The URL, the body and the headers (or None) of a raw HTTP money call."""
    path = rng.choice(ENDPOINTS)
    url = rng.choice([f'f"{{<:BASE>}}{path}"', f'f"{{<:BASE>}}{path}"', f'<:BASE> + "{path}"'])
    fields = '"amount": payment.amount, "currency": payment.currency, "source": payment.card_token'
    if key is None:
        return url, f"{{{fields}}}", None
    if rng.random() < 0.2:
        return url, f'{{{fields}, "idempotency_key": {key}}}', None
    return url, f"{{{fields}}}", f'{{"Idempotency-Key": {key}}}'


def _post_arguments(rng, key):
    """Statements that prepare the request, and the arguments of `post`."""
    url, body, headers = _request_parts(rng, key)
    before = [f"payload = {body}"]
    if headers and rng.random() < 0.5:
        before.append(f"headers = {headers}")
        headers = "headers"
    return before, f"{url}, json=payload" + (f", headers={headers}" if headers else "")


def _reply_check(rng, status, not_ok):
    """The name of a way to check a reply, and its branches."""
    checks = {
        "raise_for_status": [],
        "unchecked": [],
        "not 200": [(rng.choice([f"{status} != 200", f"{status} not in (200, 201)", f"{status} >= 400"]), "failed")],
        "not ok": [(not_ok, "failed")],
        "5xx apart": [(f"{status} >= 500", "unknown"), (f"{status} >= 400", "failed")],
        "402 apart": [(f"{status} == 402", "failed"), (f"{status} != 200", "unknown")],
        "4xx only": [(f"400 <= {status} < 500", "failed")],
    }
    [name] = rng.choices(list(checks), weights=[8, 1, 2, 2, 3, 2, 1])
    return name, checks[name]


def _reply_callee(rng, call, errors, not_ok):
    """For requests and httpx, whose replies look alike."""
    check, branches = _reply_check(rng, "response.status_code", not_ok)
    if check == "raise_for_status":
        call = [*call, "response.raise_for_status()"]
    parse = ["charge = response.json()"]
    if branches and rng.random() < 0.75:
        return Callee(call, branches, errors, on_success=parse), check
    return Callee([*call, *parse], branches, errors), check


def _requests(rng, key):
    before, arguments = _post_arguments(rng, key)
    arguments += f", timeout={rng.choice(['30', '(5, 60)', '45'])}"
    form = rng.choice(["function", "function", "request", "with session", "shared session", "adapter"])
    setup, traits = [], {"call": form}
    if form == "function":
        call = [f"response = <requests:post>({arguments})"]
    elif form == "request":
        call = [f'response = <requests:request>("POST", {arguments})']
    elif form == "with session":
        call = block("with <requests:Session>() as session", [f"response = session.post({arguments})"])
    else:
        setup = ["session = <requests:Session>()"]
        call = [f"response = session.post({arguments})"]
    if form == "adapter":
        options = rng.choice(["", ', allowed_methods=["POST"]', ", allowed_methods=None"])
        options += rng.choice(["", ", status_forcelist=[500, 502, 503]"])
        setup += [
            f"adapter = <requests.adapters:HTTPAdapter>(max_retries=<urllib3.util:Retry>(total=2{options}))",
            'session.mount("http://", adapter)',
            'session.mount("https://", adapter)',
        ]
    not_ok = rng.choice(["not response.ok", "not response"])
    callee, traits["check"] = _reply_callee(rng, before + call, REQUESTS_ERRORS, not_ok)
    return Send(callee, setup, traits)


def _httpx(rng, key):
    before, arguments = _post_arguments(rng, key)
    form = rng.choice(["function", "with client", "shared client"])
    setup = ["client = <httpx:Client>(timeout=<httpx:Timeout>(60, connect=5))"] if form == "shared client" else []
    call = {
        "function": [f"response = <httpx:post>({arguments}, timeout=30)"],
        "with client": block("with <httpx:Client>(timeout=30) as client", [f"response = client.post({arguments})"]),
        "shared client": [f"response = client.post({arguments})"],
    }[form]
    callee, check = _reply_callee(rng, before + call, HTTPX_ERRORS, "not response.is_success")
    return Send(callee, setup, {"call": form, "check": check})


def _async_httpx(rng, key):
    before, arguments = _post_arguments(rng, key)
    form = rng.choice(["with client", "with client", "wait_for"])
    post, errors = f"client.post({arguments})", HTTPX_ERRORS
    if form == "wait_for":
        post, errors = f"<asyncio:wait_for>({post}, timeout=40)", errors + _classes("asyncio", "TimeoutError") * 3
    call = block("async with <httpx:AsyncClient>(timeout=60) as client", [f"response = await {post}"])
    callee, check = _reply_callee(rng, before + call, errors, "response.is_error")
    return Send(callee, [], {"call": form, "check": check})


def _aiohttp(rng, key):
    before, arguments = _post_arguments(rng, key)
    limit = rng.choice(["total", "sock_read"])
    options = f"timeout=<aiohttp:ClientTimeout>({limit}=30)"
    check, branches = _reply_check(rng, "response.status", "not response.ok")
    read, on_success = ["charge = await response.json()"], []
    if check == "raise_for_status":
        if rng.random() < 0.3:
            options += ", raise_for_status=True"
        else:
            read.insert(0, "response.raise_for_status()")
    elif branches and rng.random() < 0.75:
        read, on_success = ["text = await response.text()"], ["charge = <json:loads>(text)"]
    post = block(f"async with session.post({arguments}) as response", read)
    call = before + block(f"async with <aiohttp:ClientSession>({options}) as session", post)
    return Send(Callee(call, branches, AIOHTTP_ERRORS, on_success=on_success), [], {"call": limit, "check": check})


def _urllib(rng, key):
    url, body, headers = _request_parts(rng, key)
    method = rng.choice(["", ', method="POST"'])
    read = rng.choice(["<json:load>(response)", "<json:loads>(response.read())"])
    call = [
        f"body = <json:dumps>({body}).encode()",
        f"outgoing = <urllib.request:Request>({url}, data=body{f', headers={headers}' if headers else ''}{method})",
        'outgoing.add_header("Content-Type", "application/json")',
        *block("with <urllib.request:urlopen>(outgoing, timeout=30) as response", [f"charge = {read}"]),
    ]
    return Send(Callee(call, [], URLLIB_ERRORS), [], {"call": "urlopen", "check": "raises"})


# Resource class, service and parameters.
_STRIPE_CALLS = (
    ("Charge", "charges", {"currency": "payment.currency", "source": "payment.card_token"}),
    ("PaymentIntent", "payment_intents", {"currency": "payment.currency", "confirm": "True"}),
    ("Payout", "payouts", {"currency": "payment.currency"}),
    ("Refund", "refunds", {"charge": "payment.reference"}),
)


def _stripe(rng, key, method="create"):
    resource, service, params = rng.choice(_STRIPE_CALLS)
    params = {"amount": "payment.amount", **params}
    retries = rng.choice([None, None, 0, 1])
    form = rng.choice(["global", "global", "StripeClient"])
    if form == "global":
        setup = ['<stripe:api_key> = <os:environ>["PSP_API_KEY"]', "<stripe:api_base> = <:BASE>"]
        if retries is not None:
            setup.append(f"<stripe:max_network_retries> = {retries}")
        arguments = [f"{name}={value}" for name, value in params.items()] + ([f"idempotency_key={key}"] if key else [])
        call = f"<stripe:{resource}>.{method}({', '.join(arguments)})"
    else:
        options = "" if retries is None else f", max_network_retries={retries}"
        setup = [
            f'client = <stripe:StripeClient>(<os:environ>["PSP_API_KEY"], base_addresses={{"api": <:BASE>}}{options})'
        ]
        fields = ", ".join(f'"{name}": {value}' for name, value in params.items())
        key_option = f', options={{"idempotency_key": {key}}}' if key else ""
        call = f"client.v1.{service}.{method}(params={{{fields}}}{key_option})"
    wait = "await " if method.endswith("_async") else ""
    return Send(Callee([f"charge = {wait}{call}"], [], STRIPE_ERRORS), setup, {"call": form, "check": "raises"})


def _async_stripe(rng, key):
    return _stripe(rng, key, "create_async")


@dataclass(frozen=True)
class Client:
    name: str
    # Given a random source and the key's expression (or None), returns a Send.
    write: object
    weight: int
    is_async: bool = False


CLIENTS = (
    Client("requests", _requests, 6),
    Client("httpx", _httpx, 3),
    Client("httpx async", _async_httpx, 2, is_async=True),
    Client("aiohttp", _aiohttp, 3, is_async=True),
    Client("urllib", _urllib, 2),
    Client("stripe", _stripe, 4),
    Client("stripe async", _async_stripe, 1, is_async=True),
)
