import json

import pytest

from paylint.auditors.yaml_nodes import read_documents
from paylint.chain.hops import ConfigError


def read(text):
    return read_documents("a.yaml", text)[0]


def test_scalars_keep_their_spelling_and_line():
    root = read("ports:\n  - 22:22\nmode: off\nnothing: ~\nquoted: 'null'\n")
    assert root["ports"].texts == ["22:22"]
    assert (root["mode"].text, root["mode"].flag, root["mode"].place.line) == ("off", False, 3)
    assert not root["nothing"] and not root.at("absent", "deeper")
    assert root["quoted"].text == "null"


def test_merge_keys_yield_to_own_keys_and_to_earlier_merges():
    root = read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n")
    assert {key: node.number for key, node in root["c"].items()} == {"x": 3, "y": 1, "z": 2}
    assert root.at("c", "z").place.line == 2


def test_any_tag_is_taken():
    root = read("a: !Ref Thing\nb: !reset []\n")
    assert (root["a"].tag, root["a"].text, root["b"].tag) == ("!Ref", "Thing", "!reset")


def test_json_with_tabs_bom_crlf_and_surrogates():
    text = "\ufeff" + json.dumps({"a": {"b": 5, "c": "\U0001f600"}}, indent="\t").replace("\n", "\r\n")
    assert read(text).at("a", "b").number == 5
    assert read(text).at("a", "b").place.line == 3


def test_empty_documents_are_dropped():
    assert len(read_documents("a.yaml", "---\n---\na: 1\n---\nb: 2\n")) == 2


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
CHAINED = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, r"line 1\d: aliases expand past"),
        ("[" * 100_000, "line 1: .*nest"),
        (CHAINED, "line 100: nested deeper"),
        ("a: &a [*a]", "line 1: the alias"),
        ("a: 1\nb: [\nc: }", "line 3: not valid"),
        ("a: 1\nb: \0", "line 2: not valid"),
    ],
    ids=["bomb", "deep", "deep-aliases", "cycle", "broken", "nul"],
)
def test_bad_input_is_refused_with_its_line(text, message):
    with pytest.raises(ConfigError, match=message):
        read(text)


HELM = """\
{{- if .Values.enabled -}}
{{- $name := include "name" . -}}
{{/* a }} comment
over two lines */}}
metadata:
  name: {{ $name }}-web
  labels:
    {{- include "labels" . | nindent 4 }}
  annotations:
    plain: "7"
{{ toYaml .Values.annotations | indent 4 }}
spec:
  {{- if .Values.slow }}
  timeout: 90
  {{- else }}
  timeout: 10
  {{- end }}
  inline: {{ if .Values.slow }}9{{ else }}1{{ end }}
  port: 80
{{- end }}
"""


def test_template_holes_are_unknown_and_the_rest_is_read():
    root = read(HELM)
    name = root.at("metadata", "name")
    assert (name.unknown, name.text, name.spelling) == (True, "", "{{ $name }}-web")
    assert root.at("metadata", "labels", "app").unknown
    assert root.at("metadata", "annotations", "plain").number == 7
    assert root.at("metadata", "annotations", "other").unknown
    assert root.at("spec", "timeout").unknown and root.at("spec", "inline").unknown
    assert (root.at("spec", "port").number, root.at("spec", "port").place.line) == (80, 19)
    assert not root.at("spec", "other") and not root.at("metadata", "namespace")


def test_jinja_statements_and_branches_that_clash():
    root = read("{# note #}\na:\n{% if x %}\n  - 1\n{% else %}\n  b: 2\n{% endif %}\nc: '{{ c }}'\n")
    assert root["a"].texts == ["1"] and root["c"].unknown
