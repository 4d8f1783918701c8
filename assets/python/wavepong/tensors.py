"""Makes the CPU's tensors pass for a GPU's, and computes a deferred result before any function reads it."""
from __future__ import annotations

import functools
import sys
import threading
import warnings
import weakref
from typing import Any, Callable, NamedTuple, Sequence

import torch
import torch.utils._device as default_device
from torch import UntypedStorage as Storage
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack

from .backward import hand_to_leaves, lone_function
from .bridge import bridge
from .results import results
from .storages import storage_of, storages_in, tensors_in

GPU = torch.device("cuda", 0)
Function = Callable[..., Any]

# What a tensor on the GPU answers.
ANSWERS = {"device": GPU, "is_cuda": True, "is_cpu": False, "get_device": 0}

# Any function that is not named below is taken to read and write all of its tensors.
# These look at no data, and make no tensor.
DESCRIBES = frozenset("""
    __hash__ __len__ __set__ _parse_to data_ptr dim element_size is_complex is_contiguous is_floating_point ndimension
    nelement numel requires_grad_ result_type retain_grad size storage_offset stride""".split())
# These take a shape or a type from their first tensor, and none of its data.
IMITATES = frozenset("""
    backward empty_like full_like new_empty new_empty_strided new_full new_ones new_zeros ones_like rand_like
    randint_like randn_like zeros_like""".split())
# These give views of their first tensor if they can, and else read it.
VIEWS = frozenset("""
    __getitem__ as_strided bfloat16 broadcast_to chunk contiguous detach expand flatten float half movedim narrow
    permute reshape select split squeeze t to transpose unbind unflatten unsqueeze view""".split())
# These write all of their first tensor without reading it.
FILLS = frozenset("copy_ fill_ normal_ uniform_ zero_".split())
# These return their source if it is on the right device.
MOVES = frozenset("as_tensor asarray to".split())


def is_gpu(device: object) -> bool:
    return isinstance(device, int) or str(device).startswith("cuda")


class BackwardPass(NamedTuple):
    is_on_gpu: bool
    # PyTorch's own backward functions read their tensors in C++, where no mode sees it.
    is_all_python: bool


