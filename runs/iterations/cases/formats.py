"""A workbook's numbers and dates as their formats show them. openpyxl gives only the values."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

_LITERAL = (
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
)
_NUMBER_PART = re.compile(rf"{_LITERAL}|(?P<digits>[#0][#0,]*(?:\.[#0]*)?)|(?P<other>.)")
_DATE_PART = re.compile(rf"{_LITERAL}|(?P<field>(?i:am/pm|y+|m+|d+|h+|s+))|(?P<other>.)")
_FOLLOWS_LOCALE = re.compile(r"mm-dd-yy$|m/d/yy h:mm$|\[\$-(F[48]00|x-sys)")
_ESCAPED_CONTROL = re.compile(r"_x00(0[9AD])_")
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


def shown(value: object, code: str) -> str:
    """`code` is the cell's number format."""
    code = code[:255]  # Excel's own limit.
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), code)
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in code else "")
        case date() | time():
            return _moment(value, code.partition(";")[0])
    return _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), str(value))


def _number(number: Decimal, code: str) -> str:
    """Under a format with fractions, exponents or conditions, it is the plain number."""
    sections = code.split(";")
    has_own_sign = number < 0 and len(sections) > 1
    parts = list(_NUMBER_PART.finditer(sections[has_own_sign]))
    digits = [part["digits"] for part in parts if part["digits"]]
    others = "".join(part["other"] or "" for part in parts)
    if len(digits) != 1 or digits[0].endswith(",") or re.search(r"[?/]|\[[<>=]", others + code):
        return f"{number:f}"
    whole, _, fraction = digits[0].partition(".")
    size = abs(number) * 100 ** others.count("%")
    rounded = _EXACT.quantize(size, Decimal(10) ** -len(fraction))
    units, _, decimals = format(rounded, ",f" if "," in whole else "f").partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    text = units.zfill(whole.count("0")) + (f".{decimals}" if decimals else "")
    sign = "-" if number < 0 and rounded and not has_own_sign else ""
    return sign + "".join(text if part["digits"] else _literal(part) for part in parts).strip()


def _moment(value: date | time, code: str) -> str:
    """Where the format follows the reader's own settings, it is ISO 8601."""
    if _FOLLOWS_LOCALE.match(code):
        return str(value).removesuffix(" 00:00:00")
    moment = datetime.combine(date(1900, 1, 1), value) if isinstance(value, time) else value
    parts = list(_DATE_PART.finditer(code))
    fields = [part["field"].lower() for part in parts if part["field"]]
    hour = "%I" if "am/pm" in fields else "%H"
    texts = []
    for before, field, after in zip([" ", *fields], fields, [*fields[1:], " "], strict=False):
        month = "%M" if before[0] == "h" or after[0] == "s" else "%m"
        by_length = {
            "y": ["%y", "%y", "%Y"],
            "m": [month, month, "%b", "%B"],
            "d": ["%d", "%d", "%a", "%A"],
            "h": [hour],
            "s": ["%S"],
            "a": ["%p"],
        }[field[0]]
        text = moment.strftime(by_length[: len(field)][-1])
        texts.append(text.removeprefix("0") if len(field) == 1 else text)
    ahead = iter(texts)
    return "".join(next(ahead) if part["field"] else _literal(part) for part in parts)


def _literal(part: re.Match[str]) -> str:
    return part["quoted"] or part["escaped"] or part["currency"] or part["other"] or ""
