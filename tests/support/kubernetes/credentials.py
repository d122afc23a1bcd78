"""A cluster's certificate authority, its keys, and the administrator's kubeconfig."""

import base64
import ipaddress
from datetime import UTC, datetime, timedelta

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from sloth.base.private_files import write_private
from tests.support.kubernetes.layout import API_PORT, API_SERVICE_IP, NODE_IP, NODE_NAME

_AUTHORITY = "CN=kubernetes-ca"
_SERVER_NAMES = [
    *(x509.IPAddress(ipaddress.ip_address(ip)) for ip in (NODE_IP, API_SERVICE_IP)),
    *(
        x509.DNSName(f"kubernetes{end}")
        for end in ("", ".default", ".default.svc", ".default.svc.cluster.local")
    ),
    x509.DNSName(NODE_NAME),
]


def write_credentials(state):
    """`NAME.crt` and `NAME.key` for `ca`, `server` and `admin`, and `tokens.key`, which signs tokens."""
    keys = {name: _new_key() for name in ("ca", "server", "admin", "tokens")}
    may_sign = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    certificates = {
        "ca": _certificate(_AUTHORITY, keys["ca"], keys["ca"], x509.BasicConstraints(True, None), may_sign),
        "server": _certificate(
            "CN=server", keys["server"], keys["ca"], x509.SubjectAlternativeName(_SERVER_NAMES)
        ),
        "admin": _certificate("CN=admin,O=system:masters", keys["admin"], keys["ca"]),
    }
    for name, key in keys.items():
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        write_private(state.config / f"{name}.key", pem.decode())
    for name, certificate in certificates.items():
        (state.config / f"{name}.crt").write_bytes(certificate.public_bytes(Encoding.PEM))
    write_private(state.kubeconfig, yaml.safe_dump(_kubeconfig(state)))


def _new_key():
    # Flink's Kubernetes client needs a further library to read an elliptic key.
    return rsa.generate_private_key(65537, 2048)


def _certificate(subject, key, authority_key, *extensions):
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(subject))
        .issuer_name(x509.Name.from_rfc4514_string(_AUTHORITY))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), False)
    )
    for extension in extensions:
        builder = builder.add_extension(extension, not isinstance(extension, x509.SubjectAlternativeName))
    return builder.sign(authority_key, hashes.SHA256())


def _kubeconfig(state):
    def data(name):
        return base64.b64encode((state.config / name).read_bytes()).decode()

    cluster = {"server": f"https://{NODE_IP}:{API_PORT}", "certificate-authority-data": data("ca.crt")}
    user = {"client-certificate-data": data("admin.crt"), "client-key-data": data("admin.key")}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
