"""One HTML file that shows a run's results, and works offline (docs/report.md)."""

from analytics.outputs.report.contents import write_report

__all__ = ["write_report"]
