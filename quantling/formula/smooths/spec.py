"""Read the calls s(), te(), ti() and t2(), whose arguments are those of mgcv."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from quantling.core.errors import suggest
from quantling.formula.syntax import Call, Name, Node, Number, Prefix, String, walk

SMOOTHERS = ("s", "te", "ti", "t2")
MAX_SIZE = 2000
_ARGUMENTS = ("k", "bs", "m", "by", "fx", "id")
_OWN_ARGUMENTS = {"s": ("xt",), "te": ("d",), "ti": ("d",), "t2": ("d", "full")}
_SPLINES = ("tp", "cr", "cc", "ps")
_ON_A_LINE = ("cr", "cs", "cc", "ps", "ad")
_WORDS = {"TRUE": True, "T": True, "FALSE": False, "F": False, "NA": None}
_WORDS |= {"True": True, "False": False}


@dataclass(frozen=True, eq=False)
class Margin:
    """The basis of some of a smooth's variables. None stands for a default."""

    variables: tuple[str, ...]
    basis: str
    size: int | None
    order: int | None  # of the derivative that is penalised; for "ad", the number of penalties
    degree: int = 3  # of a P-spline


@dataclass(frozen=True, eq=False)
class Smooth:
    call: Call
    variables: dict[str, Node]
    margins: tuple[Margin, ...]  # one, unless this is a tensor product
    by: Node | None
    is_penalised: bool
    id: Any  # if given, the levels of `by` share their smoothing parameters
    inner: str  # the basis of each curve of a factor smooth
    is_full: bool = False  # whether t2() has a penalty for each unpenalised column of a margin

    @property
    def label(self) -> str:
        return f"{self.call.function}({','.join(self.variables)})"

    @property
    def is_random(self) -> bool:
        return any(margin.basis in ("re", "fs") for margin in self.margins)

    @property
    def columns(self) -> list[str]:
        """The names that its variables are computed from."""
        return [
            n.name for node in self.variables.values() for n in walk(node) if isinstance(n, Name)
        ]

    @property
    def inputs(self) -> dict[str, Node]:
        return self.variables | ({self.by.text: self.by} if self.by else {})


def is_smooth(node: Node) -> bool:
    return isinstance(node, Call) and node.function in SMOOTHERS


def read_smooth(call: Call) -> Smooth:
    """Check a call, as far as that can be done without the data."""
    variables = {node.text: node for key, node in call.arguments if key is None}
    given = {key: node for key, node in call.arguments if key is not None}
    for key, node in given.items():
        if key not in (known := (*_ARGUMENTS, *_OWN_ARGUMENTS[call.function])):
            raise node.place.error(
                f"{call.function}() has no argument {key!r}. {suggest(key, known)}"
            )
    if not variables or len(variables) + len(given) < len(call.arguments):
        raise call.place.error(f"{call.function}() needs a variable, and takes nothing twice.")
    for node in variables.values():
        if isinstance(node, Number | String):
            raise node.place.error(f'{node.text} is no variable. Write s(x, k = 5, bs = "cr").')

    inner = (
        _choice(given["xt"], _constants(given["xt"])[0], "xt", _SPLINES) if "xt" in given else "tp"
    )
    margins = _margins(call, list(variables), given, inner)
    is_fixed = _constants(given["fx"]) if "fx" in given else [False]
    if len(set(is_fixed)) > 1 or not isinstance(is_fixed[0], bool):
        raise given["fx"].place.error("`fx` is TRUE or FALSE, for the whole smooth.")
    if is_fixed[0] and any(margin.basis in ("re", "fs") for margin in margins):
        raise given["fx"].place.error("A random effect cannot do without its penalty.")
    if "xt" in given and margins[0].basis not in ("fs", "sz"):
        raise given["xt"].place.error('`xt` names the basis of the curves of "fs" or "sz".')
    is_full = _constants(given["full"]) if "full" in given else [False]
    if len(is_full) > 1 or not isinstance(is_full[0], bool):
        raise given["full"].place.error("`full` is TRUE or FALSE.")
    shared = _constants(given["id"])[0] if "id" in given else None
    by = given.get("by")
    return Smooth(call, variables, margins, by, not is_fixed[0], shared, inner, is_full[0])


