"""Mixed requests at four times capacity: `python -m benchmarks.soak`.

Capacity is the rate at which a few patient clients get the mix answered. Requests then arrive at a multiple
of that rate, whatever becomes of them, while another process times the health route.
"""

import argparse
import asyncio
import io
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import orjson
import psutil

import nodewise
from benchmarks.measuring import hardware, heading, row
from tests.servers import WELLBEING, Server

_MOST_CONNECTIONS = 800
_CLEAN = ("200", "202", "422", "429", "503")


def request(path: str, body: bytes, header: str = "") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: soak\r\nConnection: close\r\n{header}Content-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def mix() -> list[bytes]:
    def table(rows: int, columns: int) -> dict:
        return nodewise.simulate(family="random", n_samples=rows, n_features=columns)["request"]

    np.save(wide := io.BytesIO(), np.array(table(200, 1500)["data"]))
    return [
        *[request("/v1/fit", orjson.dumps(table(250, 25)))] * 10,
        *[request("/v1/fit", orjson.dumps(table(300, 200)))] * 4,
        request("/v1/fit", wide.getvalue()),
        request("/v1/path", WELLBEING),
        request("/v1/fit?format=svg", WELLBEING),
        request("/v1/stability?replicates=100&case_drops=0", WELLBEING),
        request("/v1/fit?penalty=-1", WELLBEING),
        request("/v1/fit", WELLBEING, "Prefer: respond-async\r\n"),
    ]


async def send(port: int, message: bytes) -> str:
    """The reply's status, or what went wrong."""
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            writer.write(message)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
    except (OSError, asyncio.IncompleteReadError) as error:
        return type(error).__name__
    status = head.split()[1].decode()
    return status if status not in ("429", "503") or b"retry-after" in head else f"{status} without Retry-After"


async def capacity(port: int, messages: list[bytes], rounds: int = 3) -> float:
    async def client(seed: int) -> None:
        for message in random.Random(seed).sample(messages * rounds, len(messages) * rounds):
            await send(port, message)

    start = time.perf_counter()
    await asyncio.gather(*map(client, range(4)))
    return 4 * rounds * len(messages) / (time.perf_counter() - start)


async def flood(port: int, messages: list[bytes], rate: float, seconds: float) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    chance, connections = random.Random(0), asyncio.Semaphore(_MOST_CONNECTIONS)

    async def one(message: bytes) -> None:
        async with connections:
            outcome = await send(port, message)
        outcomes[outcome] += 1

    start = time.perf_counter()
    async with asyncio.TaskGroup() as tasks:
        for number in range(int(rate * seconds)):
            await asyncio.sleep(start + number / rate - time.perf_counter())
            tasks.create_task(one(chance.choice(messages)))
    return outcomes


def probe(port: int, pid: int, seconds: float) -> tuple[list[float], list[float]]:
    """Health's latency in ms, and the server's resident memory in MB, twenty times a second."""
    latencies, memory, server, end = [], [], psutil.Process(pid), time.perf_counter() + seconds
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        while (start := time.perf_counter()) < end:
            connection.request("GET", "/health/ready")
            reply = connection.getresponse()
            content = reply.read()
            assert reply.status == 200, content
            latencies.append((time.perf_counter() - start) * 1000)
            memory.append(server.memory_info().rss / 1e6)
            time.sleep(0.05)
    return latencies, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--load", type=float, default=4, help="as a multiple of capacity")
    arguments = parser.parse_args()
    messages = mix()
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, ProcessPoolExecutor(1) as prober:
        port = server.wait_until_all_loaded().client.base_url.port
        asyncio.run(capacity(port, messages, rounds=1))
        rate = asyncio.run(capacity(port, messages))
        probing = prober.submit(probe, port, server.process.pid, arguments.seconds)
        outcomes = asyncio.run(flood(port, messages, rate * arguments.load, arguments.seconds))
        latencies, memory = probing.result()
    print(hardware())
    heading("Measure", "Value")
    row("Capacity; load", f"{rate:.0f}; {rate * arguments.load:.0f} requests a second for {arguments.seconds:.0f} s")
    row("Replies", ", ".join(f"{status}: {count:,}" for status, count in sorted(outcomes.items())))
    row("Health: median, p99, worst", ", ".join(f"{ms:.0f} ms" for ms in np.percentile(latencies, [50, 99, 100])))
    row("Memory in each fifth of the run", ", ".join(f"{np.median(part):.0f} MB" for part in np.array_split(memory, 5)))
    if set(outcomes) - set(_CLEAN):
        sys.exit("Some requests got neither a result nor a clean refusal.")


if __name__ == "__main__":
    main()
