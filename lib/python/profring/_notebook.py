# SPDX-License-Identifier: MIT
"""How a capture shows in a notebook."""

from html import escape

# The page is kept in the notebook's file, and grows with the records.
PAGE_RECORDS = 500_000


def show(verdict: str, headline: str, warnings: list[str], page: str | None) -> str:
    """The page runs in a sandbox, away from the notebook and its kernel."""
    lines = [f"<b>{escape(verdict)}</b>: {escape(headline)}",
             *(escape(text) for text in warnings[:10])]
    if len(warnings) > 10:
        lines.append(f"There are {len(warnings) - 10} more warnings.")
    if page is None:
        lines.append(f"The page is left out past {PAGE_RECORDS:,} records. Open "
                     "some runs or a stretch of time, or save <code>html()</code>.")
    return f"<p>{'<br>'.join(lines)}</p>" + ("" if page is None else (
        '<iframe title="profring report" sandbox="allow-scripts" style="width: 100%; '
        f'height: 640px; border: 0" srcdoc="{escape(page)}"></iframe>'))
