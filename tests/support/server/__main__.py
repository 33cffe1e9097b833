import argparse
import json
import sys
from dataclasses import fields

from .app import Server, Switches

parser = argparse.ArgumentParser(description="A loopback model server. Each value is JSON.")
for name in ("port", *(field.name for field in fields(Switches))):
    parser.add_argument(f"--{name.replace('_', '-')}", type=json.loads, default=argparse.SUPPRESS)

with Server(**{"keep_log": False} | vars(parser.parse_args())) as server:
    print(server.url, flush=True)
    sys.stdin.read()
