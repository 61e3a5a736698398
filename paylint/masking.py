"""Hides secrets in text taken from users' files, since reports end up in CI logs and tickets."""

import re

_SECRET_NAME = (
    r"(?:secret|passw(?:or)?d|pass_?phrase|pass_?key|pwd|token|credential|authorization|signature|salt|auth"
    r"|(?:api|access|private|server|client|merchant|consumer|subscription|encryption|signing|hmac|live)[_-]?key)"
    r"(?:s|[_-](?!status|state|result|type|url|timeout)[\w-]{0,40})?"
)
_SCHEME = r"(?:(?:bearer|basic|token) )?"
_LITERAL = rf"[bru]?(?P<quote>['\"]){_SCHEME}(?P<secret>(?:(?!(?P=quote))[^\\]|\\.){{1,4000}})(?<! )(?P=quote)"
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # Providers' keys, by their prefix.
        r"\b(?:[sr]k_(?:live|test)_|whsec_|rzp_(?:live|test)_|FLWSECK(?:_TEST)?-|sq0[a-z]{3}-|Mid-server-|APP_USR-"
        r"|gh[opsu]_|xox[abp]-|(?-i:AKIA|EAAA|eyJ))(?P<secret>[\w.+/=-]{6,})",
        r"://[^\s/:@]{0,200}:(?P<secret>[^\s/@{$]{1,200})@",
        r"\b(?:bearer|basic) (?P<secret>(?=[a-z]*[\d_=+/-]|(?-i:[A-Z]?[a-z]+[A-Z]))[\w.+/=~-]{8,})",
        rf"[?&](?:[\w-]{{0,40}}{_SECRET_NAME}|key)=(?P<secret>[^\s&'\"{{$]+)",
        # A literal given to a name that says it is secret: an assignment, a keyword, an entry or a default.
        rf"{_SECRET_NAME}['\"]?\]?(?:: ?\w+)?\s{{0,20}}[:=]=?\s{{0,20}}{_LITERAL}",
        rf"\(['\"][\w.-]{{0,60}}{_SECRET_NAME}['\"], ?(?:default ?= ?)?{_LITERAL}",
        r"auth\s?[=(]\s?\(?[^,()]{1,100},\s?(?P<quote>['\"])(?P<secret>[^'\"]+)(?P=quote)",
        # Whatever it is called, a long run of mixed letters and digits is not for reading.
        r"(?<![a-z\d+])(?P<secret>(?=[a-z+]{0,200}\d[a-z+]{0,200}\d)(?=\d{0,200}[a-z])[a-z\d+]{28,})",
    )
]
# Config formats need no quotes. In Python a bare word is a variable.
_BARE_SECRET = re.compile(
    rf"{_SECRET_NAME}['\"]?(?:\s{{0,20}}[:=]\s{{0,20}}|\s{{1,20}})['\"]?{_SCHEME}(?P<secret>[^\s'\";,${{*-][^\s'\";,]*)",
    re.IGNORECASE,
)


def mask_secrets(text: str, *, config: bool = False) -> str:
    """The text with each character of a secret replaced by `*`, so that columns stay where they were."""
    for pattern in (*_SECRETS, _BARE_SECRET) if config else _SECRETS:
        text = pattern.sub(_starred, text)
    return text


def _starred(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + "*" * (end - start) + match.string[end : match.end()]
