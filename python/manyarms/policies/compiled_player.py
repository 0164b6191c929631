"""C entry points for the methods of a Numba jitclass. Only such a player imports this module."""

import random
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.core.typing import Signature
from numba.experimental.jitclass import _box
from numba.extending import intrinsic

#: The fields of `Call` in cpp/bindings/compiled_players.cpp.
_GIVEN = [("number", "i8"), ("count", "i8"), ("mean", "f8"), ("variance", "f8")]
_ANSWER = [("value", "i8"), ("pulls", "f8"), ("has_value", "?"), ("has_pulls", "?")]
_ARGUMENTS = (numba.from_dtype(np.dtype(_GIVEN + _ANSWER)), types.CPointer(types.int64))
#: Where a player's Python object keeps the two pointers that stand for it in compiled code.
_IN_A_BOX = {"meminfo": _box.box_meminfoptr_offset, "data": _box.box_dataptr_offset}

_OBJECTS = (types.ListType, types.DictType, types.ClassInstanceType, types.NumPyRandomGeneratorType)
_READ_ONLY = types.Array(types.int64, 1, "C", readonly=True)
_on_offer = numba.njit(_READ_ONLY(_ARGUMENTS[1], types.int64))(lambda at, n: numba.carray(at, n))

#: How each method takes its arguments from a call. A simulation never cancels a pull.
_METHODS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "choose": lambda p, c, arms: p.choose(c.number),
    "choose_among": lambda p, c, arms: p.choose_among(c.number, _on_offer(arms, c.count)),
    "recommend": lambda p, c, arms: p.recommend(),
    "stopped": lambda p, c, arms: p.stopped(),
    "enter": lambda p, c, arms: p.enter(c.number),
    "begin": lambda p, c, arms: p.begin(c.number, c.count),
    "update": lambda p, c, arms: p.update(c.number, c.mean),
    "update_many": lambda p, c, arms: p.update_many(c.number, c.count, c.mean, c.variance),
}

_compiled: Callable[[Any], Any] = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)


@_compiled
def _write_nothing(call: Any, answer: Any) -> None:
    pass


@_compiled
def _write_value(call: Any, answer: Any) -> None:
    if answer is not None:
        call.value, call.has_value = answer, True


@_compiled
def _write_pair(call: Any, answer: Any) -> None:
    if answer is not None:
        arm, call.pulls = answer
        call.has_pulls = True
        _write_value(call, arm)


def _writer(method: str, answer: Any) -> Any:
    """What hands an answer of this type to the core, which checks its value."""

    def if_not_none(kind: Any) -> Any:
        return kind.type if isinstance(kind, types.Optional) else kind

    def is_arm(kind: Any) -> bool:
        return isinstance(if_not_none(kind), types.Integer | types.NoneType)

    if method == "stopped":
        if isinstance(answer, types.Boolean):
            return _write_value
        raise TypeError(f"the policy's stopped() returns {answer}: it must return True or False")
    if method not in ("choose", "choose_among", "recommend"):
        return _write_nothing
    if is_arm(answer):
        return _write_value
    if isinstance(pair := if_not_none(answer), types.BaseTuple) and len(pair) == 2:
        arm, pulls = pair
        if is_arm(arm) and isinstance(pulls, types.Integer | types.Float):
            return _write_pair
    raise TypeError(
        f"the policy's {method}() returns {answer}: an arm must be an integer or None, and the "
        "pulls of a pair (arm, pulls) a number"
    )


def _entry(kind: Any, method: str) -> Any:
    """The C function that calls this method of the player in a Python object."""
    signature = Signature(None, (kind, *_ARGUMENTS), None)
    invoke = _compiled(_METHODS[method])
    write = _writer(method, invoke.get_compile_result(signature).signature.return_type)
    whole = _compiled(lambda player, call, arms: write(call, invoke(player, call, arms)))
    callee = whole.get_compile_result(signature)

    # A cfunc would print an exception and carry on, so this sets it as Python's error instead.
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        box, call, arms = arguments
        player = context.make_helper(builder, kind)
        for part, offset in _IN_A_BOX.items():
            pointer = getattr(player, part).type.as_pointer()
            setattr(player, part, builder.load(cgutils.pointer_add(builder, box, offset, pointer)))
        context.add_linking_libs([callee.library])
        status, _ = context.call_internal_no_propagate(
            builder, callee.fndesc, callee.signature, [player._getvalue(), call, arms]
        )
        with builder.if_then(status.is_error, likely=False):
            python = context.get_python_api(builder)
            gil = python.gil_ensure()
            context.call_conv.raise_error(builder, python, status)
            python.gil_release(gil)
        return builder.zext(status.is_error, context.get_value_type(types.int64))

    entry = types.int64(types.voidptr, *_ARGUMENTS)
    guarded = intrinsic(lambda _, box, call, arms: (entry, generate))
    return numba.cfunc(entry)(lambda box, call, arms: guarded(box, call, arms))


