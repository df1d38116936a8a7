"""Addresses of cameras and brokers, which keep their passwords to themselves."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import quote, unquote

from analytics.errors import SettingsError

CAMERA_PASSWORD_ENV = "FFORMATION_CAMERA_PASSWORD"

# The login reaches to the last @, so that a password may hold any character.
_ADDRESS = re.compile(
    r"(?P<scheme>[a-z]+)://(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>\[[0-9a-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?(?P<path>[/?].*)?",
    re.IGNORECASE | re.DOTALL,
)
# Some cameras take their password in the path.
_SECRET_IN_PATH = re.compile(r"(?i)((?:pass\w*?|pwd|pw|token|key|secret|auth)=)[^&]*")
_ENDS_AT_UNDERSCORE = re.compile(r"(?i)(_password=).*?(?=_channel=)")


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
                f"(or {schemes[1]}://...)."
            )
        if "@" in text and _SECRET_IN_PATH.search(found["user"] or found["password"] or ""):
            raise SettingsError("in the path of an address, write @ as %40.")
        return cls(
            found["scheme"].lower(),
            found["host"],
            int(found["port"]) if found["port"] else None,
            found["path"] or "",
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

    def reveal(self) -> str:
        """With the password: only for the library that connects."""
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self.user else ""
        return f"{self.scheme}://{login}{self._server}{self.path}"

    def to_name(self) -> str:
        public = str(self).removeprefix(f"{self.scheme}://")
        return re.sub(r"[^\w.]+", "-", public).strip("-")

    def __str__(self) -> str:
        path, count = _ENDS_AT_UNDERSCORE.subn(r"\1***", self.path)
        path = path if count else _SECRET_IN_PATH.sub(r"\1***", path)
        return f"{self.scheme}://{self._server}{path}"

    @property
    def _server(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host
