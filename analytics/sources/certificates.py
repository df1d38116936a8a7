"""Trusting a camera's or a broker's certificate, and saying why one is not trusted."""

import socket
import ssl
from pathlib import Path

from analytics.errors import SettingsError

_WRONG_NAME = {62, 64}  # OpenSSL's codes for a host name and an IP address that do not match
_WRONG_DATE = {9, 10}  # not yet valid, expired


def read_certificates(path: Path) -> str:
    """As PEM. Cameras and Windows also export the binary form, DER."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no certificate file {path}.")
    content = path.read_bytes()
    is_text = b"-----BEGIN" in content
    text = content.decode("ascii", "ignore") if is_text else ssl.DER_cert_to_PEM_cert(content)
    try:
        ssl.create_default_context(cadata=text)
    except ssl.SSLError:
        raise SettingsError(f"{path} holds no certificate, as PEM or as DER.") from None
    return text


def make_context(ca_file: Path | None) -> ssl.SSLContext:
    """Trusts what is in the file, or else what the system trusts."""
    context = ssl.create_default_context(cadata=read_certificates(ca_file) if ca_file else None)
    # A server's own certificate will do, and home-made ones lack what the strict rules ask for.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def is_for_another_name(error: ssl.SSLCertVerificationError) -> bool:
    return error.verify_code in _WRONG_NAME


def fetch_certificate_name(server: socket.socket, ca_file: Path | None) -> str:
    """The name in a certificate that is trusted otherwise."""
    context = make_context(ca_file)
    context.check_hostname = False
    with context.wrap_socket(server) as secured:
        certificate: dict = secured.getpeercert() or {}
    subject = dict(part[0] for part in certificate["subject"])
    names = [name for _, name in certificate.get("subjectAltName", ())]
    return names[0] if names else subject.get("commonName", "")


def explain_distrust(
    error: ssl.SSLCertVerificationError, ca_file: Path | None, setting: str
) -> str:
    """`setting` is the name under which users give `ca_file`."""
    problem = f"its certificate is not trusted ({error.verify_message.rstrip('.')})"
    if is_for_another_name(error):
        return f"{problem}: put the name that it was issued for in the address"
    if error.verify_code in _WRONG_DATE:
        return f"{problem}: check this machine's clock, or issue a new one"
    if ca_file:
        return f"{problem}: {setting} holds neither it nor the authority that signed it"
    return f"{problem}: give it, or the authority that signed it, as {setting}"
