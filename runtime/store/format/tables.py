"""The SQLite tables of a run file, and the text that they can hold."""

import json

APPLICATION_ID = int.from_bytes(b"AUDT")
VERSION = 2
IMPORTED = "imported"
# The names of two notes. By a query's key: the most that its calls without a reply may have cost.
UNACCOUNTED = "unaccounted"
# What a writer was changing, `replies` or `plan`, until it has closed the file.
WRITING = "writing"

# A rollback journal, not WAL, so that the one file is the whole run. `raw` comes last: reports never read it.
SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE plans (
    id INTEGER PRIMARY KEY, time REAL, name TEXT, hash TEXT, fingerprint TEXT, audit TEXT, cells TEXT);
CREATE TABLE executions (id INTEGER PRIMARY KEY, time REAL, auditlang TEXT, complete INTEGER);
CREATE TABLE sources (plan INTEGER, name TEXT, content BLOB);
CREATE TABLE models (name TEXT, identity TEXT, shown INTEGER, record TEXT, PRIMARY KEY (name, identity));
CREATE TABLE queries (key TEXT PRIMARY KEY, query TEXT);
CREATE TABLE replies (
    key TEXT, repeat INTEGER, sample INTEGER, status TEXT, text TEXT, scores TEXT,
    seconds REAL, cost REAL, served_model TEXT, fingerprint TEXT, time REAL,
    input_tokens INTEGER, output_tokens INTEGER, cached_tokens INTEGER, reasoning_tokens INTEGER, raw TEXT,
    PRIMARY KEY (key, repeat, sample));
CREATE TABLE faults (
    key TEXT, repeat INTEGER, sample INTEGER, time REAL, message TEXT, PRIMARY KEY (key, repeat, sample));
CREATE TABLE imported (model TEXT, key TEXT, answers TEXT, PRIMARY KEY (model, key));
CREATE TABLE notes (identity TEXT, name TEXT, value TEXT, PRIMARY KEY (identity, name));
COMMIT;
"""

# The columns of `replies`, as the spool also lists them.
USAGE_COLUMNS = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
REPLY_COLUMNS = (
    *("key", "repeat", "sample", "status", "text", "scores"),
    *("seconds", "cost", "served_model", "fingerprint", "time", *USAGE_COLUMNS, "raw"),
)

# ASCII escapes carry what UTF-8 cannot: half a character in a token, a stray byte in a file name.
to_json = json.JSONEncoder(separators=(",", ":"), default=str).encode


def storable(text: str) -> str:
    """JSON lets a server send half a surrogate pair, which SQLite would refuse after it was paid for."""
    return text if text.isascii() else text.encode(errors="replace").decode()
