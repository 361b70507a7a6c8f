"""A study's table as text, CSV and LaTeX."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from refscene.errors import plural
from refscene.report.tables import Table, as_text, csv_text
from refscene.scene.quantities import QUANTITIES
from refscene.scoring.results import Mean
from refscene.studies.results import Row, RowComparison, StudyTable

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "*": "{*}", "θ": r"$\theta$"}
_LATEX |= {letter: f"\\{letter}" for letter in "&%$#_{}"}


def _mean(mean: Mean | None, digits: int = 2) -> str:
    if mean is None:
        return ""
    return f"{mean.mean:z.{digits}f}" + (
        "" if mean.low is None else f" [{mean.low:z.{digits}f}, {mean.high:z.{digits}f}]"
    )


def _share(share: float | None) -> str:
    """Format a share as a percentage, which is 100% only if the share is whole."""
    return "" if share is None else f"{min(share, 0.99) if share < 1 else share:.0%}"


def _multiple(value: float) -> str:
    """Format a multiple of the prior's width, with an exponent if an agent's wild interval would stretch the column."""
    return f"{value:.2f}" if value < 1e4 else f"{value:.1e}"


def _kinds(rows: Sequence[Row]) -> list[str]:
    return [kind for kind in QUANTITIES if any(kind in row.errors for row in rows)]


def _cells(row: Row, kinds: Sequence[str]) -> dict[str, str]:
    """Return the cells of one row by their headings. `kinds` are the kinds of parameter that get a column."""
    found, tokens = row.calibration, (row.input_tokens or 0) + (row.output_tokens or 0)
    return {
        "model": row.model,
        "scenes": str(row.scenes),
        "skill": _mean(row.skill),
        "tracking": _mean(row.tracking),
        "answered": _share(row.answered),
        **{kind.replace("_", " "): f"{row.errors[kind].mean:.3f}" if kind in row.errors else "" for kind in kinds},
        "with interval": _share(found.given) if found and found.given < 1 else "",
        "coverage": _share(found.coverage.mean if found else None),
        "width": _multiple(found.width.mean) if found else "",
        "interval score": _multiple(found.interval_score.mean) if found else "",
        **{name.replace("_", " "): _mean(row.rebuilt.get(name)) for name in ("not_loaded", "masks", "behaviour")},
        "tokens": f"{tokens:,}" if tokens else "",
        "USD": "" if row.cost_usd is None else f"{row.cost_usd:.{2 if row.cost_usd >= 0.1 else 4}f}",
    }


def _filled(title: str, rows: Sequence[Mapping[str, str]]) -> Table:
    """Make a table of the columns that have something in them."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    return Table(title, headings, [[row[heading] for heading in headings] for row in rows])


def _is_of_interest(comparison: RowComparison, rows: Sequence[Row]) -> bool:
    """Return whether a comparison is printed: one of the user's agents against another, or against the prior."""
    pair = (rows[comparison.first], rows[comparison.second])
    built_in = [row.model for row in pair if row.kind == "baseline"]
    return built_in in ([], ["prior"]) or all(row.kind == "baseline" for row in rows)


def parts(results: StudyTable, *, every_comparison: bool = False) -> Iterator[str | Table]:
    """Yield the paragraphs and the tables of a study's report."""
    rows = results.rows
    comparisons = [each for each in results.comparisons if every_comparison or _is_of_interest(each, rows)]
    for condition in dict.fromkeys(row.condition for row in rows):
        own = [row for row in rows if row.condition == condition]
        yield _filled(condition, [_cells(row, _kinds(own)) for row in own])
        within = [c.sentence for c in comparisons if rows[c.first].condition == rows[c.second].condition == condition]
        unanswered = [
            f"{row.model}: {', '.join(others)}, of {plural(sum(row.outcomes.values()), 'call')}."
            for row in own
            if (others := [f"{n} {name.replace('_', ' ')}" for name, n in row.outcomes.items() if name != "answered"])
        ]
        twins = [_tracking(row.model, row.tracking) for row in own if row.tracking and row.kind != "baseline"]
        yield from ("\n".join(lines) for lines in (within, twins, unanswered) if lines)
    if across := [c.sentence for c in comparisons if rows[c.first].condition != rows[c.second].condition]:
        yield "\n".join(["Between conditions:", *across])
    yield _legend(results)
    if results.warnings:
        yield "\n".join(f"Warning: {warning}" for warning in results.warnings)


