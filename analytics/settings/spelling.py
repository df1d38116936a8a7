"""How a source is spelt in settings and on the command line: addresses and name patterns."""

import re
from functools import cache

_FIELDS = {"Y": r"\d{4}", "s": r"\d{10}", "z": r"(?:Z|[+-]\d\d:?\d\d)"}
_FIELDS |= dict.fromkeys("ymdHMS", r"\d\d")


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Finds what strptime's `pattern` spells within a path. `*` stands for any text."""
    fields = re.findall("%(.?)", pattern)
    if not fields or set(fields) - set(_FIELDS) or len(fields) > len(set(fields)):
        raise ValueError("use %Y or %y, %m, %d, %H, %M, %S and %z, or else %s, each at most once")
    if "s" not in fields and not ({"m", "d"} <= set(fields) and {"Y", "y"} & set(fields)):
        raise ValueError("it must hold the year, the month and the day")
    parts = [
        f"(?P<{part[1]}>{_FIELDS[part[1]]})" if part[:1] == "%" else re.escape(part)
        for part in re.split("(%.)", pattern.strip("*"))
    ]
    return re.compile(r"(?<!\d)" + "".join(parts).replace(r"\*", "[^/]*?"))


def is_address(text: str) -> bool:
    """Also true of mistyped addresses, which must not be echoed as the names of missing files."""
    scheme, login, parameter = r"\w{2,}:[/\\]", ".*:.*@", r".*[?&]\w+="
    host = r"(?:\d+(?:\.\d+){3}|[\w.-]{2,}:\d+)/"
    return bool(re.match(rf"\s*(?:{scheme}|{login}|{parameter}|{host})", text, re.DOTALL))
