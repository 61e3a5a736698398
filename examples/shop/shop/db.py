"""The shop's SQLite database. Every statement is committed at once."""

import os
import sqlite3
from contextlib import closing

SCHEMA = """
CREATE TABLE IF NOT EXISTS payments (
    id INTEGER PRIMARY KEY,
    order_id TEXT NOT NULL,
    amount INTEGER NOT NULL,
    card_token TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at REAL NOT NULL,
    charge_id TEXT
);
CREATE UNIQUE INDEX IF NOT EXISTS one_live_payment ON payments (order_id) WHERE status != 'failed';
"""


def execute(sql, parameters=()):
    with closing(sqlite3.connect(os.environ.get("SHOP_DB", "shop.sqlite3"), isolation_level=None)) as connection:
        connection.row_factory = sqlite3.Row
        connection.executescript(SCHEMA)
        return connection.execute(sql, parameters).fetchall()
