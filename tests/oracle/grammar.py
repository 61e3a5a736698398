"""Generates small payment programs.

A program is one to three layers. The innermost sends the money call, the outermost is the entry function that stores
the payment's status, and each reports to the next by its own convention. One layer may retry and one makes the key.
"""

import random
from dataclasses import dataclass, replace

from .clients import BASE, CLIENTS, Catchable
from .conventions import DEFINITIONS, WRAPPERS, Store
from .layers import (
    DECORATED_RETRIES,
    FLOWS,
    INLINE_RETRIES,
    Body,
    entry_reporter,
    own_decorator,
    retried_classes,
    retry_decorator,
    wrapper_reporter,
)
from .source import IMPORT_STYLES, File, block, render

KEYS = {
    "none": None,
    "stored": "payment.idempotency_key",
    "derived": '"charge-" + str(payment.id)',
    "formatted": 'f"charge-{payment.id}"',
    "uuid5": "str(<uuid:uuid5>(<uuid:NAMESPACE_URL>, payment.reference))",
    "stored on first use": "<:ensure_key>(payment)",
    "constant": '"shop-charge"',
    "uuid4": "str(<uuid:uuid4>())",
    "uuid4 in helper": "<:new_key>(payment)",
    "token": "<secrets:token_hex>(16)",
    "clock": 'f"{payment.id}-{<time:time_ns>()}"',
    "attempt counter": 'f"{payment.id}-{attempt}"',
}
_KEY_WEIGHTS = {"none": 3, "uuid4": 3, "stored": 2, "attempt counter": 2}
_KEY_HELPERS = {
    "new_key": block("def new_key(payment)", ['return f"{payment.id}-{<uuid:uuid4>().hex}"']),
    "ensure_key": block(
        "def ensure_key(payment)",
        [
            *block("if not payment.request_key", ["payment.request_key = str(<uuid:uuid4>())", "payment.save()"]),
            "return payment.request_key",
        ],
    ),
}
_ENTRY_NAMES = ("process_payment", "take_payment", "settle_payment", "complete_checkout")
# For each wrapper from the inside out: its file, the names for its function, and the class that may hold it.
_WRAPPER_NAMES = (
    ("gateway", ("create_charge", "send_payment", "submit_charge"), "PaymentGateway"),
    ("billing", ("collect_payment", "attempt_payment"), "BillingService"),
)


@dataclass(frozen=True)
class Program:
    seed: int
    # File name to source text. The files sit in one folder and import each other by name.
    files: dict
    entry_module: str
    # Takes the payment record. It may be a coroutine function.
    entry_function: str
    # The status that the program stores, to "succeeded", "failed" or "unknown".
    outcomes: dict
    # The grammar's choices, for grouping results.
    traits: dict

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="utf-8")

    def listing(self):
        return "\n".join(f"# --- {name} (seed {self.seed})\n{text}" for name, text in self.files.items())


def generate(seed):
    """The program for this seed: always the same one."""
    return _Builder(seed).program()


