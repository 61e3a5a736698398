"""How a layer reports an outcome: a wrapper tells its caller, and the entry function stores it."""

from dataclasses import dataclass, field, replace

from .clients import Callee, Catchable
from .source import block

OUTCOMES = ("succeeded", "failed", "unknown")


@dataclass(frozen=True)
class Wrapper:
    name: str
    # The statement that reports each outcome; `{charge}` is the charge.
    reports: dict
    # The caller's side: what it assigns the result to, and the ways in which it may read it.
    target: str
    readings: tuple = ((),)
    charge: str = "charge"
    raises: tuple = ()
    # Whether the caller copes with the None of a function that runs off its end.
    may_fall_through: bool = False

    def callee(self, rng, call, passed_through):
        """This wrapper as its caller sees it. The inner layers' exceptions may still come out of it."""
        catchable = list(self.raises) * 4 + rng.sample(passed_through, min(len(passed_through), 4))
        return Callee([f"{self.target} = {call}"], list(rng.choice(self.readings)), catchable, self.charge)


def _reports(succeeded, failed, unknown):
    return dict(zip(OUTCOMES, (succeeded, failed, unknown), strict=True))


WRAPPERS = (
    Wrapper(
        "exception classes",
        _reports("return {charge}", "raise <:PaymentDeclined>(payment.id)", "raise <:GatewayTimeout>(payment.id)"),
        "charge",
        raises=(
            Catchable("<:PaymentDeclined>"),
            Catchable("<:GatewayTimeout>"),
            Catchable("<:GatewayError>", ("isinstance(exc, <:GatewayTimeout>)", "isinstance(exc, <:PaymentDeclined>)")),
        ),
    ),
    Wrapper(
        "one exception",
        _reports("return {charge}", 'raise <:GatewayError>("rejected")', 'raise <:GatewayError>("no answer")'),
        "charge",
        raises=(Catchable("<:GatewayError>"),),
    ),
    Wrapper(
        "flagged exception",
        _reports(
            "return {charge}",
            'raise <:ProviderError>("rejected", definitive=True)',
            'raise <:ProviderError>("no answer")',
        ),
        "charge",
        raises=(Catchable("<:ProviderError>", ("exc.definitive", "not exc.definitive")),),
    ),
    Wrapper(
        "none",
        _reports("return {charge}", "return None", "return None"),
        "charge",
        ((("charge is None", "failed"),), (("charge is None", "unknown"),)),
        may_fall_through=True,
    ),
    Wrapper(
        "boolean",
        _reports("return True", "return False", "return False"),
        "paid",
        ((("not paid", "failed"),), (("not paid", "unknown"),)),
        charge="paid",
        may_fall_through=True,
    ),
    Wrapper(
        "result object",
        _reports(
            "return <:ChargeResult>(ok=True, charge={charge})",
            "return <:ChargeResult>(ok=False)",
            "return <:ChargeResult>(ok=False, ambiguous=True)",
        ),
        "result",
        ((("not result.ok", "failed"),), (("result.ambiguous", "unknown"), ("not result.ok", "failed"))),
        charge="result.charge",
    ),
    Wrapper(
        "tuple",
        _reports("return {charge}, None", 'return None, "declined"', 'return None, "timeout"'),
        "charge, error",
        ((("error", "failed"),), (('error == "declined"', "failed"), ("error is not None", "unknown"))),
    ),
    Wrapper(
        "dict",
        _reports(
            'return {{"success": True, "charge": {charge}}}',
            'return {{"success": False}}',
            'return {{"success": False, "in_doubt": True}}',
        ),
        "reply",
        (
            (('not reply["success"]', "failed"),),
            (('reply.get("in_doubt")', "unknown"), ('not reply.get("success")', "failed")),
        ),
        charge='reply["charge"]',
    ),
)

DEFINITIONS = {
    "GatewayError": block("class GatewayError(Exception)", ["pass"]),
    "PaymentDeclined": block("class PaymentDeclined(<:GatewayError>)", ["pass"]),
    "GatewayTimeout": block("class GatewayTimeout(<:GatewayError>)", ["pass"]),
    "ProviderError": block(
        "class ProviderError(Exception)",
        block(
            "def __init__(self, message, definitive=False)",
            ["super().__init__(message)", "self.definitive = definitive"],
        ),
    ),
    "ChargeResult": [
        "@<dataclasses:dataclass>",
        *block("class ChargeResult", ["ok: bool", "charge: object = None", "ambiguous: bool = False"]),
    ],
}

# The words that programs use for each outcome.
STATUS_WORDS = {
    "succeeded": ("succeeded", "paid", "completed"),
    "failed": ("failed", "failed", "declined", "error"),
    "unknown": ("unknown", "unknown", "needs_review", "indeterminate"),
}
SPELLINGS = ("string", "enum", "constant")
WRITERS = ("assignment", "assignment", "helper", "model method")


@dataclass(frozen=True)
class Store:
    """How a program spells a status and writes it to the payment."""

    spelling: str
    writer: str
    words: dict = field(default_factory=dict)

    @classmethod
    def choose(cls, rng):
        store = cls(rng.choice(SPELLINGS), rng.choice(WRITERS))
        return replace(store, words={outcome: rng.choice(words) for outcome, words in STATUS_WORDS.items()})

    def value(self, outcome):
        word = self.words[outcome]
        return {
            "string": f'"{word}"',
            "enum": f"<:PaymentStatus>.{word.upper()}",
            "constant": f"<:STATUS_{word.upper()}>",
        }[self.spelling]

    def write(self, outcome):
        if self.writer == "model method":
            return [f"payment.mark_{self.words[outcome]}()"]
        return self.write_value(self.value(outcome))

    def write_value(self, value):
        if self.writer == "helper":
            return [f"<:set_status>(payment, {value})"]
        return [f"payment.status = {value}", "payment.save()"]

    def definitions(self):
        words = self.words.values()
        methods = []
        for outcome, word in self.words.items():
            methods += ["", *block(f"def mark_{word}(self)", [f"self.status = {self.value(outcome)}", "self.save()"])]
        return {
            **{f"STATUS_{word.upper()}": [f'STATUS_{word.upper()} = "{word}"'] for word in words},
            "PaymentStatus": block(
                "class PaymentStatus(str, <enum:Enum>)", [f'{word.upper()} = "{word}"' for word in ("created", *words)]
            ),
            "set_status": block("def set_status(payment, status)", ["payment.status = status", "payment.save()"]),
            "Payment": block("class Payment(<orm:Model>)", methods[1:]),
        }
