"""A deploying Kernel's calls on a real S3."""

import json
import socket
import struct
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from sloth.base.errors import Code, Refused, TryAgain
from sloth.base.settings import Settings
from sloth.base.vault import Vault
from sloth.jobs.spec.s3 import S3
from sloth.kernel_client.launch import resolve
from sloth.kernel_client.messages import (
    ClaimFolders,
    FindSnapshots,
    ListDirectory,
    MeasureFiles,
    OpenGate,
    Remove,
    ResolvePaths,
    Runtime,
)
from sloth.kernel_client.pool import KernelPool
from sloth.kernel_client.state_messages import FindOperatorIds, ReadOperators
from sloth.toolchain import DEFAULT_FLINK
from tests.support.services import CACHE_DIR

OPEN = "open"
"""All that the Kernel's key reaches."""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return Settings(home=tmp_path_factory.mktemp("home"), cache_dir=CACHE_DIR, kernel_call_timeout_s=300)


@pytest.fixture(scope="module")
def kernels(settings):
    with closing(KernelPool(settings, lambda: None)) as pool:
        yield pool


@pytest.fixture(scope="module")
def key(seaweedfs):
    return seaweedfs.new_key(OPEN)


def runtime(settings, endpoint, key, version=DEFAULT_FLINK):
    sealed = key | {"secret_key": Vault(settings).seal(key["secret_key"])}
    return Runtime(flink_version=version, s3=S3.model_validate({"endpoint": endpoint, "key": sealed}))


@pytest.fixture(
    scope="module",
    params=[DEFAULT_FLINK, *(pytest.param(each, marks=pytest.mark.long) for each in ("1.20.5", "2.3.0"))],
)
def kernel(kernels, settings, seaweedfs, key, request):
    with kernels.lease(runtime(settings, seaweedfs.url, key, request.param), 300) as leased:
        yield leased


@pytest.fixture
def folder():
    return f"{OPEN}/{uuid.uuid4().hex}"


def metadata(sequence, tail=b""):
    return struct.pack(">IIq", 0x4960672D, 4, sequence) + bytes(5000) + tail


def reads(path):
    return [
        FindSnapshots(path=path, depth=2),
        ListDirectory(path=path),
        MeasureFiles(path=path),
        ReadOperators(path=path, flink_job_id="1" * 32),
        FindOperatorIds(path=path, ids=["2" * 32]),
        OpenGate(gate_path=f"{path}/gate", application_id="a", restore=None),
        Remove(path=path),
    ]


@pytest.mark.parametrize("scheme", ["s3", "s3a", "s3p"])
def test_snapshots_are_found_and_spelled_as_they_were_asked_for(kernel, seaweedfs, folder, scheme):
    seaweedfs.put(f"{folder}/job/chk-7/_metadata", metadata(7, bytes.fromhex("ab" * 16)))
    seaweedfs.put(f"{folder}/job/chk-8/unfinished", b"state")
    seaweedfs.put(f"{folder}/stop/savepoint-1/_metadata", metadata(9, b"Suspend Savepoint"))
    seaweedfs.put(f"{folder}-beside/job/chk-10/_metadata", metadata(10))
    path = f"{scheme}://{seaweedfs.bucket}/{folder}"

    found = kernel.call(FindSnapshots(path=path, depth=2)).snapshots

    assert [(each.path, each.sequence, each.stop) for each in found] == [
        (f"{path}/job/chk-7", 7, None),
        (f"{path}/stop/savepoint-1", 9, "stop"),
    ]
    assert kernel.call(FindSnapshots(path=f"{path}/job/chk-7/_metadata", depth=0)).snapshots == found[:1]
    assert kernel.call(FindSnapshots(path=path, depth=1)).snapshots == []
    assert kernel.call(ListDirectory(path=path)).names == ["job", "stop"]
    assert kernel.call(ResolvePaths(paths=[f"{path}//job/"])).names == [f"{path}/job"]
    assert kernel.call(FindOperatorIds(path=found[0].path, ids=["ab" * 16, "cd" * 16])).names == ["ab" * 16]
    measured = kernel.call(MeasureFiles(path=path, small_bytes=100))
    assert (measured.count, measured.small, measured.total_bytes) == (3, 1, 2 * 5016 + 16 + 17 + 5)


def test_what_is_not_there_is_absent(kernel, seaweedfs, folder):
    path = f"s3://{seaweedfs.bucket}/{folder}"
    assert kernel.call(FindSnapshots(path=path, depth=2)).snapshots == []
    assert kernel.call(ListDirectory(path=path)).names == []
    assert not kernel.call(MeasureFiles(path=path)).exists
    assert kernel.call(ReadOperators(path=path, flink_job_id="1" * 32)).run is None
    kernel.call(Remove(path=path))
    kernel.call(ClaimFolders(user="team", root=path, folders=[f"{path}/jobs/1"]))


@pytest.mark.parametrize("content", [b"", b"not a snapshot at all"])
def test_a_damaged_snapshot_is_an_error(kernel, seaweedfs, folder, content):
    seaweedfs.put(f"{folder}/chk-1/_metadata", content)
    with pytest.raises(Refused, match="damaged _metadata"):
        kernel.call(FindSnapshots(path=f"s3://{seaweedfs.bucket}/{folder}", depth=1))