class GpuTensors(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self._on_gpu: weakref.WeakSet[Storage] = weakref.WeakSet()
        self._backward_passes: list[BackwardPass] = []

    def install(self) -> None:
        """Enters the mode for good, in this thread and wherever PyTorch would leave it behind."""
        self.__enter__()
        self._follow_threads()
        self._follow_backward()
        self._follow_custom_ops()
        self._take_over_default_device()
        torch.serialization.register_package(0, lambda storage: None, self._load)

    def sees_every_read(self) -> bool:
        is_on = self._is_active() and torch._C._is_torch_function_mode_enabled()
        return is_on and all(running.is_all_python for running in self._backward_passes)

    def _is_active(self) -> bool:
        return self in _get_current_function_mode_stack()

    def _holds(self, value: object) -> bool:
        if not isinstance(value, torch.Tensor):
            return False
        storage = storage_of(value)
        # The gradients that C++ has made were never seen here.
        is_in_backward = any(running.is_on_gpu for running in self._backward_passes)
        return is_in_backward or (storage is not None and storage in self._on_gpu)

    def __torch_function__(self, func: Function, types: object, args: Sequence[Any] = (),
                           kwargs: dict[str, Any] | None = None) -> Any:
        kwargs = dict(kwargs or {})
        name = "" if isinstance(func, torch._ops.OpOverloadPacket) else getattr(func, "__name__", "")
        asked = getattr(getattr(func, "__self__", None), "__name__", "") if name == "__get__" else name
        if asked in ANSWERS and args and self._holds(args[0]):
            return ANSWERS[asked]
        # Triton asks for the size of each argument's storage.
        is_tritons = name == "untyped_storage" and sys._getframe(1).f_globals["__name__"].startswith("triton.")
        if name in DESCRIBES or is_tritons or func is torch.device:
            return func(*args, **kwargs)
        if name == "record_stream":
            return None
        if name == "pin_memory":
            func, args, kwargs = torch.clone, args[:1], {}
        if name in ("cuda", "cpu"):
            kwargs = {"device": name, "memory_format": kwargs.get("memory_format", torch.preserve_format)}
            func, name, args = torch.Tensor.to, "to", args[:1]
        kwargs.pop("pin_memory", None)

        args, to_gpu = self._redirect(func, name, args, kwargs)
        source = args[0] if args else None
        crosses = name in MOVES and to_gpu is not None and to_gpu != self._holds(source)
        result = self._call(func, "" if crosses else name, args, kwargs)
        if crosses and (result is source or not isinstance(source, torch.Tensor)):
            result = result.clone()

        made = storages_in(result)
        if made and (to_gpu or to_gpu is None and any(map(self._holds, tensors_in((args, kwargs))))):
            given = storages_in((args, kwargs))
            self._on_gpu.update(storage for storage in made if not any(storage is other for other in given))
        return result

    def _redirect(self, func: Function, name: str, args: Sequence[Any],
                  kwargs: dict[str, Any]) -> tuple[Sequence[Any], bool | None]:
        """Puts the CPU in the GPU's place. Says whether the call asks for the GPU, if it asks for a device at all."""
        if kwargs.get("device") is not None:
            to_gpu = is_gpu(kwargs["device"])
            if to_gpu:
                kwargs["device"] = "cpu"
            return args, to_gpu
        if name == "to" and len(args) > 1:
            if isinstance(args[1], torch.Tensor):
                return args, self._holds(args[1])
            if isinstance(args[1], (str, int, torch.device)):
                return ((args[0], "cpu", *args[2:]), True) if is_gpu(args[1]) else (args, False)
        if is_gpu(default_device.CURRENT_DEVICE) and func in default_device._device_constructors():
            return args, True
        return args, None

    def _call(self, func: Function, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Calls a function once the storages that it touches are settled."""
        if name == "__get__":
            return func(*args, **kwargs)
        first = storage_of(args[0]) if args and isinstance(args[0], torch.Tensor) else None
        with bridge.lock:
            for storage in storages_in((args if first is None else args[1:], kwargs)):
                results.settle(storage)
            if first is None or name in IMITATES:
                pass
            elif name in VIEWS:
                result = func(*args, **kwargs)
                if not results.is_waiting(first) or all(storage is first for storage in storages_in(result)):
                    return result
                results.settle(first)
            elif name in FILLS and args[0].is_contiguous() and args[0].nbytes == first.nbytes():
                results.overwrite(first)
            else:
                results.settle(first)
        return func(*args, **kwargs)

    def _within(self, function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: object, **kwargs: object) -> object:
            if self._is_active():
                return function(*args, **kwargs)
            with self:
                return function(*args, **kwargs)

        return call

    def _follow_threads(self) -> None:
        start = threading.Thread.start

        def start_within(thread: Any) -> None:
            thread.run = self._within(thread.run)
            start(thread)

        threading.Thread.start = start_within  # type: ignore[method-assign,assignment]

    def _follow_backward(self) -> None:
        engine = self._within(torch.autograd._engine_run_backward)

        def run_backward(roots: Sequence[Any], gradients: object, keeps_graph: bool, makes_graph: bool,
                         inputs: Sequence[object], **options: bool) -> object:
            fills_leaves = options.get("accumulate_grad") and not makes_graph and not inputs
            node = lone_function(roots) if fills_leaves else None
            if node is None:
                with bridge.lock:
                    results.settle_all()
            else:
                node.apply = functools.partial(apply_lazily, node)
            self._backward_passes.append(BackwardPass(any(map(self._holds, tensors_in(roots))), node is not None))
            try:
                return engine(roots, gradients, keeps_graph, makes_graph, inputs, **options)
            finally:
                self._backward_passes.pop()
                if node is not None:
                    del node.apply

        def apply_lazily(node: Any, *gradients: object) -> object:
            returned = type(node).apply(node, *gradients)
            with bridge.lock, torch._C.DisableTorchFunction():
                return hand_to_leaves(node, returned)

        torch.autograd._engine_run_backward = run_backward

    def _follow_custom_ops(self) -> None:
        """A library's op that is written in Python runs inside the mode, and its form for the GPU serves the CPU."""
        register = torch.library.Library.impl
        for_gpu = set()

        def impl(library: Any, op: object, function: Function, dispatch_key: str = "", **options: object) -> None:
            key = dispatch_key or library.dispatch_key
            is_pytorchs = library.ns in ("aten", "prims")
            if not is_pytorchs and function is not torch.library.fallthrough_kernel:
                if key == "CPU" and (library.ns, op) in for_gpu:
                    return
                if key == "CUDA":
                    for_gpu.add((library.ns, op))
                    key, options = "CPU", {**options, "allow_override": True}
                if key in ("CPU", "CompositeExplicitAutograd", "CompositeImplicitAutograd", ""):
                    function = self._within(function)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
                register(library, op, function, key, **options)

        torch.library.Library.impl = impl

    def _load(self, storage: Storage, location: str) -> Storage | None:
        if not is_gpu(location):
            return None
        self._on_gpu.add(storage)
        return storage

    def _take_over_default_device(self) -> None:
        """A default device is a mode too. Below ours, where `set_default_device` puts it, it would ask for a real GPU."""
        forward = default_device.DeviceContext.__torch_function__

        def unless_below(context: Any, func: Function, types: object, args: Sequence[object] = (),
                         kwargs: dict[str, object] | None = None) -> object:
            if is_gpu(context.device) and not self._is_active():
                return func(*args, **(kwargs or {}))
            return forward(context, func, types, args, kwargs)

        default_device.DeviceContext.__torch_function__ = unless_below
