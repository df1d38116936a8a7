"""Addresses of cameras and brokers. Only what is known to be harmless is ever shown of one."""

import hashlib
import os
import re
import secrets
import string
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Self
from urllib.parse import quote, unquote

from analytics.errors import SettingsError

HIDDEN = "..."

# The login is the shortest that leaves a host behind it, so that a password needs no escaping.
_ADDRESS = re.compile(
    r"(?P<scheme>[a-z]+)://(?:(?P<user>[^:/?]*?)(?::(?P<password>.*?))?@)??"
    r"(?P<host>\[[0-9a-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?(?P<path>[/?].*)?",
    re.IGNORECASE | re.DOTALL,
)
# Anywhere else, an @ may as well end a password that holds a slash.
_AT_IN_A_PARAMETER = re.compile(r"/[^@]*[?&][^@]*=[^@]*@")

# The words of makers' stream paths. With numbers too short to be a PIN, they are all that is shown.
_WORDS = (
    "action av axis cam camera cgi bin ch channel channels codec ex extra fps h high isapi jpeg "
    "live low main media mjpeg mjpg mp mpeg onvif preview primary profile realmonitor s sdp "
    "secondary smp stream streaming sub subtype track unicast video amp"
)
_WORD = "|".join(_WORDS.split())
_PIECES = re.compile(r"[a-z]+|\d+|[^._-]", re.IGNORECASE)
_HARMLESS_PIECE = re.compile(rf"(?:{_WORD}){{1,3}}|\d{{1,3}}", re.IGNORECASE)
_MOST_PIECES = 5  # h264Preview_01_main; a token could be made of more

# For telling cameras apart only. A name that this misses costs a new source, and shows nothing.
_LOGIN_IN_PATH = re.compile(
    r"(pas|pass[a-z]*|pwd?|psw|secret|auth(?:basic)?|use|usr|user[a-z]*)=.*?(?=[&;/?]|_[a-z]+=|$)",
    re.IGNORECASE | re.DOTALL,
)
# One wrong guess in 65,536 fits as well, so a digest cannot confirm a guessed secret.
_DIGEST_BYTES = 2
# What would end the login, or be decoded. FFmpeg's room for it is short, so the rest stays as is.
_SAFE_IN_LOGIN = "".join(set(string.punctuation) - set("%/?#"))


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None
    path: str = field(repr=False)
    user: str = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def parse(cls, text: str, schemes: tuple[str, ...]) -> Self:
        """Its errors never repeat the text."""
        found = _ADDRESS.fullmatch(text.strip())
        if not found or found["scheme"].lower() not in schemes or int(found["port"] or 0) > 65535:
            raise SettingsError(
                f"an address must look like {schemes[0]}://[USER[:PASSWORD]@]HOST[:PORT]/PATH "
                f"(or {', '.join(f'{scheme}://' for scheme in schemes[1:])})."
            )
        path = found["path"] or ""
        has_colon = found["password"] is not None or found["port"]
        if "@" in path and has_colon and not _AT_IN_A_PARAMETER.match(path):
            raise SettingsError(
                "an address can be read in two ways, with two hosts: write each @ as %40, except "
                "the one before the host."
            )
        return cls(
            found["scheme"].lower(),
            found["host"],
            int(found["port"]) if found["port"] else None,
            path,
            unquote(found["user"] or ""),
            unquote(found["password"] or ""),
        )

    def with_password(self, variable: str | None, usual_variable: str) -> Self:
        """Takes the password from the environment, unless the address has its own."""
        if variable is not None and variable not in os.environ:
            # Not named, in case the password itself was given by mistake.
            raise SettingsError(f"the environment variable for the password of {self} is not set.")
        if variable is not None and not self.user:
            raise SettingsError(
                f"a password needs a user: write {self.scheme}://USER@{self.host}..."
            )
        if self.password or not self.user:
            return self
        return replace(self, password=os.environ.get(variable or usual_variable, ""))

    @property
    def server(self) -> str:
        return f"{self.scheme}://{self.host}" + (f":{self.port}" if self.port else "")

    @property
    def login(self) -> str:
        """As it stands in an address."""
        user, password = (quote(part, _SAFE_IN_LOGIN) for part in (self.user, self.password))
        return f"{user.replace(':', '%3A')}:{password}" if self.user else ""

    def reveal(self) -> str:
        """With all its secrets: only for the library that connects."""
        return self.server.replace("://", f"://{self.login}@" if self.user else "://") + self.path

    @property
    def identity(self) -> str:
        """The same for one stream, whatever the login. It may hold a token: never show it."""
        return self.server.lower() + remove_login(self.path)

    def compute_digest(self, salt: str | None = None) -> str:
        """Of its identity, as `SALT:DIGEST`, which can be stored."""
        salt = salt or secrets.token_hex(16)
        digest = hashlib.scrypt(
            self.identity.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=_DIGEST_BYTES
        )
        return f"{salt}:{digest.hex()}"

    def has_digest(self, digest: str) -> bool:
        return self.compute_digest(digest.partition(":")[0]) == digest

    def to_name(self) -> str:
        shown = str(self).removeprefix(f"{self.scheme}://").replace(HIDDEN, "")
        return re.sub(r"[^\w.]+", "-", shown).strip("-")

    def __str__(self) -> str:
        path, _, query = self.path.partition("?")
        # What follows an unknown folder could be a password that happens to be a known word.
        folders = list(takewhile(_is_harmless, path.split("/")))
        parameters = [p for p in query.split("&") if "=" in p and _is_harmless(*p.split("=", 1))]
        shown = "/".join(folders + [HIDDEN] * (folders != path.split("/")))
        if query:
            shown += "?" + "&".join(parameters + [HIDDEN] * (parameters != query.split("&")))
        return self.server + shown


def remove_login(path: str) -> str:
    """Some cameras take their user and password in the path."""
    return _LOGIN_IN_PATH.sub(r"\1=", path)


def _is_harmless(*texts: str) -> bool:
    return all(
        len(pieces) <= _MOST_PIECES and all(map(_HARMLESS_PIECE.fullmatch, pieces))
        for pieces in map(_PIECES.findall, texts)
    )
