"""Tables in Markdown, as the docs show them."""

import pandas as pd

Row = dict[str, str | float]  # by heading


def format_table(rows: list[Row], decimals: int = 3) -> str:
    def format_cell(value: str | float) -> str:
        return (
            value if isinstance(value, str) else "" if pd.isna(value) else f"{value:.{decimals}f}"
        )

    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [list(map(format_cell, row.values())) for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def print_table(title: str, table: pd.DataFrame, decimals: int = 1) -> None:
    rows = [{"": str(name), **row} for name, row in table.iterrows()]
    print(f"\n{title}\n\n{format_table(rows, decimals)}", flush=True)