def _margins(
    call: Call, names: list[str], given: dict[str, Node], inner: str
) -> tuple[Margin, ...]:
    is_tensor = call.function != "s"
    widths = [1] * len(names) if is_tensor else [len(names)]
    if "d" in given:
        widths = [_whole(given["d"], x, "d", len(names)) or 0 for x in _constants(given["d"])]
        if sum(widths) != len(names) or 0 in widths:
            raise given["d"].place.error(f"`d` must add up to the {len(names)} variables.")

    def each(key: str) -> list[Any]:
        values = _constants(given[key]) if key in given else [None]
        if key == "m" and not is_tensor and len(values) == 2 and "ps" in (inner, *each("bs")):
            return [values]
        if len(values) not in (1, len(widths)):
            more = f", or one for each of the {len(widths)} margins" if len(widths) > 1 else ""
            raise given[key].place.error(f"`{key}` takes one value{more}.")
        return values * (len(widths) // len(values))

    margins: list[Margin] = []
    bases = (*_SPLINES, "re", "sos", *(() if is_tensor else ("ts", "cs", "ad", "fs", "sz")))
    for width, basis, k, m in zip(widths, each("bs"), each("k"), each("m"), strict=True):
        own, names = tuple(names[:width]), names[width:]
        basis = _choice(call, basis or ("cr" if is_tensor else "tp"), "bs", bases)
        if width > 1 and basis in _ON_A_LINE:
            if not is_tensor:
                raise call.place.error(f'bs = "{basis}" is for one variable. Use te().')
            basis = "tp"
        if basis == "sos":
            if width != 2 or m:
                raise call.place.error('bs = "sos" takes a latitude and a longitude, and no `m`.')
            m = None
        size = _whole(call, k, "k", MAX_SIZE) or (5**width if is_tensor else None)
        if "ps" in (basis, inner):  # m gives the degree, less one, and the order of the differences
            pair = m if isinstance(m, list) else [m, m]
            below, order = (2 if x is None else _whole(call, x, "m", 5, least=0) for x in pair)
            margins.append(Margin(own, basis, size, order, 3 if below is None else below + 1))
        else:
            order = _whole(call, m, "m", 50 if basis == "ad" else 5)
            margins.append(Margin(own, basis, size, order))
    random = sum(margin.basis == "re" for margin in margins) * is_tensor
    if random and (random > 1 or len(margins) == 1 or call.function == "te"):
        raise call.place.error(
            'One margin of t2() or ti() may have bs = "re", beside those of the curves, as in '
            't2(Time, Subject, bs = c("cr", "re"), full = TRUE).'
        )
    if (total := math.prod(m.size or 1 for m in margins if m.basis != "re")) > MAX_SIZE:
        raise call.place.error(f"This has {total:,} coefficients, and the limit is {MAX_SIZE:,}.")
    return tuple(margins)


def _constants(node: Node) -> list[Any]:
    match node:
        case Number() | String():
            return [node.value]
        case Prefix(operator="-", operand=Number(value=value)):
            return [-value]
        case Name() if node.text in _WORDS:
            return [_WORDS[node.text]]
        case Call(function="c" | "list") if node.arguments:
            return [value for _, inner in node.arguments for value in _constants(inner)]
    raise node.place.error(f'Write the value out, such as 5, "cr" or c(5, 8), not {node.text}.')


def _whole(node: Node, value: Any, name: str, most: int, least: int = 1) -> int | None:
    if value is None or value == -1:
        return None
    if not isinstance(value, float) or value % 1 or not least <= value <= most:
        raise node.place.error(f"`{name}` must be a whole number from {least} to {most:,}.")
    return int(value)


def _choice(node: Node, value: Any, name: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise node.place.error(
            f"{name} = {value!r} is not offered here. The choices are {', '.join(choices)}."
        )
    return value
