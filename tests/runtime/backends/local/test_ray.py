import asyncio
import ipaddress
import socket

import psutil
import pytest
from support.local_models import ask, in_order, profile, run

from auditlang.base.errors import UsageError
from auditlang.runtime.backends.local import connect
from auditlang.runtime.backends.local.cluster import chunks, share

REQUESTS = [
    *(ask(f"Is {n} even?", "Yes", "No", "不是", repeat=repeat) for n in range(40) for repeat in (1, 2)),
    ask("Name a fruit.", read="sampled", temperature=1.0, max_tokens=3),
]


def workers():
    """Only this test's own."""
    return [child for child in psutil.Process().children(recursive=True) if "ray::Worker" in title(child)]


def title(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


def listening():
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        if "ray" in title(process):
            for connection in process.net_connections():
                if connection.status == "LISTEN":
                    yield ipaddress.ip_address(connection.laddr.ip.removeprefix("::ffff:"))


@pytest.mark.skipif(psutil.cpu_count() < 2, reason="two replicas need two cores")
def test_two_replicas_give_the_single_process_results_also_when_one_is_killed():
    pytest.importorskip("ray")  # As a user's program might, before the backend can set Ray's variables.

    async def main():
        backend = connect(profile(ray="local", replicas=2, device="cpu"))
        facts = await backend.start()
        try:
            assert facts["replicas"] == len(workers()) == 2
            assert {address.is_loopback for address in listening()} == {True}
            # The dashboard's process is the one that would query the clouds' metadata addresses.
            assert not any("dashboard.py" in title(child) for child in psutil.Process().children(True))
            calm = [result async for result in backend.answer(REQUESTS)]
            troubled = []
            async for result in backend.answer(REQUESTS):
                if not troubled:
                    busy = [worker for worker in workers() if ".answer" in title(worker)]
                    (busy or workers())[0].kill()
                troubled.append(result)
            return calm, troubled
        finally:
            await backend.close()

    single = run(connect(profile(device="cpu")), REQUESTS)
    for results in asyncio.run(main()):
        for reply, expected in zip(in_order(REQUESTS, results), single, strict=True):
            assert reply.text == expected.text
            assert reply.probabilities == pytest.approx(expected.probabilities, abs=1e-4)
    assert not workers()


def test_a_cluster_that_is_not_there_is_reported_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "no-port"):
            with pytest.raises(UsageError, match="cannot be reached"):
                run(connect(profile(ray=address)), REQUESTS)


def test_chunks_keep_shared_prefixes_and_repeats_together():
    requests = [ask(str(n), "Yes", system=f"{n % 4}", repeat=repeat) for repeat in (1, 2) for n in range(40)]
    made = chunks(requests, 1)
    assert sorted(request.id for chunk in made for request in chunk) == sorted(one.id for one in requests)
    assert sum(len({request.key for request in chunk}) for chunk in made) == 40
    assert [len({request.query.messages[0] for request in chunk}) for chunk in made] == [1] * 4


def test_replicas_share_out_the_cluster_or_are_refused():
    nodes = [{"CPU": 16.0, "GPU": 3.0}, {"CPU": 8.0, "GPU": 3.0}]
    assert share(nodes, 2, gpus=2) == {"num_gpus": 2, "num_cpus": 1}
    assert share(nodes, 3, gpus=0) == {"num_cpus": 8}
    assert share([{"CPU": 2.0}], 2, gpus=1) == {"num_cpus": 1}
    with pytest.raises(UsageError, match="room for 2 replicas of 2 GPU"):
        share(nodes, 3, gpus=2)
