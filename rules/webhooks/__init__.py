"""PAY5xx: payment webhooks."""
