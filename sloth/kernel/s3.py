"""Reaches a cluster's S3 with Sloth's own key, through Flink's Presto plugin.

These file systems are not the JVM's shared ones, which Flink gives a job's options while it deploys that job.
"""

import re
import threading
from collections.abc import Mapping
from pathlib import Path

import jpype

from sloth.base.errors import Code, Refused, SlothError, TryAgain
from sloth.flink.causes import root_cause
from sloth.flink.s3_options import ENDPOINT
from sloth.kernel.jvm import Java, JavaError, causes_of, configuration, context_loader, flink, java, trace_of
from sloth.kernel_client.protocol import Launch, S3Access

# Presto tries for ten minutes by default. Sloth would rather hear of the failure and ask again.
IMPATIENT_WITH_S3 = {
    "presto.s3.max-client-retries": "1",
    "presto.s3.max-error-retries": "2",
    "presto.s3.max-retry-time": "30s",
    "presto.s3.connect-timeout": "5s",
    "presto.s3.socket-timeout": "15s",
}
_MODEL = "com.amazonaws.services.s3.model"
_PRECONDITION_FAILED = 412
_NOT_SUPPORTED = (400, 405, 501)
_ADVICE = {
    "NoSuchBucket": "Create the bucket, or correct the cluster's state_dir.",
    "InvalidAccessKeyId": "Correct the cluster's s3.key.",
    "SignatureDoesNotMatch": "Correct the secret_key of the cluster's s3.key.",
}


def lay_out_plugins(launch: Launch) -> None:
    """The Flink home's plugins and the one for S3, as links in one folder. Flink ships that to YARN."""
    home, folder = Path(launch.flink_home, "plugins"), Path(launch.plugins_dir)
    if launch.s3 is None or folder == home:
        return
    files = {file.relative_to(home): file for file in home.rglob("*") if file.is_file()}
    files[Path("s3-fs-presto", Path(launch.s3.plugin).name)] = Path(launch.s3.plugin)
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(file)


