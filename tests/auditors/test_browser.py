import pytest
from support.deployments import ask

IMPORTS = 'import axios from "axios"\nimport ky from "ky"\nimport axiosRetry from "axios-retry"\n'
API = "const api = axios.create({ baseURL: '/api/', timeout: 8_000 })\n"
TIMED = "const stop = new AbortController()\nconst timer = setTimeout(() => stop.abort(), 7000)\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("axios.post('/api/pay', body)", "axios none"),
        ("axios.post('/api/pay', { timeout: 5000 })", "axios none"),
        ("axios.post<Paid<X>>('/api/pay?x=1', { a, b }, { timeout: 5 * 1000 })", "axios 5"),
        ("axios({ method: 'post', url: '/api/pay', timeout: 5e3 })", "axios 5"),
        ("axios.request({ method: 'get', url: '/api/pay', timeout: 5e3 })", ""),
        ("axios.post(`/api/${what}`, body, { timeout })", "axios unknown"),
        ("axios.post(`${process.env.API}/pay`, body, { timeout: Number(process.env.T) || 2000 })", "axios 2"),
        ("axios.post(url, body, { timeout: 1 })", ""),
        ("// axios.post('/api/pay')\nconst text = \"axios.post('/api/pay')\"", ""),
        ("const quote = /['(]/g\naxios.post('/api' + '/pay')", "axios none"),
        (API + "api.post('pay')", "axios 8"),
        (API + "api.post('/pay', body, { timeout: 20000 })", "axios 20"),
        (API + "api.post('/pay', body, { timeout: 0 })", "axios none"),
        (API + "api.post('/pay', body, { signal: AbortSignal.timeout(3000) })", "axios 3"),
        (API + "const pay = (config) => api.post('/pay', body, config)", "axios 8"),
        (API + "api.defaults.timeout = 4000\napi.post('/pay')", "axios 4"),
        (API + "router.post('/api/pay', handler)", ""),
        (API + "api.post('/refund')", ""),
        ("axios.defaults.timeout = 6000\naxios.post('/api/pay')", "axios 6"),
        ("axios.defaults.timeout = 6000\nconst a = axios.create()\na.post('/api/pay')", "axios 6"),
        ("const a = axios.create()\naxios.defaults.timeout = 6000\na.post('/api/pay')", "axios none"),
        (
            "class A { constructor() { this.http = axios.create({ timeout: 900 }) }\n"
            "pay() { this.http.post('/api/pay') } }",
            "axios 0.9",
        ),
        ("const ms = 1\nfunction pay(ms) { axios.post('/api/pay', {}, { timeout: ms }) }", "axios unknown"),
        (API + "axiosRetry(api, { retries: 3 })\napi.post('/pay')", "axios 8 resends"),
        (API + "axiosRetry(axios)\napi.post('/pay')", "axios 8"),
        (API + "axiosRetry(api, { retries: 0 })\napi.post('/pay')", "axios 8"),
        (API + "axiosRetry(api, { retryCondition: isSafeRequestError })\napi.post('/pay')", "axios 8"),
        ("fetch('/api/pay', { method: 'POST', signal: AbortSignal.timeout(9000) })", "fetch 9"),
        ("fetch('/api/pay', { signal: AbortSignal.timeout(9000) })", ""),
        ("fetch('/api/pay', { method: 'POST', timeout: 9000 })", ""),
        (TIMED + "window.fetch('/api/pay', { method: 'POST', signal: stop.signal })", "fetch 7"),
        (
            TIMED + "function pay() { const stop = new AbortController()\n"
            "fetch('/api/pay', { method: 'POST', signal: stop.signal }) }",
            "",
        ),
        (
            "const signal = AbortSignal.any([other, AbortSignal.timeout(2000)])\n"
            "const options = { method: 'POST', signal }\nfetch('/api/pay', options)",
            "fetch 2",
        ),
        ("ky.post('/api/pay', { json })", "ky 10 default"),
        ("ky.post('/api/pay', { timeout: false, retry: 3 })", "ky none"),
        (
            "const a = ky.create({ prefixUrl: '/api', timeout: 3000 })\n"
            "const b = a.extend({ retry: { methods: ['post'] } })\nb.post('pay')",
            "ky 3 resends",
        ),
    ],
)
def test_calls(code, expected):
    assert ask({"web/pay.ts": IMPORTS + code}).line == expected


def test_an_instance_and_its_limit_are_followed_through_imports():
    files = {
        "src/config.ts": "export const LIMITS = {\n  pay: 12000,\n} as const",
        "src/api/index.ts": """
            import axios, { AxiosInstance } from "axios";
            import { LIMITS as limits } from "../config";
            const client: AxiosInstance = axios.create({ baseURL: "https://shop.io/api", timeout: limits.pay });
            export default client;
        """,
        "src/Pay.vue": "<p>it's</p>\n<script setup>\nimport http from '@/api'\nhttp.post('/pay')\n</script>",
    }
    assert (ask(files).line, ask(files).source) == ("axios 12", "src/config.ts:2")
    assert ask(files, host="other.io").line == ""


@pytest.mark.parametrize("path", ["web/pay.test.js", "web/dist/app.js", "web/app.min.js", "e2e/pay.js"])
def test_tests_and_builds_are_passed_over(path):
    assert ask({path: IMPORTS + "axios.post('/api/pay')"}).line == ""


@pytest.mark.parametrize(
    "noise", ["(" * 5000, "`${" * 5000, "/*", "const a = b, b = a\naxios.post(a)", ")]}"], ids=range(5)
)
def test_broken_code_hides_no_earlier_call(noise):
    assert (
        ask({"pay.js": IMPORTS + "axios.post('/api/pay')\n" + noise.replace("(", "(\n").replace("{", "{\n")}).line
        == "axios none"
    )
