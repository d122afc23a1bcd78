"""Reading the addresses of a cluster's services from a Hadoop configuration folder."""

import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from sloth.base.errors import Code, Refused

_PREFIX = "yarn.resourcemanager"
_REFERENCE = re.compile(r"\$\{([^}]+)\}")
_MAX_NESTING = 5
_HOST_AND_PORT = re.compile(r"(?!0\.0\.0\.0:)([\w.-]+|\[[0-9a-fA-F:]+\]):[1-9][0-9]{0,4}")


def resource_managers(conf_dir: Path) -> list[str]:
    path = conf_dir / "yarn-site.xml"
    site = _read(path)

    def setting(key: str) -> str:
        return _expanded(site, key)

    def refusal(problem: str) -> Refused:
        return Refused(Code.INVALID_CONFIG, f"{path} {problem}. Give resource_managers.")

    https = setting("yarn.http.policy") == "HTTPS_ONLY"
    scheme, key, port = ("https", "webapp.https.address", 8090) if https else ("http", "webapp.address", 8088)
    several = setting(f"{_PREFIX}.ha.enabled").lower() == "true"
    ids = setting(f"{_PREFIX}.ha.rm-ids").replace(",", " ").split() if several else []
    addresses = []
    for rm_id in ids or [""]:
        suffix = rm_id and f".{rm_id}"
        host = setting(f"{_PREFIX}.hostname{suffix}")
        address = setting(f"{_PREFIX}.{key}{suffix}") or (host and f"{host}:{port}")
        if not address:
            # Leaving one out would show only on the day that it becomes the active one.
            raise refusal(
                f"has no address for the ResourceManager {rm_id}" if rm_id else "names no ResourceManager"
            )
        if not _HOST_AND_PORT.fullmatch(address):
            raise refusal(f"puts a ResourceManager at {address[:200]}, which is no address to connect to")
        addresses.append(f"{scheme}://{address}")
    return addresses


def namenodes(conf_dir: Path) -> list[str]:
    """Those of the default file system."""
    site = _read(conf_dir / "core-site.xml") | _read(conf_dir / "hdfs-site.xml")
    default = re.match(r"hdfs://([^/:]+)", _expanded(site, "fs.defaultFS"))
    service = default[1] if default else ""
    https = _expanded(site, "dfs.http.policy") == "HTTPS_ONLY"
    scheme, port = ("https", 9871) if https else ("http", 9870)
    key = f"dfs.namenode.{scheme}-address"
    if ids := _expanded(site, f"dfs.ha.namenodes.{service}").replace(",", " ").split():
        addresses = [_expanded(site, f"{key}.{service}.{each}") for each in ids]
    else:
        address = _expanded(site, f"{key}.{service}") or _expanded(site, key) or f"0.0.0.0:{port}"
        addresses = [re.sub(r"^0\.0\.0\.0(?=:)", service, address)]
    if not default or not all(map(_HOST_AND_PORT.fullmatch, addresses)):
        detail = f"The files in {conf_dir} do not say where the NameNodes' web pages are. Give namenodes."
        raise Refused(Code.INVALID_CONFIG, detail)
    return [f"{scheme}://{address}" for address in addresses]


def service_addresses(conf_dir: Path, with_hdfs: bool = True) -> list[str]:
    """Every host:port that is given as an address in the files that can be read."""
    site: dict[str, str] = {}
    for name in ("core-site.xml", "hdfs-site.xml", "yarn-site.xml"):
        with suppress(Refused):
            site |= _read(conf_dir / name)
    wanted = (
        "address|defaultFS|quorum|edits.dir"
        if with_hdfs
        else r"^yarn\..*address|zk\.address|quorum|edits.dir"
    )
    values = (_expanded(site, key) for key in site if re.search(wanted, key))
    return [found for value in values for found in re.findall(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]+", value)]


def _expanded(site: dict[str, str], key: str) -> str:
    value = site.get(key, "")
    for _ in range(_MAX_NESTING):
        value = _REFERENCE.sub(lambda match: site.get(match[1], match[0]), value)
    return value


def _read(path: Path) -> dict[str, str]:
    try:
        properties = ElementTree.parse(path).getroot().iter("property")
    except (OSError, ElementTree.ParseError) as error:
        detail = f"Cannot read {path} ({error}). Give the folder with the cluster's files as hadoop.conf_dir."
        raise Refused(Code.INVALID_CONFIG, detail) from None
    return {p.findtext("name", "").strip(): p.findtext("value", "").strip() for p in properties}
