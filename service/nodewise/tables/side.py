"""The columns that are no nodes but can matter: subjects, days, times, groups, covariates, weights and the design."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.errors import option_error
from nodewise.findings import counted, listed, quoted
from nodewise.limits import LEAST_ROWS
from nodewise.schemas.variables import ROLE_OPTIONS, VariableOptions
from nodewise.tables.columns import Columns
from nodewise.tables.grid import Labels
from nodewise.tables.levels import Coded
from nodewise.tables.roles import is_id
from nodewise.tables.times import Stamps, classes_of, orders_rows, unwound
from nodewise.tables.types import FEW_LEVELS, Typed, as_asked, in_words
from nodewise.variables import Column, Role, Type, Variable

MOST_CLASSES = 1_000

_NUMBER = r"(?:[\s_.-]?(?:id|no|nr|num|number|code|var|index|name|#)\.?)?"
_NAMED = re.compile(
    rf"(?i)(?P<design>(?:(?:.*[\s_.-])?(?:batch|plate|flowcell)|(?:study|seq|sequencing)[\s_.-]?(?:site|run|cent(?:er|re))"
    rf"|run|site|lane|chip|slide|lab|scanner|cent(?:er|re)){_NUMBER})"
    rf"|(?P<person>(?:id|pid|uid|ppn?|sub|subj|subject|participant|respondent|person|patient|individual|user|donor|animal"
    rf"|mouse|record){_NUMBER}|usubjid)"
    rf"|(?P<cluster>.*[\s_.-]id|(?-i:.*[a-z]I[dD])|(?:fam|family|pair|household)id)"
    rf"|(?P<day>(?:(?:study|diary)[\s_.-]?)?day{_NUMBER}|(?!.*birth)(?:.*[\s_.-])?date)"
    rf"|(?P<time>(?:beep|wave|time|time[\s_.-]?point|occasion|visit|session|prompt|week|month|year|hour){_NUMBER}"
    rf"|(?:.*[\s_.-])?(?:timestamp|date[\s_.-]?time))"
)
_MORE_THAN_A_RATING = 12


def named_roles(columns: Columns, options: VariableOptions) -> dict[int, Role]:
    roles: dict[int, Role] = {}
    for option, role in ROLE_OPTIONS.items():
        for at in columns.positions(options, option):
            if roles.setdefault(at, role) != role:
                name = quoted(columns.name(at))
                raise option_error(option, f"{name} cannot be both the {roles[at]} and the {role}.")
    return roles


def side_columns(
    columns: Columns,
    named: Mapping[int, Role],
    asked: Mapping[int, Type],
    taken: Collection[int],
    options: VariableOptions,
) -> tuple[dict[int, Column], list[int]]:
    """By position, the columns with the `named` roles and, under `prepare=auto`, those guessed but not `taken`.

    With them come the columns that only count the days or times once more.
    """
    found = {at: named_column(columns, at, role, asked.get(at), options) for at, role in named.items()}
    declared = columns.grid.weight_column if options.prepares and options.weights is None else None
    if declared is not None and declared not in taken and declared not in named:
        found[declared] = named_column(columns, declared, "weight", None, options)
    hints: dict[str, list[int]] = {}
    for at, name in enumerate(
        columns.names.unique if options.prepares and (columns.grid.header or columns.further) else ()
    ):
        if (hint := _hint(name)) and at not in taken and at not in found:
            hints.setdefault(hint, []).append(at)
    if not hints and not found:
        return found, []
    for at in hints.get("design", ()):
        cells = columns.cells(at)
        coded = Coded.of(cells, MOST_CLASSES)
        if coded and coded.sorts_rows and _whole(cells.values):
            found[at] = Typed.of("categorical", coded).column(columns.name(at), "design")
    if "subject" not in named.values():
        found |= _subject(columns, hints.get("person", []), hints.get("cluster", []))
    days, times = hints.get("day", []), hints.get("time", [])
    found |= _day_and_time(columns, found, days, times)
    return found, _counting_again(columns, found, [at for at in days + times if at not in found])


@lru_cache(maxsize=1024)
def _hint(name: str) -> str | None:
    found = _NAMED.fullmatch(name) if len(name) <= 60 else None
    return None if found is None else found.lastgroup


def named_column(columns: Columns, at: int, role: Role, asked: Type | None, options: VariableOptions) -> Column:
    name, cells = columns.name(at), columns.cells(at)
    option = next(option for option, its_role in ROLE_OPTIONS.items() if its_role == role)
    if not cells.has_words and np.isnan(cells.values).all():
        raise option_error(option, f"{option} names {quoted(name)}, which is empty.")
    if role in ("day", "time"):
        stamps = Stamps.of(cells, words=True)
        if stamps is None:
            raise option_error(option, f"{option} names {quoted(name)}, which holds neither numbers, dates nor times.")
        return Column(Variable(name, role=role), stamps.days if role == "day" else stamps.values)
    if role == "covariate":
        return _covariate(columns, at, asked, options)
    if role == "weight":
        return weight_column(name, cells)
    coded = Coded.of(cells, len(cells) if role == "subject" else FEW_LEVELS)
    if coded is not None and role == "subject":
        return Column(Variable(name, "categorical", role=role), coded.values)
    if coded is None or len(coded.levels) < 2:
        has = "more" if coded is None else f"only {listed(coded.levels)}. Empty cells, NA, None and - count as missing"
        raise option_error(
            option, f"The group column {quoted(name)} needs from 2 to {FEW_LEVELS} values. It has {has}."
        )
    return Typed.of("categorical", coded).column(name, role)


def weight_column(name: str, cells: Labels) -> Column:
    start = f"The sampling weights in {quoted(name)}"
    for row in np.flatnonzero(~(np.isfinite(cells.values) & (cells.values >= 0))).tolist():
        if cells[row]:
            wrong = f"row {row + 1} has {quoted(cells[row])}"
            raise option_error("weights", f"{start} must be numbers that are not negative, and {wrong}.")
    if (count := int(np.count_nonzero(cells.values > 0))) < LEAST_ROWS:
        raise option_error(
            "weights", f"{start} are above zero in {counted(count, 'row')}, and a fit needs {LEAST_ROWS}."
        )
    return Column(Variable(name, role="weight"), cells.values)


def _covariate(columns: Columns, at: int, asked: Type | None, options: VariableOptions) -> Column:
    """Numbers are amounts, unless they take two values or number the batches."""
    name, cells = columns.name(at), columns.cells(at)
    typed = as_asked(name, cells, asked, options) if asked else in_words(cells, options, MOST_CLASSES)
    if not asked and not typed and _whole(cells.values) and not cells.has_words:
        coded = Coded.of(cells, MOST_CLASSES if _hint(name) in ("design", "person", "cluster") else 2)
        typed = Typed.of("categorical", coded) if coded else None
    if typed and typed.coded and (asked or len(typed.coded.levels) <= max(typed.coded.known / 2, 2)):
        return typed.column(name, "covariate")
    if (typed and typed.coded) or (cells.has_words and not np.isfinite(cells.values).any()):
        raise option_error("covariates", f"covariates names {quoted(name)}, which has too many levels to adjust for.")
    columns.check_numbers([at])
    return Column(Variable(name, role="covariate"), cells.values)


def _subject(columns: Columns, persons: list[int], clusters: list[int]) -> dict[int, Column]:
    """A person's id that repeats, or else another id with many values, such as a family's."""
    for at in persons + clusters:
        name, cells = columns.name(at), columns.cells(at)
        coded = Coded.of(cells, len(cells) - 1) if _whole(cells.values) else None
        if coded is None or not 2 <= len(coded.levels) < coded.known:
            continue
        count, positions = len(coded.levels), coded.positions[coded.positions >= 0]
        in_runs = np.count_nonzero(np.diff(positions)) < count and count > 2
        numbered = all(map(re.compile(r"\d").search, coded.levels)) if cells.has_words else _is_persons(name, cells)
        if count > FEW_LEVELS or (at in persons and (count >= _MORE_THAN_A_RATING or in_runs or numbered)):
            return {at: Column(Variable(name, "categorical", role="subject"), coded.values)}
    return {}


def _is_persons(name: str, cells: Labels) -> bool:
    """A few numbers in no order may be ratings under `ID` or `patient`, but not under `subject`."""
    return name.lower().startswith(("subj", "participant", "respondent", "ppn")) or is_id(name, cells.values)


def _day_and_time(
    columns: Columns, found: Mapping[int, Column], days: list[int], times: list[int]
) -> dict[int, Column]:
    """The named day and time, or else the first of those with such a name that orders each subject's rows."""
    given = {column.variable.role: at for at, column in found.items()}
    if not (days or times or "time" in given or "day" in given):
        return {}
    nobody = np.zeros(len(columns.grid.values))
    subjects = found[given["subject"]].values if "subject" in given else nobody
    by_subject = classes_of(subjects, nobody)
    days, times = [given["day"]] if "day" in given else days, [given["time"]] if "time" in given else times + days
    stamps = {at: Stamps.of(columns.cells(at), words=at in found) for at in {*days, *times}}

    times.sort(key=lambda at: (each := stamps[at]) is None or each.dated)

    def time_within(classes: Indices, but: int | None) -> dict[int, Column]:
        for at in times:
            if at != but and (each := stamps[at]):
                values = each.values if each.dated else unwound(each.values, classes)
                if at in found or orders_rows(values, classes, ties=False, dated=each.dated):
                    return {at: Column(Variable(columns.name(at), role="time"), values)}
        return {}

    time_alone = time_within(by_subject, None)
    for at in days:
        if (each := stamps[at]) and (at in found or not each.has_clock):
            values = each.days if each.dated else unwound(each.values, by_subject)
            time = time_within(classes_of(subjects, values), at)
            needed = time and not time_alone and _whole(values)
            if at in found or needed or orders_rows(values, by_subject, ties=True, dated=each.dated):
                day = Column(Variable(columns.name(at), role="day"), values)
                return {at: day} | (time or time_within(by_subject, at))
    return time_alone


def _counting_again(columns: Columns, found: Mapping[int, Column], others: list[int]) -> list[int]:
    """Beside a day or a time, the other columns with such a name that follow the order of the rows too."""
    by_role = {column.variable.role: column.values for column in found.values()}
    if not others or ("day" not in by_role and "time" not in by_role):
        return []
    nobody = np.zeros(len(columns.grid.values))
    subjects = by_role.get("subject", nobody)
    by_subject, by_day = classes_of(subjects, nobody), classes_of(subjects, by_role.get("day", nobody))
    return [
        at
        for at in others
        if (each := Stamps.of(columns.cells(at), words=False))
        and (
            orders_rows(unwound(each.values, by_subject), by_subject, ties=True, dated=each.dated)
            or orders_rows(each.values, by_day, ties=False, dated=each.dated)
        )
    ]


def _whole(values: Floats) -> bool:
    return not (values > np.floor(values)).any()
