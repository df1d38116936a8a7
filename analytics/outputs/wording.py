"""Numbers, times and lists of people, as readers like them."""

_MOST_MEMBERS = 12  # about two lines of a table


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h" + (f" {minutes % 60} min" if minutes % 60 else "")
    return " ".join(f"{n} {unit}" for n, unit in ((minutes, "min"), (rest, "s")) if n)


def format_members(members: list[str]) -> str:
    text = ", ".join(members[:_MOST_MEMBERS])
    if all(member.startswith("track ") for member in members):
        text = "tracks " + text.replace("track ", "")
    more = len(members) - _MOST_MEMBERS
    return f"{text} and {more} more" if more > 0 else text


def format_offset(seconds: float) -> str:
    hours, rest = divmod(int(seconds), 3600)
    return (f"{hours}:{rest // 60:02}" if hours else f"{rest // 60}") + f":{rest % 60:02}"


def format_number(value: float) -> str:
    return f"{value:,.0f}" if isinstance(value, int) or value >= 99.95 else f"{value:.1f}"