@pytest.mark.parametrize("count", [3, pytest.param(1100, id="several pages", marks=pytest.mark.long)])
def test_a_folder_is_removed_with_its_markers_and_without_its_neighbour(kernel, seaweedfs, folder, count):
    names = ["run/shared/", "run/chk-1/_metadata", "run/chk-1_$folder$", "run-2/kept", "file"]
    with ThreadPoolExecutor(4) as pool:
        many = [f"run/many/{number}" for number in range(count)]
        list(pool.map(lambda name: seaweedfs.put(f"{folder}/{name}", b""), names + many))

    for name in ("run", "file"):
        kernel.call(Remove(path=f"s3://{seaweedfs.bucket}/{folder}/{name}"))

    assert seaweedfs.objects(f"{folder}/") == [f"{folder}/run-2/kept"]
    with pytest.raises(Refused, match="root"):
        kernel.call(Remove(path=f"s3://{seaweedfs.bucket}/"))


def test_a_gate_opens_for_one_application_and_not_after_its_clean_up(kernel, seaweedfs, folder):
    def open_for(application):
        gate = f"s3://{seaweedfs.bucket}/{folder}/gate"
        try:
            kernel.call(OpenGate(gate_path=gate, application_id=application, restore=None))
        except Refused as refusal:
            assert "already open" in refusal.detail
            return None
        return application

    open_for("late")
    assert seaweedfs.objects(folder) == []

    seaweedfs.put(f"{folder}/job.jar", b"jar")
    with ThreadPoolExecutor(2) as pool:
        [winner] = filter(None, pool.map(open_for, "ab"))
    assert json.loads(seaweedfs.ask("GET", f"{folder}/gate").content)["applicationId"] == winner
    assert open_for(winner) == winner
    assert seaweedfs.objects(f"{folder}/") == [f"{folder}/gate", f"{folder}/job.jar"]

    kernel.call(Remove(path=f"s3://{seaweedfs.bucket}/{folder}"))
    open_for("late")
    assert seaweedfs.objects(folder) == []
    assert not kernel.call(MeasureFiles(path=f"s3://{seaweedfs.bucket}/{folder}")).exists


def test_a_denial_is_not_an_absence(kernel, seaweedfs):
    seaweedfs.put("closed/chk-1/_metadata", metadata(1))
    for call in reads(f"s3://{seaweedfs.bucket}/closed"):
        with pytest.raises(Refused, match=r"S3 answers 403.*s3\.key") as refusal:
            kernel.call(call)
        assert refusal.value.code is Code.STORAGE_UNREACHABLE


@pytest.mark.parametrize("path", ["s3:///folder", "s3://someone:secret@state/open"])
def test_a_path_names_a_bucket_and_nothing_else(kernel, path):
    with pytest.raises(Refused, match="names only its bucket"):
        kernel.call(ListDirectory(path=path))


def test_only_the_deploying_kernel_has_the_key_and_no_process_list_shows_it(kernel, settings, seaweedfs, key):
    process = psutil.Process(kernel.pid)
    assert key["secret_key"] not in repr((process.cmdline(), process.environ()))
    planning = resolve(runtime(settings, seaweedfs.url, key), settings, plans=True)
    assert key["access_key"] not in planning.model_dump_json()


@pytest.mark.long
def test_another_key_has_another_kernel_where_a_missing_bucket_is_no_absence(
    kernel, kernels, settings, seaweedfs
):
    seaweedfs.put("closed/chk-1/_metadata", metadata(1))
    closed = ListDirectory(path=f"s3://{seaweedfs.bucket}/closed")
    with kernels.lease(runtime(settings, seaweedfs.url, seaweedfs.key), 300) as other:
        assert other.call(closed).names == ["chk-1"]
        with pytest.raises(Refused, match="403"):
            kernel.call(closed)
        for call in reads("s3://no-such-bucket/sloth"):
            with pytest.raises(Refused, match=r"NoSuchBucket\. Create the bucket"):
                other.call(call)


@pytest.mark.long
def test_a_dead_server_is_no_absence(kernels, settings, key):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with kernels.lease(runtime(settings, endpoint, key), 300) as kernel:
            for call in reads(f"s3://state/{OPEN}"):
                with pytest.raises(TryAgain, match=f"at {endpoint}: .*refused"):
                    kernel.call(call)


@pytest.mark.long
@pytest.mark.parametrize(
    ("wrong", "said"), [("secret_key", "SignatureDoesNotMatch"), ("access_key", "InvalidAccessKeyId")]
)
def test_a_wrong_key_is_named(kernels, settings, seaweedfs, key, wrong, said):
    with (
        kernels.lease(runtime(settings, seaweedfs.url, key | {wrong: "mistyped"}), 300) as kernel,
        pytest.raises(Refused, match=f"{said}. Correct"),
    ):
        kernel.call(ListDirectory(path=f"s3://{seaweedfs.bucket}/{OPEN}"))
