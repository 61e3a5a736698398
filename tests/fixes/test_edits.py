"""The edits themselves, before any verification."""

import textwrap

import pytest

from paylint.findings import Finding, Place, Step
from paylint.fixes.fixing import edited


def place_of(text, fragment):
    before = text[: text.index(fragment)]
    return Place("a.py", before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1)


def hoisted(body, heading="for attempt in range(3):"):
    text = f"def pay(order, cards):\n    {heading}\n{textwrap.indent(textwrap.dedent(body).strip(), ' ' * 8)}\n"
    result = edited(text.encode(), Finding("PAY301", "", "", place_of(text, "uuid.uuid4()")))
    return result and textwrap.dedent(result.decode().partition("\n")[2])


def test_an_assignment_moves_with_its_comments():
    body = """
        # Sent to the provider.
        key = str(uuid.uuid4())  # 36 characters
        headers = {"Idempotency-Key": key}
        log.info("attempt %s with %s", attempt, key)
        return post(URL, json={"amount": order.total}, headers=headers)
    """
    assert hoisted(body).splitlines()[:4] == [
        "# Sent to the provider.",
        "key = str(uuid.uuid4())  # 36 characters",
        "for attempt in range(3):",
        '    headers = {"Idempotency-Key": key}',
    ]


def test_an_inline_key_gets_a_name_that_is_free():
    assert hoisted('return post(idempotency_key, key=f"{order.id}-{uuid.uuid4().hex}")').splitlines() == [
        'idempotency_key_ = f"{order.id}-{uuid.uuid4().hex}"',
        "for attempt in range(3):",
        "    return post(idempotency_key, key=idempotency_key_)",
    ]


def test_a_retrying_iterator_is_a_retry_loop():
    result = hoisted("with attempt:\n    post(order, key=uuid.uuid4())", "for attempt in Retrying():")
    assert result.startswith("idempotency_key = uuid.uuid4()\nfor attempt")


@pytest.mark.parametrize(
    "body",
    [
        "return post(cards[attempt], key=uuid.uuid4())",
        "return post(cards.pop(), key=uuid.uuid4())",
        "card = next(cards)\nreturn post(card, key=uuid.uuid4())",
        "order.next_instalment()\nreturn post(order.total, key=uuid.uuid4())",
        "order.total = order.total - 1\nreturn post(order.total, key=uuid.uuid4())",
        "body = {'key': uuid.uuid4(), 'n': attempt}\nreturn post(body)",
        "return post(order, key=f'{attempt}-{uuid.uuid4()}')",
        "key = uuid.uuid4()\nAttempt.create(key)\nreturn post(order, key=key)",
        "post(order, key=uuid.uuid4())",
        "if order.fresh:\n    key = uuid.uuid4()\nreturn post(order, key=key)",
        "try:\n    return post(order, key=uuid.uuid4())\nexcept CardError:\n    continue",
        "try:\n    return post(order, key=key)\nexcept Timeout:\n    key = uuid.uuid4()",
        "try:\n    return post(order, key=uuid.uuid4())\nexcept Timeout:\n    order = cards[1]",
    ],
)
def test_a_key_stays_where_the_turns_may_be_different_payments(body):
    assert hoisted(body) is None


def test_a_loop_over_things_is_no_retry_loop():
    assert hoisted("return post(order, key=uuid.uuid4())", "for _ in cards:") is None


def reordered(content, encoding="utf-8"):
    text = content.decode(encoding)
    trace = (Step(place_of(text, "except Error"), ""),)
    return edited(
        content, Finding("PAY103", "", "", place_of(text, "except (" if "except (" in text else "except Late"), trace)
    )


@pytest.mark.parametrize(("head", "encoding"), [("", "utf-8"), ("", "utf-8-sig"), ("# coding: latin-1\n", "latin-1")])
@pytest.mark.parametrize(("newline", "ending"), [("\n", "\n"), ("\r\n", "\r\n"), ("\n", "")])
def test_handlers_swap_and_every_other_byte_stays(head, encoding, newline, ending):
    start = f"{head}try :\n\tpay( 'é' )\nexcept KeyError: pass\n"
    broad, narrow = "except Error:  # all\n\tfail()\n", "# Nobody knows.\nexcept Late as late:\n\twait()\n"

    def saved(text):
        return (text.rstrip().replace("\n", newline) + ending).encode(encoding)

    assert reordered(saved(start + broad + narrow), encoding) == saved(start + narrow + broad)


def test_a_file_that_libcst_would_respace_is_not_rewritten():
    result = reordered(b"try: pay()\nexcept Error : fail()\nexcept Late: wait()\n")
    assert result in (None, b"try: pay()\nexcept Late: wait()\nexcept Error : fail()\n")


def test_a_tuple_stays():
    assert reordered(b"try: pay()\nexcept Error: fail()\nexcept (Late, Other): wait()\n") is None