@cache
def _check_bounds(kind: Any) -> list[Any]:
    """Have the class's methods raise IndexError, where Numba would read or write past an array.

    Returns what was compiled before. The cache keeps that, since other compiled code may call it.
    """
    replaced = []
    for methods in (kind.jit_methods, kind.jit_static_methods, *kind.jit_props.values()):
        for method in methods.values():
            method.targetoptions["boundscheck"] = True
            replaced += method.overloads.values()
            method.overloads.clear()
            method.recompile()  # nothing now, and each version when it is next needed
    return replaced


@cache
def _entries(kind: Any) -> dict[str, Any]:
    _check_bounds(kind)
    entries = {}
    for method in _METHODS:
        if method in kind.jit_methods | kind.jit_static_methods:
            try:
                entries[method] = _entry(kind, method)
            except NumbaError as error:
                raise TypeError(
                    f"Numba cannot compile {kind.classname}.{method}(): {error}"
                ) from None
    return entries


@cache
def entry_points(player_class: Any) -> dict[str, int]:
    """Their addresses, by method. Threads that come together share one compilation."""
    with global_compiler_lock:
        entries = _entries(player_class._numba_type_)
    return {method: entry.address for method, entry in entries.items()}


@numba.njit("void(uint32, uint32)")  # type: ignore[untyped-decorator]
def seed_thread(for_numpy: int, for_random: int) -> None:
    """Seed ``np.random`` and ``random`` for compiled code, in which each thread has its own."""
    np.random.seed(for_numpy)  # noqa: NPY002
    random.seed(for_random)


@cache
def _address_of(name: str) -> Any:
    """The function that gives the address of the object in a player's attribute, or 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [kind], [player] = signature.args, arguments
        held = context.get_getattr(kind, name)(context, builder, kind, player, name)
        context.nrt.decref(builder, kind.struct[name], held)  # the player still has it
        [(_, memory)] = context.nrt.get_meminfos(builder, kind.struct[name], held)
        return builder.ptrtoint(memory, cgutils.intp_t)

    address = intrinsic(lambda _, player: (types.intp(player), generate))
    return numba.njit(lambda player: address(player))


def _held_objects(player: Any) -> dict[str, int]:
    """The addresses of the objects in its attributes. Numba would crash on one that is not set."""
    kind = numba.typeof(player)
    names = [name for name, held in kind.struct.items() if isinstance(held, _OBJECTS)]
    addresses = {name: _address_of(name)(player) for name in names}
    if unset := [name for name in names if not addresses[name]]:
        raise TypeError(f"{kind.classname}.__init__() must set the attribute {unset[0]}")
    return addresses


def for_live(player: Any) -> Any:
    """Its methods, to be called from Python with the types of arguments that a simulation gives."""
    _check_bounds(numba.typeof(player))
    _held_objects(player)
    live = SimpleNamespace(**{name: getattr(player, name, None) for name in (*_METHODS, "cancel")})
    live.choose_among = lambda t, arms: player.choose_among(t, np.array(arms, dtype=np.int64))
    return live


def refuse_sharing(first: Any, second: Any) -> None:
    """Players run side by side, so two from one policy must not be able to change each other."""
    if first is second:
        raise ValueError("the policy's start() must return a new compiled player each time")
    objects = _held_objects(first).items() & _held_objects(second).items()
    for name, kind in numba.typeof(first).struct.items():
        writable = isinstance(kind, types.Array) and kind.mutable
        if name in dict(objects) or (
            writable and np.may_share_memory(getattr(first, name), getattr(second, name, 0))
        ):
            raise ValueError(
                f"two of the policy's compiled players share the attribute {name}, and they run "
                "side by side: give each a copy, or declare it as a read-only array"
            )
