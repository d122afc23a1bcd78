"""Signs a request to S3, with Signature Version 4. Flink's plugin does that for all but a few checks."""

import hashlib
import hmac
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import quote, urlsplit

DEFAULT_REGION = "us-east-1"
_SIGNED = "host;x-amz-content-sha256;x-amz-date"


def signed(
    method: str,
    url: str,
    query: Mapping[str, str],
    key: tuple[str, str],
    region: str,
    at: datetime,
    body: bytes = b"",
) -> tuple[str, dict[str, str]]:
    """The whole URL and the headers. `key` is the access key and the secret key, and `at` is in UTC."""
    address, time, digest = urlsplit(url), f"{at:%Y%m%dT%H%M%SZ}", hashlib.sha256(body).hexdigest()
    path = quote(address.path or "/")
    asked = "&".join(
        f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in sorted(query.items())
    )
    headers = {"host": address.netloc, "x-amz-content-sha256": digest, "x-amz-date": time}
    lines = [
        method,
        path,
        asked,
        *(f"{name}:{value}" for name, value in headers.items()),
        "",
        _SIGNED,
        digest,
    ]
    scope = (time[:8], region, "s3", "aws4_request")
    text = f"AWS4-HMAC-SHA256\n{time}\n{'/'.join(scope)}\n{hashlib.sha256(chr(10).join(lines).encode()).hexdigest()}"
    signature = f"AWS4{key[1]}".encode()
    for part in (*scope, text):
        signature = hmac.digest(signature, part.encode(), "sha256")
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={key[0]}/{'/'.join(scope)}, SignedHeaders={_SIGNED}, Signature={signature.hex()}"
    )
    return f"{address.scheme}://{address.netloc}{path}{asked and f'?{asked}'}", headers
