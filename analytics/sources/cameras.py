"""Planning live cameras: their addresses, their settings, and which of a run's sources they are."""

import logging
import re
from collections.abc import Iterable, Mapping

from analytics.errors import SettingsError
from analytics.settings import Settings
from analytics.sources.address import Address, remove_login
from analytics.store.info import SourceInfo

log = logging.getLogger(__name__)

PASSWORD_ENV = "FFORMATION_CAMERA_PASSWORD"
SCHEMES = "rtsp", "rtsps", "http", "https"
LONGEST_LOGIN = 127  # FFmpeg cuts an RTSP login to this many characters, without a word


def plan_camera(text: str, settings: Settings) -> tuple[Address, Settings]:
    """The address with its password, and the settings with a live camera's lags."""
    address = Address.parse(text, SCHEMES).with_password(settings.live.password_env, PASSWORD_ENV)
    if address.scheme.startswith("rtsp") and len(address.login) > LONGEST_LOGIN:
        raise SettingsError(
            f"the user and password for {address} are too long: FFmpeg takes {LONGEST_LOGIN - 1} "
            "characters in all, and counts %, /, ?, #, a space and each byte of an accented letter "
            "as three. Give the camera a shorter password."
        )
    return address, shorten_lags(settings)


def match_cameras(addresses: Mapping[int, Address], known: Iterable[SourceInfo]) -> dict[int, str]:
    """For those of the addresses that the run already holds, the names of their sources."""
    unclaimed, names = [info for info in known if info.is_live], {}
    for is_same in _has_digest, _has_old_origin, _never_worked:
        for index, address in addresses.items():
            matches = (info for info in unclaimed if is_same(address, info))
            if index not in names and (match := next(matches, None)):
                unclaimed.remove(match)
                names[index] = match.name
                if match.address_digest is None and match.name != address.to_name():
                    log.warning(
                        "The source of %s keeps the name that an earlier version gave it. If that "
                        "holds a password or a token, see the changelog.",
                        address,
                    )
    return names


def is_camera_of(address: Address, info: SourceInfo) -> bool:
    """Whether the source was last read from this address, with whatever password."""
    return _has_digest(address, info) or _has_old_origin(address, info)


def _has_digest(address: Address, info: SourceInfo) -> bool:
    is_same_server = (info.origin or "").lower().startswith(address.server.lower())
    return is_same_server and bool(info.address_digest and address.has_digest(info.address_digest))


def _has_old_origin(address: Address, info: SourceInfo) -> bool:
    """Version 0.1.0 stored the whole address, with *** for what it took to be secret."""
    if info.address_digest or not info.origin:
        return False
    old, new = info.origin, address.server + address.path
    return any(
        re.fullmatch("[^&]*".join(map(re.escape, before.split("***"))), now)
        for before, now in [(old, new), (remove_login(old), remove_login(new))]
    )


def _never_worked(address: Address, info: SourceInfo) -> bool:
    """An address whose hidden part was mistyped leaves its name to the corrected one."""
    return info.started is None and info.origin == str(address)


def shorten_lags(settings: Settings) -> Settings:
    lag_s = settings.live.lag_s
    # With under a second, grouping cannot see that a group will last, and starts it late.
    grouping_s = max(lag_s / 2, min(lag_s, 1.0))
    return settings.replace(
        tracking={"lag_s": min(settings.tracking.lag_s, lag_s - grouping_s)},
        orientation={"lag_s": 0, "hindsight_s": 0},
        grouping={"lag_s": min(settings.grouping.lag_s, grouping_s)},
    )
