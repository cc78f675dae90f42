"""`jax.jit` for programs that a later process loads without tracing them.

JAX's own cache finds a compiled program only after it has traced and lowered the function. For a Transformer that
takes a second, and Flax's import another.
"""

import copyreg
import functools
import math
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import jax
from jax._src import config, layout
from jax.experimental import serialize_executable

from jaxdocmt.runtime import disk_cache, native

_SETTINGS = (
    "jax_enable_x64",
    "jax_default_matmul_precision",
    "jax_default_prng_impl",
    "jax_threefry_partitionable",
    "jax_disable_most_optimizations",
)

if hasattr(layout, "AutoLayoutSingleton"):  # JAX 0.12 would unpickle a copy of it, and then find that types differ.
    copyreg.pickle(layout.AutoLayoutSingleton, lambda _: "AutoLayout")


class KeptProgram:
    """A function whose programs for one device are kept. Its first `static` arguments must be hashable,
    and told apart by their repr.
    """

    def __init__(self, function: Callable[..., Any], static: int, donated: tuple[int, ...] = ()) -> None:
        function.__name__ = f"kept_{function.__name__}"  # So it is no program that JAX's own cache has.
        self.jitted = jax.jit(function, static_argnums=range(static), donate_argnums=donated)
        self._function, self._static = function, static
        self._found: dict[Any, Any] = {}
        self._locks = defaultdict[Any, threading.Lock](threading.Lock)  # Two workers would compile the same at once.

    def __call__(self, *arguments: Any) -> Any:
        def compile_it() -> Any:
            # JAX's own cache must not get it: a CPU's program that came from there would be stored without its code.
            with config.persistent_cache_min_compile_time_secs(math.inf):
                return serialize_executable.serialize(self.jitted.lower(*arguments).compile())

        def load(device: Any, name: object) -> Any:
            if not disk_cache.folder():
                return self.jitted.lower(*arguments).compile()
            code, operands, results = disk_cache.kept("program", name, compile_it)
            return serialize_executable.deserialize_and_load(code, operands, results, execution_devices=[device])

        if jax.local_device_count() > 1 and len(_devices_of(jax.tree.leaves(arguments[self._static :]))) > 1:
            return self.jitted(*arguments)  # Its operands' shardings may change from one call to the next.
        return self._once("program", arguments, load)(*arguments[self._static :])

    def eval_shape(self, *arguments: Any) -> Any:
        """Returns the shapes and dtypes of the results."""

        def trace() -> Any:
            shapes = self.jitted.eval_shape(*arguments)
            return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), shapes)

        return self._once("shapes", arguments, lambda _, name: disk_cache.kept("shapes", name, trace))

    def _once(self, kind: str, arguments: tuple[Any, ...], make: Callable[[Any, object], Any]) -> Any:
        fixed, (leaves, tree) = arguments[: self._static], jax.tree.flatten(arguments[self._static :])
        shapes = tuple((x.shape, x.dtype) if hasattr(x, "shape") else type(x) for x in leaves)
        device = min(_devices_of(leaves), key=lambda x: x.id)
        settings = (native.name(), *map(jax.config.values.get, _SETTINGS))
        key = kind, fixed, tree, shapes, device, settings
        with self._locks[key]:
            if key not in self._found:
                names = [getattr(x, "__qualname__", x) for x in (self._function, *fixed)]  # Its repr has an address.
                where = device.id, device.device_kind, device.client.platform_version, os.environ.get("XLA_FLAGS")
                self._found[key] = make(device, (names, tree, shapes, where, settings))
            return self._found[key]


def _devices_of(leaves: list[Any]) -> set[Any]:
    return next((x.devices() for x in leaves if isinstance(x, jax.Array)), None) or {jax.local_devices()[0]}


def kept_program(static: int, donated: tuple[int, ...] = ()) -> Callable[[Callable[..., Any]], KeptProgram]:
    return functools.partial(KeptProgram, static=static, donated=donated)
