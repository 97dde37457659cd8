"""Jobs under `kill -9` at random moments, on each database: `python -m benchmarks.kills`.

A client sends jobs throughout, as a careful one would: it repeats a request under the same Idempotency-Key
until it gets a 202. At the end, each job's result must equal a direct call's, byte for byte.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.measuring import heading, row
from tests.servers import ASYNC, WELLBEING, Postgres, Server

_PATHS = (
    "/v1/fit?tuning=stars",
    "/v1/stability?replicates=1000&case_drops=0",
    "/v1/difference?group=site&permutations=499",
)
_LONGEST_LIFE = 3.0


@dataclass(frozen=True)
class Report:
    accepted: int
    equal: int
    interrupted: int
    """Jobs that took more than one attempt."""
    most_attempts: int


def survive_kills(folder: Path, settings: dict[str, str], kills: int, jobs: int, seed: int = 0) -> Report:
    chance = random.Random(seed)
    paths = [f"{_PATHS[number % len(_PATHS)]}&seed={number}" for number in range(jobs)]
    locations: dict[str, str] = {}
    with Server(folder, **settings) as server, ThreadPoolExecutor(1) as client:
        for kill in range(1, kills + 1):
            life = chance.uniform(0, _LONGEST_LIFE)
            sending = client.submit(
                _send, server.url, paths[: jobs * kill // kills], locations, life * kills / jobs / 2
            )
            time.sleep(life)
            server.kill()
            sending.result()
            server.start()
        _send(server.url, paths, locations, 0)
        equal = sum(_is_right(server, path, location) for path, location in locations.items())
    lines = [line for log in folder.glob("*.log") for line in log.read_text().splitlines() if '"job ended"' in line]
    attempts = [json.loads(line)["attempt"] for line in lines]
    return Report(len(locations), equal, sum(count > 1 for count in attempts), max(attempts))


def _is_right(server: Server, path: str, location: str) -> bool:
    job, direct = server.job_when(location), server.client.post(path, content=WELLBEING)
    right = "result" in job and server.client.get(job["result"]).content == direct.content
    if not right:
        print(f"{path}: {job.get('error', 'the result differs')}", file=sys.stderr)
    return right


def _send(url: str, paths: list[str], locations: dict[str, str], pause: float) -> None:
    """Those not yet accepted, until the server dies."""
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        for path in (path for path in paths if path not in locations):
            try:
                reply = client.post(path, content=WELLBEING, headers=ASYNC | {"Idempotency-Key": path})
            except httpx.TransportError:
                return
            assert reply.status_code == 202, reply.text
            locations[path] = reply.headers["location"]
            time.sleep(pause)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    heading("Database", "Kills", "Jobs accepted", "Interrupted", "Most attempts", "Equal to a direct call")
    with Postgres() as postgres:
        for name, settings in (("SQLite", {}), ("PostgreSQL", {"database_url": postgres.new_database()})):
            with tempfile.TemporaryDirectory() as folder:
                report = survive_kills(Path(folder), settings, arguments.kills, arguments.jobs, arguments.seed)
            row(name, arguments.kills, report.accepted, report.interrupted, report.most_attempts, report.equal)
            if report.equal != arguments.jobs:
                sys.exit("Jobs were lost or changed.")


if __name__ == "__main__":
    main()
