"""Putting off a rule's error until its loop is over: LLVM vectorises no loop that is left early."""

from typing import Any

from numba import types
from numba.core import callconv, cgutils
from numba.core.errors import NumbaError
from numba.extending import intrinsic

# An error is held as the address of numba's description of it, or as this if Python has it.
_SET_IN_PYTHON = 1


class UncompilableRule(Exception):
    """Carries numba's report on a rule past numba, which would bury it in one on `attempt`."""


@intrinsic  # type: ignore[untyped-decorator]
def attempt(typing: Any, function: Any, arguments: Any, wanted: Any) -> Any:
    """Return the result of a compiled function and 0, or zeros and a word for what it raised.

    Unless it is `wanted`, the call is left out, and both are zero.
    """
    try:
        call = typing.resolve_function_type(function, tuple(arguments), {})
    except NumbaError as error:
        raise UncompilableRule(str(error)) from error

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compiled = function.dispatcher.overloads[call.args]
        context.add_linking_libs([compiled.library])
        given = [
            context.cast(builder, builder.extract_value(args[1], index), *kinds)
            for index, kinds in enumerate(zip(arguments, call.args, strict=True))
        ]
        # numba's own way to call leaves the error's slot unset, which ties each turn to the last.
        slot = context.call_conv.get_return_type(call.return_type).pointee
        result = cgutils.alloca_once(builder, slot, zfill=True)
        described = cgutils.alloca_once(builder, callconv.excinfo_ptr_t, zfill=True)
        word = context.get_value_type(types.intp)
        error = cgutils.alloca_once(builder, word, zfill=True)
        packed = context.get_arg_packer(call.args).as_arguments(builder, given)
        with builder.if_then(args[2], likely=True):
            callee = context.declare_function(builder.module, compiled.fndesc)
            code = builder.call(callee, [result, described, *packed])
            is_in_python = builder.icmp_signed("==", code, callconv.RETCODE_EXC)
            address = builder.ptrtoint(builder.load(described), word)
            builder.store(builder.select(is_in_python, word(_SET_IN_PYTHON), address), error)
        value = context.get_returned_value(builder, call.return_type, builder.load(result))
        return context.make_tuple(builder, signature.return_type, (value, builder.load(error)))

    return types.Tuple((call.return_type, types.intp))(function, arguments, types.boolean), emit


@intrinsic  # type: ignore[untyped-decorator]
def raise_if_any(typing: Any, error: Any) -> Any:
    """Raise the error that `attempt` gave this word for."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        [word], convention = args, context.call_conv
        with builder.if_then(builder.icmp_signed("!=", word, word.type(0)), likely=False):
            is_ours = builder.icmp_signed("!=", word, word.type(_SET_IN_PYTHON))
            code = builder.select(is_ours, callconv.RETCODE_USEREXC, callconv.RETCODE_EXC)
            described = builder.inttoptr(word, callconv.excinfo_ptr_t)
            status = convention._get_return_status(builder, code, described)
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.intp), emit
