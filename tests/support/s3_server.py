"""A real S3 server on loopback, SeaweedFS, and a relay in front of it that can fail."""

import json
import select
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

HOST = "127.0.0.1"
KEY, SECRET = "AKIATESTONLYKEY00001", "test-only-secret-7f3a9c1e5b"
_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


def aws_settings(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        "NO_PROXY": HOST,
        "no_proxy": HOST,
    }


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Server:
    def __init__(self, port):
        self.port, self.endpoint = port, f"http://{HOST}:{port}"
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name="us-east-1",
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            # Like S3, SeaweedFS now and then answers 500, as when another client was just cut off.
            config=Config(retries={"total_max_attempts": 5}, proxies={}),
        )

    def keys(self, url):
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=bucket, Prefix=f"{prefix}/"
        )
        listed = (item["Key"] for page in pages for item in page.get("Contents", ()))
        return {key.removeprefix(f"{prefix}/"): (bucket, key) for key in listed}

    def upload(self, folder, url):
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            key = f"{prefix}/{file.relative_to(folder)}"
            self.client.put_object(Bucket=bucket, Key=key, Body=file.read_bytes())
        return url

    def download(self, url, folder):
        for name, (bucket, key) in self.keys(url).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(
                self.client.get_object(Bucket=bucket, Key=key)["Body"].read()
            )
        return folder


@contextmanager
def seaweed(program, folder):
    """With one bucket, `roclake`."""
    ports = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    user = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    flags = {
        **dict.fromkeys(("ip", "ip.bind", "s3.ip.bind"), HOST),
        **ports,
        "dir": folder,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 16,
        "volume.minFreeSpace": 0,
        "filer.localSocket": folder / "filer.sock",
        "s3.localSocket": folder / "s3.sock",
    }
    command = [program, "server", *(f"-{name}={value}" for name, value in flags.items())]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        server = Server(ports["s3.port"])
        _await(server, process, folder / "log")
        yield server
    finally:
        process.kill()
        process.wait()


def _await(server, process, log):
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(BotoCoreError, ClientError):
            with suppress(server.client.exceptions.BucketAlreadyOwnedByYou, ClientError):
                server.client.create_bucket(Bucket="roclake")
            server.client.put_object(Bucket="roclake", Key="ready", Body=b"ready" * 1000)
            return
        time.sleep(0.2)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-3000:]}")


class Relay(socketserver.ThreadingTCPServer):
    """Passes requests on until one holds `fails_at`, and then drops all until that is cleared."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__((HOST, 0), _Relayed)
        self.target, self.endpoint = port, f"http://{HOST}:{self.server_address[1]}"
        self.fails_at, self.is_down = None, False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def recover(self):
        self.fails_at, self.is_down = None, False

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relayed(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        with suppress(OSError), socket.create_connection((HOST, relay.target)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for source in select.select([client, server], [], [])[0]:
                    data = source.recv(2**16)
                    if source is client and relay.fails_at and relay.fails_at.match(data):
                        relay.is_down = True
                    if not data or relay.is_down:
                        return
                    (server if source is client else client).sendall(data)
