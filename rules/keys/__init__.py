"""PAY3xx: idempotency keys and retries."""
