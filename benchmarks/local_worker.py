"""Load a model and score the queries in a JSON file, with the auditlang on the path: this one or 0.1.0."""

import json
import sys
import time
from importlib.util import find_spec
from pathlib import Path

start = time.perf_counter()
if released := find_spec("auditlang.runtime.local") is not None:
    from auditlang.compiler.requests import Message, Query, Request
    from auditlang.runtime.local.source import pin
    from auditlang.runtime.profiles import Profile
else:
    from auditlang.compiler.model.messages import Message
    from auditlang.compiler.model.requests import Query, Request
    from auditlang.runtime.backends.local.source import pin
    from auditlang.runtime.backends.profiles import Profile


def request(key, messages, spellings, meanings):
    known = {"spellings": tuple(spellings)} | ({} if released else {"meanings": tuple(meanings)})
    query = Query(form="yes-no", read="logprob", messages=tuple(Message(*one) for one in messages), **known)
    return Request(key=str(key), repeat=1, sample=1, query=query)


def score(queries):
    requests = [request(key, *query) for key, query in enumerate(queries)]
    began, cpu = time.perf_counter(), time.process_time()
    replies = {reply.request: reply for step in engine.answer(requests) for reply in step}
    taken = (time.perf_counter() - began, time.process_time() - cpu)
    return {"time": taken, "probabilities": [replies[one.id].probabilities for one in requests]}


model, file = sys.argv[1:]
engine = pin(Profile(name="bench", provider="hf", model=model, settings={"device": "cpu"})).load()
assert not engine.thinks  # The last thing that is found out before the first prompt.
ready = (time.perf_counter() - start, time.process_time())
print(json.dumps({"ready": ready} | score(json.loads(Path(file).read_bytes()))))
