"""A real S3 for tests: SeaweedFS from conda-forge, with one bucket, which asks for a key.

with SeaweedFS(host="10.0.0.1") as s3:          # tests.support.services; or the fixture `seaweedfs`
    state_dir = f"s3://{s3.bucket}/sloth"
    team = s3.new_key("sloth/users/team")       # reaches only what is under that prefix
    spec = {"state_dir": state_dir, "s3": s3.settings(job_keys=[team | {"user": "team"}])}
"""

import json
import os
import secrets
import signal
import threading
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import httpx
import psutil

from sloth.base.s3_signature import DEFAULT_REGION, signed
from sloth.local.flink import FlinkSession
from sloth.local.ports import LOOPBACK
from sloth.local.service import Service, loopback_http, service_environment
from sloth.local.supervisor import Program
from tests.support.waiting import wait_for

BUCKET = "state"
KEY = {"access_key": "sloth-own-key", "secret_key": "own-secret/marker+7Qx"}
"""It may do anything."""
_IDENTITIES = "identities.json"
_PARTS = ("master", "volume", "filer", "s3")


def ask(url, method, path, key=KEY, body=b"", **query):
    pair = key["access_key"], key["secret_key"]
    whole, headers = signed(method, f"{url}/{path}", query, pair, DEFAULT_REGION, datetime.now(UTC), body)
    return loopback_http().request(method, whole, headers=headers, content=body)


def seaweedfs_prefix(toolchain):
    return toolchain.conda_prefix("seaweedfs", "SeaweedFS", ["seaweedfs"])


class SeaweedServer(Service):
    def __init__(self, site, host=LOOPBACK):
        super().__init__(site, "seaweedfs")
        self._host = host
        self.url = f"http://{host}:{site.ports['seaweedfs.s3']}"

    def prepare(self):
        prefix = seaweedfs_prefix(self.site.toolchain)
        (self.folder / "data").mkdir(exist_ok=True)
        if not (self.folder / _IDENTITIES).exists():
            own = _identity(KEY, ["Admin", "Read", "Write", "List", "Tagging"])
            (self.folder / _IDENTITIES).write_text(json.dumps({"identities": [own]}))
        ports = self.site.ports
        command = [
            str(prefix / "bin" / "weed"),
            *("-logtostderr", "server", "-dir=data", "-filer", "-s3", f"-s3.config={_IDENTITIES}"),
            *(f"-ip={self._host}", f"-ip.bind={self._host}", f"-s3.ip.bind={self._host}"),
            *(f"-{part}.port={ports[f'seaweedfs.{part}']}" for part in _PARTS),
            *(f"-{part}.port.grpc={ports[f'seaweedfs.{part}.grpc']}" for part in _PARTS),
            # These would otherwise be a port of every address and files in /tmp.
            *("-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024"),
            *("-volume.max=100", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0"),
        ]
        environment = {
            name: value for name, value in service_environment().items() if not name.startswith("AWS_")
        }
        environment["WEED_MASTER_VOLUME_GROWTH_COPY_1"] = "1"
        return [Program("seaweedfs", command, self.folder, environment, self._takes_objects)]

    def stop(self):
        super().stop()
        # No option moves these.
        for part in _PARTS:
            Path(f"/tmp/seaweedfs-{part}-grpc-{self.site.ports[f'seaweedfs.{part}.grpc']}.sock").unlink(
                missing_ok=True
            )

    def _takes_objects(self):
        """For its first 15 s the master takes one object, and holds up all others. Start it beside slower things."""
        try:
            ask(self.url, "PUT", BUCKET)
            writes = (ask(self.url, "PUT", f"{BUCKET}/ready", body=b"ready") for _ in range(2))
            return (
                all(each.is_success for each in writes)
                and ask(self.url, "DELETE", f"{BUCKET}/ready").is_success
            )
        except httpx.TransportError:
            return False


class Bucket:
    """What a test does with the server. `tests.support.services.SeaweedFS` has these methods."""

    bucket = BUCKET
    key = KEY
    _changing = threading.Lock()

    def settings(self, **changes):
        """A cluster's `s3`."""
        return {"endpoint": self.url, "key": KEY} | changes

    def flink_options(self, key):
        """For a session cluster's own config.yaml."""
        access = {"s3.access-key": key["access_key"], "s3.secret-key": key["secret_key"]}
        return {"s3.endpoint": self.url, "s3.path.style.access": "true"} | access

    def new_key(self, prefix, rights=("Read", "Write", "List")):
        """One that reaches only the objects under `prefix`, such as `sloth/users/team`."""
        key = {"access_key": f"key-{secrets.token_hex(6)}", "secret_key": f"secret-{secrets.token_hex(12)}"}
        file = self.folder / "seaweedfs" / _IDENTITIES
        with self._changing:
            known = json.loads(file.read_text())
            known["identities"].append(_identity(key, [f"{right}:{BUCKET}/{prefix}/*" for right in rights]))
            file.write_text(json.dumps(known))
            first = psutil.Process(self.pids["seaweedfs"])
            weed = next(each for each in (first, *first.children(recursive=True)) if each.name() == "weed")
            os.kill(weed.pid, signal.SIGHUP)
            wait_for(lambda: "InvalidAccessKeyId" not in self.ask("GET", "", key, prefix=f"{prefix}/").text)
        return key

    def ask(self, method, name, key=KEY, body=b"", **query):
        """The answer to a request about an object of the bucket."""
        return ask(self.url, method, f"{BUCKET}/{name}".removesuffix("" if name else "/"), key, body, **query)

    def put(self, name, content):
        self.ask("PUT", name, body=content).raise_for_status()

    def objects(self, prefix):
        """The names of all that begin with `prefix`."""
        names = []
        while True:
            answer = self.ask("GET", "", prefix=prefix, marker=names[-1] if names else "").raise_for_status()
            listing = ElementTree.fromstring(answer.content)
            names += [each.text for each in listing.iterfind("{*}Contents/{*}Key")]
            if listing.findtext("{*}IsTruncated") != "true":
                return names


def _identity(key, actions):
    credentials = [{"accessKey": key["access_key"], "secretKey": key["secret_key"]}]
    return {"name": key["access_key"], "credentials": credentials, "actions": actions}


class FlinkWithS3(FlinkSession):
    """A session cluster that has the plugin, and `options` that tell it of S3."""

    def __init__(self, site, version, options):
        super().__init__(site, version)
        self._s3_options = options

    def prepare(self):
        coordinate = f"org.apache.flink:flink-s3-fs-presto:{self.version.rpartition('.')[0]}.0"
        [jar] = self.site.toolchain.connector_jars([coordinate])
        (plugin := self.folder / "plugins" / "s3").mkdir(parents=True, exist_ok=True)
        if not (plugin / jar.name).exists():
            (plugin / jar.name).symlink_to(jar)
        variables = {"FLINK_PLUGINS_DIR": str(plugin.parent), "AWS_EC2_METADATA_DISABLED": "true"}
        return [replace(program, env=program.env | variables) for program in super().prepare()]

    def _options(self):
        return super()._options() | self._s3_options
