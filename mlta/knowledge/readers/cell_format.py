"""Applying a spreadsheet's number format, with English separators and month names."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from openpyxl.styles.numbers import BUILTIN_FORMATS

Value = bool | int | float | datetime.date | datetime.time | datetime.timedelta

# Excel shows these two in the reader's regional order, which the file does not record.
_REGIONAL = {BUILTIN_FORMATS[14]: "yyyy-mm-dd", BUILTIN_FORMATS[22]: "yyyy-mm-dd hh:mm"}
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[+-]0+|y+|m+|d+|h+|s+(?:\.0+)?|.', re.IGNORECASE)
_CONDITION = re.compile(r"\[([<>=]+)(-?\d+(?:\.\d+)?)\]")
_PLACES = {"0": "0", "#": "", "?": ""}  # What each digit's place shows when there is no digit for it.
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_EPOCH = datetime.datetime(1899, 12, 30)
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: Value, pattern: str) -> str:
    """The text that a cell with this value and format shows."""
    if isinstance(value, bool):
        return str(value).upper()
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(_REGIONAL.get(pattern, pattern)):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, int | float):
        text = _signed(value, sections)
    else:
        text = str(value) if pattern == "General" else _moment(value, sections[0])
    return " ".join(text.split())


def _literal(token: str) -> str:
    if token[0] == "[":  # A currency, [$€-407]; or else a colour or a condition.
        return token[2:-1].partition("-")[0] if token[1] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": ""}.get(token[0], token)


def _signed(value: float, sections: list[list[str]]) -> str:
    """Sections are for positive, negative and zero values, unless they state conditions."""
    if any(map(_CONDITION.fullmatch, sections[0])):
        tokens = next((section for section in sections if _applies(section, value)), ["General"])
    elif value < 0 and len(sections) > 1:
        return _number(-value, sections[1])
    else:
        tokens = sections[2 if value == 0 and len(sections) > 2 else 0]
    return "-" * (value < 0) + _number(abs(value), tokens)


def _applies(section: list[str], value: float) -> bool:
    conditions = ((found[1], float(found[2])) for found in map(_CONDITION.fullmatch, section) if found)
    return all(("<" if value < bound else ">" if value > bound else "=") in test for test, bound in conditions)


def _number(value: float, tokens: list[str]) -> str:
    general = str(value) if isinstance(value, int) else f"{value:.15g}"
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    if not places:
        return "".join(general if token.lower() in ("general", "@") else _literal(token) for token in tokens)
    if fraction := re.search(r"[?#]/([?#]+|\d+)", "".join(tokens)):
        return _fraction(value, fraction[1])
    number = Decimal(general).scaleb(2 * tokens.count("%"))
    for token in tokens[places[-1] + 1 :]:  # Each comma after the last digit divides by a thousand.
        if token != ",":
            break
        number = number.scaleb(-3)
    grouped = "," in tokens[places[0] : places[-1]]
    tokens = [token for i, token in enumerate(tokens) if token != "," or i < places[0]]
    if scientific := next((token for token in tokens if token[:2].lower() in ("e+", "e-")), None):
        power = number.adjusted() if number else 0
        number = number.scaleb(-power)
        tokens = [f'"E{power:+0{len(token) - 1}d}"' if token == scientific else token for token in tokens]
    return _digits(number, tokens, grouped)


def _digits(number: Decimal, tokens: list[str], grouped: bool) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point:]
    rounded = number.quantize(Decimal(1).scaleb(-sum(token in _PLACES for token in after)), context=_EXACT)
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(before.count("0"))
    # Digits fill their places from the point outwards, and the first place takes all that are left.
    digits, text = list(re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole) if grouped else whole), ""
    first = next((index for index, token in enumerate(before) if token in _PLACES), len(before))
    for token in reversed(before[first:]):
        text = ((digits.pop() if digits else "") if token in _PLACES else _literal(token)) + text
    text = "".join([*map(_literal, before[:first]), *digits, text])
    rest = iter(decimals.rstrip("0"))
    return text + "".join(next(rest, _PLACES[token]) if token in _PLACES else _literal(token) for token in after)


def _fraction(value: float, denominator: str) -> str:
    whole, part = divmod(Fraction(value), 1)
    if denominator.isdigit():
        above, below = round(part * int(denominator)), int(denominator)
    else:
        above, below = part.limit_denominator(10 ** len(denominator) - 1).as_integer_ratio()
    return str(round(value)) if above in (0, below) else f"{whole or ''} {above}/{below}"


def _moment(value: datetime.date | datetime.time | datetime.timedelta, tokens: list[str]) -> str:
    if isinstance(value, datetime.timedelta):
        if value.days < 0:
            return "-" + _moment(-value, tokens)
        moment = _EPOCH + value
    elif isinstance(value, datetime.time):
        moment = datetime.datetime.combine(_EPOCH, value)
    else:
        moment = value if isinstance(value, datetime.datetime) else datetime.datetime.combine(value, datetime.time())
    codes = [token.lower() for token in tokens]
    units = [(i, code.strip("[")[0]) for i, code in enumerate(codes) if re.match(r"[ymdhs]|\[(h+|m+|s+)\]", code)]
    parts = list(map(_literal, tokens))
    for n, (index, unit) in enumerate(units):
        # "m" is minutes after hours or before seconds, and the month otherwise.
        minutes = unit == "m" and ((n > 0 and units[n - 1][1] == "h") or [u for _, u in units[n + 1 : n + 2]] == ["s"])
        parts[index] = _time_part(moment, codes[index], minutes, twelve_hours="am/pm" in codes)
    return "".join(("AM", "PM")[moment.hour >= 12] if c == "am/pm" else p for c, p in zip(codes, parts, strict=True))


def _time_part(moment: datetime.datetime, code: str, minutes: bool, twelve_hours: bool) -> str:
    unit, size = code[0], len(code)
    if unit == "[":  # Elapsed time.
        return str(int((moment - _EPOCH).total_seconds() // {"h": 3600, "m": 60, "s": 1}[code[1]])).zfill(size - 2)
    if unit == "y":
        return str(moment.year)[-4 if size > 2 else -2 :]
    if unit == "s":
        whole, _, decimals = code.partition(".")
        return f"{moment.second:0{len(whole)}d}" + f".{moment.microsecond:06d}"[: len(decimals) + 1] * bool(decimals)
    if unit in "md" and size > 2:
        name = _MONTHS.split()[moment.month - 1] if unit == "m" else _DAYS.split()[moment.weekday()]
        return name[: {3: 3, 5: 1}.get(size)]
    hour = (moment.hour % 12 or 12) if twelve_hours else moment.hour
    return str({"h": hour, "d": moment.day, "m": moment.minute if minutes else moment.month}[unit]).zfill(size)
