"""Asks a cluster's S3 what a key may do, without a Kernel. Only keys can be tried, and not a host's own identity."""

import re
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from urllib.parse import urlsplit

import httpx

from sloth.base.clock import now
from sloth.base.errors import Code, Refused, TryAgain
from sloth.base.locations import Location
from sloth.base.s3_signature import DEFAULT_REGION, signed
from sloth.jobs.spec.s3 import S3, S3JobKey, S3Key

_TIMEOUT_S = 3
_ERROR_CODE = re.compile(r"<Code>(\w{1,80})</Code>")
_REGION = re.compile(r"[a-z0-9-]{1,64}")
_MISTAKES = {
    "NoSuchBucket": "S3 has no bucket {bucket}. Create it, or correct state_dir.",
    "InvalidAccessKeyId": "S3 does not know the access key {key}. Correct it, or s3.endpoint.",
    "SignatureDoesNotMatch": "S3 does not accept the secret key of {key}. Correct it.",
    "AccessDenied": "S3 does not let the key {key} {action} {place}. Allow that in its policy.",
}


@cache
def _http() -> httpx.Client:
    """A Kernel is given no proxy, so none is used here."""
    return httpx.Client(trust_env=False, verify=ssl.create_default_context(), timeout=_TIMEOUT_S)


def folder_of(key: S3JobKey, state_dir: str) -> str:
    """Where the jobs that get this key keep their state."""
    return f"{state_dir}/users/{key.user}" if key.user else f"{state_dir}/jobs"


class S3Probe:
    """A call is `Refused` if S3 says what is wrong, and `TryAgain` if it says nothing, or nothing definite."""

    def __init__(self, s3: S3, key: S3Key, unseal: Callable[[str], str]) -> None:
        self._s3 = s3
        self._key = key.access_key, unseal(key.secret_key or "")

    def list_folder(self, folder: str) -> None:
        prefix = "".join(f"{part}/" for part in Location.of(folder).parts)
        answer = self._ask("GET", "list", folder, {"prefix": prefix, "max-keys": "1"})
        if b"<ListBucketResult" not in answer.content:
            raise self._unclear("it answers, but not as S3 does")

    def may_list(self, folder: str) -> bool:
        try:
            self.list_folder(folder)
        except Refused:
            return False
        return True

    def write_and_remove(self, file: str, content: bytes) -> None:
        self._ask("PUT", "write", file, {}, content)
        try:
            if self._ask("GET", "read", file, {}).content != content:
                raise self._unclear("an object was read back with other contents than it was given")
        finally:
            self._ask("DELETE", "delete", file, {})

    def _ask(
        self, method: str, action: str, place: str, query: Mapping[str, str], body: bytes = b""
    ) -> httpx.Response:
        """With a `query` it is about the bucket, and otherwise about the object."""
        location = Location.of(place)
        name = "" if query else "/".join(location.parts)
        answer = self._send(method, location.host, name, query, body)
        region = answer.headers.get("x-amz-bucket-region", "")
        # Flink's plugin follows this hint too.
        if not (answer.is_success or self._s3.region) and _REGION.fullmatch(region):
            self._s3 = self._s3.model_copy(update={"region": region})
            answer = self._send(method, location.host, name, query, body)
        if answer.is_success:
            return answer
        code = found[1] if (found := _ERROR_CODE.search(answer.text[:2000])) else ""
        if mistake := _MISTAKES.get(code):
            detail = mistake.format(bucket=location.host, key=self._key[0], action=action, place=place)
            raise Refused(Code.STORAGE_UNREACHABLE, detail)
        raise self._unclear(f"it answers {answer.status_code} {code}".strip())

    def _send(
        self, method: str, bucket: str, name: str, query: Mapping[str, str], body: bytes
    ) -> httpx.Response:
        region = self._s3.region or DEFAULT_REGION
        url, headers = signed(
            method, f"{self._bucket_url(bucket)}/{name}", query, self._key, region, now(), body
        )
        try:
            return _http().request(method, url, headers=headers, content=body)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise self._unclear(f"{type(error).__name__}: {error}".rstrip(":. ")) from None

    def _bucket_url(self, bucket: str) -> str:
        address = urlsplit(self._s3.url or "https://s3.amazonaws.com")
        # As Amazon's client does, where the bucket cannot be part of a host's name or of its certificate's.
        in_path = self._s3.is_path_style or not re.fullmatch(r"[a-z0-9-]+", bucket)
        with suppress(ValueError):
            in_path = bool(ip_address(address.hostname or ""))
        if in_path:
            return f"{address.geturl()}/{bucket}"
        return f"{address.scheme}://{bucket}.{address.netloc}{address.path}"

    def _unclear(self, cause: str) -> TryAgain:
        return TryAgain(
            Code.STORAGE_UNREACHABLE,
            f"Cannot use the S3 at {self._s3.url or 'Amazon'}: {cause}. Check s3.endpoint and s3.region, and that "
            "it is up.",
        )
