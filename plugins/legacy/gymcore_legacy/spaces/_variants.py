"""Spaces that differ from the core's only in what a seed draws."""


class Variant(type):
    """The metaclass of such a space, which counts the core's own as its instances.

    Envs and functions such as `flatten_space` build the core's, and scripts test for these.
    """

    def __instancecheck__(cls, instance: object) -> bool:
        base = cls.__mro__[1]
        is_variant = not any(isinstance(each, Variant) for each in cls.__bases__)
        return isinstance(instance, base) if is_variant else super().__instancecheck__(instance)
