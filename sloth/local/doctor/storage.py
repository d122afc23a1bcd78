"""The file store, and state directories on a disk or on S3: a file is written, read and removed."""

import secrets
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from sloth.base.errors import Refused
from sloth.base.vault import Vault
from sloth.jobs.s3_probe import S3Probe, folder_of
from sloth.jobs.spec.s3 import S3
from sloth.local.doctor.findings import Check
from sloth.local.doctor.probes import Probed


def probe_storage(check: Check, url: str) -> Probed[None]:
    filesystem, folder = fsspec.url_to_fs(url)
    detail = "A file was written, read and removed."
    if isinstance(filesystem, LocalFileSystem):
        # A folder that root made here would be closed to Sloth's own user.
        nearest = next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
        detail = f"A file was written, read and removed in {nearest}."
        if nearest != Path(folder):
            detail += f" {folder} does not exist yet."
        folder = str(nearest)
    else:
        filesystem.makedirs(folder, exist_ok=True)
    path, content = f"{folder}/doctor-{secrets.token_hex(8)}", secrets.token_bytes(16)
    filesystem.pipe_file(path, content)
    try:
        if filesystem.cat_file(path) != content:
            raise OSError("a file was read back with other contents than it was given")
    finally:
        filesystem.rm_file(path)
    return [check.ok(detail)], None


def probe_s3(check: Check, s3: S3, state_dir: str, vault: Vault) -> Probed[None]:
    assert s3.key
    probe = S3Probe(s3, s3.key, vault.open)
    probe.list_folder(state_dir)
    probe.write_and_remove(f"{state_dir}/doctor-{secrets.token_hex(8)}", secrets.token_bytes(16))
    return [check.ok(f"An object was written, read and removed in {state_dir}.")], None


def probe_job_keys(check: Check, s3: S3, state_dir: str, vault: Vault) -> Probed[None]:
    findings = []
    for key in s3.job_keys:
        probe, folder = S3Probe(s3, key, vault.open), folder_of(key, state_dir)
        try:
            probe.list_folder(folder)
        except Refused as refusal:
            cause, _, remedy = refusal.detail.partition(". ")
            findings.append(check.broken(f"{cause}.", remedy))
            continue
        if len(s3.job_keys) > 1 and probe.may_list(f"{state_dir}/users/sloth-doctor-{secrets.token_hex(4)}"):
            detail = f"Jobs that get the key {key.access_key} can list other users' state."
            findings.append(check.warning(detail, f"Limit its policy to {folder}/."))
    return findings or [check.ok("Each key for jobs can list its user's folder.")], None
