"""A real Redis on a free port, for tests and benchmarks."""

import socket
import subprocess
import time

import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder, *options, password=None, certificate=None):
        """`certificate` is a pair of files, the certificate and its key, and turns TLS on."""
        self.port = free_port()
        self._command = ["redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", str(folder), *options]
        login, query = "", ""
        if password:
            self._command += ["--requirepass", password]
            login = f":{password}@"
        if certificate:
            public, private = map(str, certificate)
            self._command += ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self._command += ["--tls-cert-file", public, "--tls-key-file", private]
            query = f"?ssl_ca_certs={public}"
        else:
            self._command += ["--port", str(self.port)]
        self.url = f"{'rediss' if certificate else 'redis'}://{login}127.0.0.1:{self.port}/0{query}"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        for _ in range(2000):
            try:
                self.client.ping()
                return self
            except redis.ConnectionError:
                assert self.process.poll() is None, "redis-server did not start"
                time.sleep(0.01)
        raise TimeoutError("redis-server did not answer")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart_empty(self):
        self.kill()
        self.start()

    def contents(self):
        """Every key and value, as one string of bytes."""
        readers = {
            b"string": self.client.get,
            b"hash": self.client.hgetall,
            b"set": self.client.smembers,
            b"list": lambda key: self.client.lrange(key, 0, -1),
        }
        keys = list(self.client.scan_iter())
        return repr({key: readers.get(self.client.type(key), str)(key) for key in keys}).encode()

    __enter__ = start

    def __exit__(self, *_):
        self.client.close()
        self.kill()
