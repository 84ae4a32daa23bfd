"""The scheduler, Redis and two workers on hosts of their own, and one worker cut off for 30 s.

Needs root. The hosts are network namespaces on a private bridge, each with a private folder, and each
worker has its own witness on loopback.
"""

import json
import os
import subprocess
import sys
import time

from rig import EVALFLEET, REFEREE, Processes, provider_environment, show, sum_case, wait_until

CASES, CONCURRENCY, CUT_S = 6000, 16, 30
HOSTS = {"redis": "10.213.0.1", "scheduler": "10.213.0.2", "worker1": "10.213.0.3", "worker2": "10.213.0.4"}
WITNESS, REDIS = "http://127.0.0.1:8900", f"redis://:benchmark@{HOSTS['redis']}:6379/0"
FETCH = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1], sys.argv[2].encode() or None).read().decode())"


def namespace(host):
    return f"evalfleet-{os.getpid()}-{host}"


def ip(host, line):
    subprocess.run(["ip", "-n", namespace(host), *line.split()], check=True)


class Network(Processes):
    def build(self):
        for host in ("switch", *HOSTS):
            subprocess.run(["ip", "netns", "add", namespace(host)], check=True)
            self.callback(subprocess.run, ["ip", "netns", "delete", namespace(host)], check=True)
        ip("switch", "link add bridge0 up type bridge")
        for host, address in HOSTS.items():
            ip(
                "switch",
                f"link add {host} up master bridge0 type veth peer name eth0 netns {namespace(host)}",
            )
            for line in (f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up"):
                ip(host, line)
        self.environment |= provider_environment(WITNESS)

    def on(self, host, *command, **options):
        """Only the scheduler sees the suite's folder. The others find an empty one in its place."""
        hide = ["sh", "-c", 'mount -t tmpfs none "$0" && cd "$0" && exec "$@"', self.folder]
        return self.spawn(
            ["ip", "netns", "exec", namespace(host), *([] if host == "scheduler" else hide), *command],
            **options,
        )

    def witness(self, host, path, payload=""):
        ask = self.on(
            host,
            sys.executable,
            "-c",
            FETCH,
            WITNESS + path,
            payload,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        return ask.communicate()[0]

    def answered(self, host):
        return json.loads(self.witness(host, "/_ledger"))["target"].get("ok", 0)


if __name__ == "__main__":
    with Network() as network:
        network.build()
        redis = ("redis-server", "--bind", HOSTS["redis"], "--requirepass", "benchmark", "--save", "")
        network.on("redis", *redis, stdout=subprocess.DEVNULL)
        for host in ("worker1", "worker2"):
            network.on(host, sys.executable, REFEREE)
            wait_until(lambda host=host: network.witness(host, "/_config", '{"target": {"latency_ms": 200}}'))
            network.on(host, EVALFLEET, "worker", "--redis", REDIS, "--concurrency", CONCURRENCY)
        suite = network.suite("partition", map(sum_case, range(CASES)))
        run = network.on(
            "scheduler", EVALFLEET, "run", suite, "--json", "--redis", REDIS, stdout=subprocess.PIPE
        )
        wait_until(lambda: network.answered("worker2") > 200)

        ip("switch", "link set worker2 nomaster")
        time.sleep(CUT_S)
        while_cut = network.answered("worker2")
        ip("switch", "link set worker2 master bridge0")

        summary = json.loads(run.communicate(timeout=300)[0])
        paid = network.answered("worker1") + network.answered("worker2")
        show(
            cases=CASES,
            passed=summary["targets"]["bot"]["passed"],
            paid_twice=paid - CASES,
            in_flight_at_the_cut=CONCURRENCY,
            calls_after_rejoining=network.answered("worker2") - while_cut,
        )
