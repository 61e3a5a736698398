"""The facts that rules ask about: money calls and their fault tables, resolvers, webhooks, state sets."""
