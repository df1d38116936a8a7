"""Fills in the HTML templates. Everything is escaped unless a template says otherwise."""

from typing import Any

import jinja2

from analytics.outputs.wording import format_duration, format_members, format_number, format_offset


def render_page(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analytics.outputs.report", "assets"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "duration": format_duration,
        "members": format_members,
        "number": format_number,
        "offset": format_offset,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(values)