class S3Files:
    def __init__(self, access: S3Access, options: Mapping[str, str]) -> None:
        self._plugin = access.plugin
        self._options = configuration(options)
        self._endpoint = options.get(ENDPOINT, "Amazon")
        self._factory: Java = None
        self._buckets: dict[tuple[str, str], Java] = {}
        self._connecting = threading.Lock()

    def file_system(self, path: Java) -> Java:
        """Under whichever scheme the path has, so that listings are spelled as it is."""
        uri = path.toUri()
        # Presto would take a login in the path for the key, and no bucket for one at Amazon.
        if not re.fullmatch(r"[\w.-]+", bucket := uri.getAuthority() or ""):
            raise Refused(
                Code.INVALID_REQUEST, "A path on S3 names only its bucket. Write s3://BUCKET/FOLDER."
            )
        with self._connecting:
            if (key := (str(uri.getScheme()), str(bucket))) not in self._buckets:
                self._factory = self._factory or self._load_factory()
                with context_loader(self._factory.getClassLoader()):
                    self._buckets[key] = self._factory.create(uri)
            return self._buckets[key]

    def remove(self, path: Java) -> None:
        """By key. The file system cannot remove the markers that Hadoop's plugin leaves for folders."""
        client, bucket, key = self._object(path)
        listing = client.listObjects(bucket, f"{key}/")
        while True:
            self._remove_all(client, bucket, [str(each.getKey()) for each in listing.getObjectSummaries()])
            if not listing.isTruncated():
                break
            listing = client.listNextBatchOfObjects(listing)
        client.deleteObject(bucket, key)

    def holds_anything(self, folder: Java) -> bool:
        """Some servers go on showing a folder for a while after its last object has gone."""
        client, bucket, key = self._object(folder)
        return bool(client.listObjects(bucket, f"{key}/").getObjectSummaries())

    def mark_folder(self, folder: Java) -> None:
        """Presto takes a folder for a file if the server describes it as one, as SeaweedFS does.

        Flink then reads it as a snapshot's `_metadata`, or looks for the snapshot's files one folder too high.
        """
        if not self.file_system(folder).getFileStatus(folder).isDir():
            client, bucket, key = self._object(folder)
            request = self._put_request(bucket, f"{key}/", b"")
            request.getMetadata().setContentType("application/x-directory")
            client.putObject(request)

    def create_if_absent(self, path: Java, content: bytes) -> None:
        """The object appears whole. A server that has no conditional writes may replace one that is there."""
        client, bucket, key = self._object(path)

        def put(is_conditional: bool) -> None:
            request = self._put_request(bucket, key, content)
            if is_conditional:
                request.putCustomRequestHeader("If-None-Match", "*")
            client.putObject(request)

        try:
            put(is_conditional=True)
        except JavaError as error:
            if status_of(error) in _NOT_SUPPORTED:
                put(is_conditional=False)
            elif status_of(error) != _PRECONDITION_FAILED:
                raise

    def failure(self, error: Java, action: str, location: str) -> SlothError:
        failed = f"Cannot {action} {location} at {self._endpoint}"
        answer = _answer_in(error)
        if answer is None:
            advice = "Check the cluster's s3 settings, and that S3 is up."
            return TryAgain(Code.STORAGE_UNREACHABLE, f"{failed}: {root_cause(trace_of(error))} {advice}")
        status, code = int(answer.getStatusCode()), str(answer.getErrorCode())
        said = f"{failed}: S3 answers {code if code.startswith(str(status)) else f'{status} {code}'}."
        if code in _ADVICE or status == 403:
            advice = _ADVICE.get(
                code, "Check the cluster's s3.key, which must list, read, write and delete there."
            )
            return Refused(Code.STORAGE_UNREACHABLE, f"{said} {advice}")
        return TryAgain(
            Code.STORAGE_UNREACHABLE, f"{said} Check the cluster's s3 settings, and that S3 is well."
        )

    def _put_request(self, bucket: str, key: str, content: bytes) -> Java:
        about = self._class("ObjectMetadata")()
        about.setContentLength(len(content))
        return self._class("PutObjectRequest")(
            bucket, key, java("java.io.ByteArrayInputStream")(content), about
        )

    def _remove_all(self, client: Java, bucket: str, keys: list[str]) -> None:
        if not keys:
            return
        try:
            client.deleteObjects(self._class("DeleteObjectsRequest")(bucket).withKeys(*keys).withQuiet(True))
        except JavaError as error:
            # The status is 200 if only some were refused, and SeaweedFS refuses every batch to a key that is
            # limited to a prefix. One by one, they either go or say why not.
            if status_of(error) not in (200, 403, *_NOT_SUPPORTED):
                raise
            for key in keys:
                client.deleteObject(bucket, key)

    def _object(self, path: Java) -> tuple[Java, str, str]:
        """Amazon's client inside the file system, with the bucket and the key."""
        presto = self.file_system(path).getHadoopFileSystem()
        field = presto.getClass().getDeclaredField("s3")
        field.setAccessible(True)
        return field.get(presto), str(path.toUri().getAuthority()), str(path.getPath()).strip("/")

    def _class(self, name: str) -> Java:
        return jpype.JClass(self._factory.getClassLoader().loadClass(f"{_MODEL}.{name}"))

    def _load_factory(self) -> Java:
        urls = jpype.JArray(java("java.net.URL"))([java("java.io.File")(self._plugin).toURI().toURL()])
        plugin = flink("core.plugin.PluginDescriptor")("sloth-s3", urls, jpype.JArray(jpype.JString)(0))
        shared = flink("configuration.CoreOptions").getPluginParentFirstLoaderPatterns(self._options)
        plugins = flink("core.plugin.DefaultPluginManager")(java("java.util.List").of(plugin), shared)
        factories = plugins.load(flink("core.fs.FileSystemFactory").class_)
        factory = next(each for each in factories if each.getScheme() == "s3")
        factory.configure(self._options)
        return factory


def status_of(error: Java) -> int | None:
    """The HTTP status, if the error is an answer from S3."""
    answer = _answer_in(error)
    return None if answer is None else int(answer.getStatusCode())


def _answer_in(error: Java) -> Java:
    return next((cause for cause in causes_of(error) if hasattr(cause, "getStatusCode")), None)