class _Builder:
    def __init__(self, seed):
        self.seed = seed
        rng = self.rng = random.Random(seed)
        [self.client] = rng.choices(CLIENTS, weights=[client.weight for client in CLIENTS])
        self.wait = "await " if self.client.is_async else ""
        self.wrappers = [rng.choice(WRAPPERS) for _ in range(rng.choice([0, 1, 1, 1, 2]))]
        self.store = Store.choose(rng)
        self.retry = rng.choice(["none"] * 5 + [*INLINE_RETRIES, "for", *DECORATED_RETRIES])
        self.retry_level = rng.randint(0, len(self.wrappers))
        self.attempts = rng.randint(2, 3)
        self.flow = rng.choice(FLOWS)
        keys = [name for name in KEYS if name != "attempt counter" or self.retry in INLINE_RETRIES]
        [self.key] = rng.choices(keys, weights=[_KEY_WEIGHTS.get(name, 1) for name in keys])
        # The key is made at this level, and passed down as an argument.
        self.key_level = self.retry_level if self.key == "attempt counter" else rng.randint(0, len(self.wrappers))
        # Made at the top of the function, outside any loop, or else where it is used.
        self.key_is_early = self.key not in ("none", "attempt counter") and rng.random() < 0.4
        self.handling = set()

    def program(self):
        send = self.client.write(self.rng, self._key_at(0))
        layers = [[("setup", send.setup)] if send.setup else [], *([] for _ in self.wrappers)]
        callee = send.callee
        for level, wrapper in enumerate(self.wrappers):
            definitions, callee = self._wrapper(level, wrapper, callee)
            layers[level] += definitions
        entry = self.rng.choice(_ENTRY_NAMES)
        reporter = entry_reporter(self.rng, self.flow, self.store)
        layers[-1].append((entry, self._function(len(self.wrappers), entry, callee, reporter, callee)))
        shared = {
            "BASE": [BASE],
            "with_retries": own_decorator(self.client.is_async),
            **DEFINITIONS,
            **_KEY_HELPERS,
            **self.store.definitions(),
        }
        files = render(self._files(layers), shared)
        outcomes = {word: outcome for outcome, word in self.store.words.items()}
        return Program(self.seed, files, "checkout", entry, outcomes, self._traits(send, len(files)))

    def _wrapper(self, level, wrapper, inner):
        """A wrapper's definitions, and the wrapper as its caller sees it."""
        _, names, class_name = _WRAPPER_NAMES[level]
        name = self.rng.choice(names)
        form = self.rng.choice(["function", "function", "shared instance", "new instance"])
        escaping = replace(inner, catchable=[*inner.catchable, *wrapper.raises * 4])
        lines = self._function(level, name, inner, wrapper_reporter(wrapper), escaping, is_method=form != "function")
        definitions, target = [(name, lines)], f"<:{name}>"
        if form != "function":
            definitions, target = [(class_name, block(f"class {class_name}", lines))], f"<:{class_name}>().{name}"
        if form == "shared instance":
            instance = f"default_{_WRAPPER_NAMES[level][0]}"
            definitions.append((instance, [f"{instance} = {class_name}()"]))
            target = f"<:{instance}>.{name}"
        key = f", {self._key_at(level + 1)}" if self._takes_key(level) else ""
        callee = wrapper.callee(self.rng, f"{self.wait}{target}(payment{key})", inner.catchable)
        if level == self.retry_level and self.retry == "tenacity":
            callee.catchable.extend([Catchable("<tenacity:RetryError>")] * 3)
        return definitions, callee

    def _function(self, level, name, callee, reporter, escaping, is_method=False):
        """One layer. `escaping` holds the exceptions that a decorator on it could retry."""
        retry = self.retry if level == self.retry_level else "none"
        arguments = ["payment", *(["key"] if self._takes_key(level) else [])]
        body = Body(self.rng, callee, reporter, self.client.is_async)
        if retry in INLINE_RETRIES:
            call_again = f"{self.wait}{'self.' if is_method else ''}{name}({', '.join(arguments)}, attempt + 1)"
            lines = body.retried(retry, self.attempts, call_again)
        else:
            lines = body.plain()
        self.handling |= body.traits
        if level == self.key_level and self.key_is_early:
            lines = [f"key = {KEYS[self.key]}", *lines]
        if level == len(self.wrappers) and self.store.writer == "model method":
            arguments[0] = "payment: <:Payment>"
        parameters = [*(["self"] if is_method else []), *arguments, *(["attempt=1"] if retry == "recursion" else [])]
        lines = block(f"{'async ' if self.client.is_async else ''}def {name}({', '.join(parameters)})", lines)
        if retry in DECORATED_RETRIES:
            return [retry_decorator(retry, self.attempts, retried_classes(self.rng, escaping)), *lines]
        return lines

    def _takes_key(self, level):
        return self.key != "none" and level < self.key_level

    def _key_at(self, level):
        return "key" if self._takes_key(level) or self.key_is_early else KEYS[self.key]

    def _files(self, layers):
        """The entry function has a file; each wrapper has its own or joins its caller's."""
        files = [File("checkout", self.rng.choice(IMPORT_STYLES), layers[-1])]
        for level in reversed(range(len(self.wrappers))):
            if self.rng.random() < 0.75:
                files.insert(0, File(_WRAPPER_NAMES[level][0], self.rng.choice(IMPORT_STYLES)))
            files[0].definitions[:0] = layers[level]
        return files

    def _traits(self, send, file_count):
        return {
            "client": self.client.name,
            **send.traits,
            "wrappers": tuple(wrapper.name for wrapper in self.wrappers),
            "handling": tuple(sorted(self.handling)),
            "flow": self.flow,
            "status": self.store.spelling,
            "writer": self.store.writer,
            "retry": self.retry,
            "key": self.key,
            "files": file_count,
        }
