import pytest
from support.deployments import ask

from paylint.auditors import yaml_nodes
from paylint.auditors.browser import expressions

UNRELATED = {
    "static/list.js": "axios.get('/items')",
    "static/form.js": "$.post('/api/pay')",
    "static/everything.js": "axios.post('/api/pay')\n" * 20_000,
    "firebase.json": '// a comment\n{"functions": {"source": "functions"}}',
    "package-lock.json": '{"packages": {"axios": {"apiVersion": 1}}}',
    "vars/web.yml": "virtual_hosts: [\n",
    "crds/route.yaml": "apiVersion: v1\nkind: CustomResourceDefinition\nspec:\n  names:\n    kind: HTTPRoute",
    "locale/de.yml": "text: AWS::Serverless::Function: : [",
}


def test_unrelated_files_are_not_even_parsed(monkeypatch):
    monkeypatch.setattr(yaml_nodes, "read_documents", lambda path, text: pytest.fail(f"{path} was parsed"))
    monkeypatch.setattr(expressions, "Script", lambda path, text: pytest.fail(f"{path} was scanned"))
    answer = ask(UNRELATED)
    assert (answer.chains, answer.skipped) == ([], {})


def test_an_alias_bomb_costs_only_its_own_file():
    bomb = "apiVersion: v1\nkind: Ingress\na0: &a0 [x]\n"
    bomb += "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    answer = ask({"ingress.yaml": bomb, "zappa_settings.json": '{"production": {}}'})
    assert "aliases expand past the limit" in answer.skipped["ingress.yaml"]
    assert answer.source == "zappa_settings.json:1"
