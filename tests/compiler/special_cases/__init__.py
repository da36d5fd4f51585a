"""What the test of the library's entries cannot tell from an entry alone."""

import inspect
import types

from tests.compiler.special_cases import arrays, containers, language, numbers, statistics

_PARTS = arrays, containers, language, numbers, statistics
#: Arguments of a special kind, such as a space or a logger. Only narrow forms get them.
EXAMPLES = [each for part in _PARTS for each in part.EXAMPLES]
#: For a target and a parameter's name, examples that make sense there, such as probabilities.
#: Most calls take one of these, if one is of the form that is due.
ARGUMENTS = {key: each for part in _PARTS for key, each in part.ARGUMENTS.items()}
#: For a target whose result cannot be compared as it is, what to make of `{}`, which is its call.
#: A function instead takes the arguments' sources, and writes the whole call.
USES = {key: each for part in _PARTS for key, each in part.USES.items()}


def is_method(target):
    """Tell whether a target is reached as an attribute of its first argument."""
    is_built_in = isinstance(target, types.MethodDescriptorType | types.WrapperDescriptorType)
    return is_built_in or inspect.isdatadescriptor(target)


def write_call(target, arguments):
    """Return the source of a call. The global `target` is the function."""
    if inspect.isdatadescriptor(target):
        call = f"{arguments[0]}.{target.__name__}"
    elif is_method(target):
        call = f"{arguments[0]}.{target.__name__}({', '.join(arguments[1:])})"
    else:
        call = f"target({', '.join(arguments)})"
    use = USES.get(target, "{}")
    return use(*arguments) if callable(use) else use.format(call)
