"""The AWS settings, which boto3 reads once and which are passed on to Polars and Delta Lake."""

import os
import re
import time
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from roclake.lake.storage.interface import StorageUnreachable

THREADS = 16
_ATTEMPTS = 4
_AMAZON = re.compile(r"https://s3([.-][a-z0-9-]+)?\.amazonaws\.com(\.cn)?")
_SIGNED = re.compile(
    r"(?i)(<(AWSAccessKeyId|StringToSign\w*|SignatureProvided|CanonicalRequest\w*|Token-0)>)[^<]*"
    r"|((?:Credential|Signature|Security-Token)=)[^&\s,]*|(://)[^/\s@]*(?=@)"
)
_SECRET_SETTINGS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


class Session:
    def __init__(self) -> None:
        self._secrets = {os.environ.get(name) for name in _SECRET_SETTINGS}
        self._regions: dict[str, str] = {}
        try:
            # boto3 itself reads only AWS_DEFAULT_REGION.
            self._session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
            attempts = self._session._session.get_config_variable("max_attempts") or _ATTEMPTS
            self.attempts = int(attempts)
            config = Config(
                connect_timeout=5,
                read_timeout=30,
                retries={"mode": "standard", "total_max_attempts": self.attempts},
                max_pool_connections=2 * THREADS,
            )
            self.client = self._session.client("s3", config=config)
        except (BotoCoreError, ValueError) as error:
            message = f"the AWS settings cannot be used: {self.scrubbed(str(error))}"
            raise StorageUnreachable(message) from None

    @cached_property
    def endpoint(self) -> str:
        return str(self.client.meta.endpoint_url).rstrip("/")

    def credentials(self) -> dict[str, str]:
        try:
            found = self._session.get_credentials()
            frozen = found and found.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            message = f"the AWS credentials cannot be loaded: {self.scrubbed(str(error))}"
            raise StorageUnreachable(message) from None
        if not frozen:
            raise StorageUnreachable(
                "no AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "or AWS_PROFILE"
            )
        values = (frozen.access_key, frozen.secret_key, frozen.token)
        self._secrets.update(values)
        return {n.lower(): v for n, v in zip(_SECRET_SETTINGS, values, strict=True) if v}

    def short_lived_credentials(self) -> tuple[dict[str, str], int]:
        """Return credentials with a short expiry, since boto3 renews a role's ten minutes early."""
        return self.credentials(), int(time.time()) + 300

    def object_store_options(self, bucket: str) -> dict[str, str]:
        """Return the bucket's endpoint and region as options for Polars and Delta Lake."""
        if _AMAZON.fullmatch(self.endpoint):
            return {"aws_region": self._region_of(bucket)}
        options = {"aws_region": self.client.meta.region_name or "us-east-1"}
        url = urlsplit(self.endpoint)
        if (self.client.meta.config.s3 or {}).get("addressing_style") == "virtual":
            url = url._replace(netloc=f"{bucket}.{url.netloc}")
            options["aws_virtual_hosted_style_request"] = "true"
        allows_http = str(url.scheme == "http").lower()
        return options | {"aws_endpoint_url": url.geturl(), "aws_allow_http": allows_http}

    def scrubbed(self, message: str) -> str:
        message = _SIGNED.sub(lambda found: f"{found[1] or found[3] or found[4]}***", message)
        for secret in filter(None, tuple(self._secrets)):
            message = re.sub(rf"(?<![\w/]){re.escape(secret)}(?!\w)", "***", message)
        return message

    def _region_of(self, bucket: str) -> str:
        """Ask for the bucket's region, since only boto3 follows a redirect to another one."""
        if bucket not in self._regions:
            try:
                answer: Any = self.client.head_bucket(Bucket=bucket)
            except ClientError as error:
                answer = error.response
            region = answer["ResponseMetadata"].get("HTTPHeaders", {}).get("x-amz-bucket-region")
            self._regions[bucket] = region or self.client.meta.region_name
        return self._regions[bucket]


def current_session() -> Session:
    settings = tuple(sorted(item for item in os.environ.items() if item[0].startswith("AWS_")))
    return _session_for(os.getpid(), settings)


@lru_cache(maxsize=4)
def _session_for(pid: int, settings: object) -> Session:
    return Session()