def _tracking(model: str, tracking: Mean) -> str:
    if tracking.low is None or tracking.high is None:
        return f"The twins of one scene cannot show whether the answers of {model} move with θ."
    if tracking.low <= 0 <= tracking.high:
        return f"The answers of {model} are not shown to move with θ between twins, so they may follow only the looks."
    return f"The answers of {model} move {'with' if tracking.mean > 0 else 'against'} θ between twins."


def _legend(results: StudyTable) -> str:
    lines = ["Skill is 1 for the truth, 0 for the prior's median and −1 for no answer. Brackets hold 95% intervals."]
    if any(row.tracking for row in results.rows):
        lines.append("Tracking is 1 if answers always move with θ between twins, and 0 if they follow only the looks.")
    if kinds := _kinds(results.rows):
        scales = {"log": "|ln(estimate / truth)|", "absolute": "|estimate − truth|"}
        named = {
            text: [k.replace("_", " ") for k in kinds if QUANTITIES[k].error_scale == s] for s, text in scales.items()
        }
        errors = "; ".join(f"{text} for {', '.join(names)}" for text, names in named.items() if names)
        lines.append(f"Errors are means over the values that were answered: {errors}.")
        lines.append("Coverage, width and interval score are those of the agents' own 90% intervals.")
    for key, reasons in results.left_out.items():
        counts = " and ".join(f"{plural(count, 'scene')} where it is {reason}" for reason, count in reasons.items())
        lines.append(f"{key} is left out of {counts}.")
    return "\n".join(lines)


def text(results: StudyTable) -> str:
    """Render the table for a terminal."""
    return as_text(parts(results))


def csv(results: StudyTable) -> str:
    """Render each row with all its figures, in columns such as `skill.mean` and `errors.mass.low`."""

    def flat(data: Any, name: str) -> Iterator[tuple[str, Any]]:
        if isinstance(data, dict | list):
            for key, value in data.items() if isinstance(data, dict) else enumerate(data):
                yield from flat(value, f"{name}.{key}" if name else str(key))
        elif data is not None:
            yield name, data

    rows = [dict(flat(row.model_dump(mode="json"), "")) for row in results.rows]
    order = [name for name in Row.model_fields if name != "settings"] + ["settings"]
    columns = dict.fromkeys(name for row in rows for name in row)
    return csv_text(rows, sorted(columns, key=lambda name: order.index(name.partition(".")[0])))


def latex(results: StudyTable) -> str:
    """Render a `tabular` for the package booktabs, with a block of rows for each condition."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(letter, letter) for letter in " ".join(text.split()))

    def line(cells: Sequence[str]) -> str:
        figures = (re.sub(r"-(?=\d)", "$-$", escaped(cell)) for cell in cells[1:])
        return " & ".join([escaped(cells[0]), *figures]) + r" \\"

    rows = results.rows
    table = _filled("", [_cells(row, _kinds(rows)) for row in rows])
    lines = [f"% {' '.join(line.split())}" for line in (*_legend(results).splitlines(), *results.warnings)]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.headings) - 1)}}}", r"\toprule", line(table.headings)]
    for index, (row, cells) in enumerate(zip(rows, table.rows, strict=True)):
        if not index or row.condition != rows[index - 1].condition:
            lines += [r"\midrule", rf"\multicolumn{{{len(cells)}}}{{l}}{{\emph{{{escaped(row.condition)}}}}} \\"]
        lines.append(line(cells))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
