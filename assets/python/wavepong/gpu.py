"""What Triton and PyTorch are told of the emulated GPU: a driver, and stand-ins for `torch.cuda`."""
from __future__ import annotations

import contextlib
import os
from types import SimpleNamespace
from typing import Any, Callable, Mapping

import torch
import triton
from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.compiler.compiler import CompiledKernel

from .bridge import bridge
from .clock import Clock
from .launches import kernel_facts, metadata_file
from .program import Error
from .tensors import GPU

MOST_THREADS = 1024
# Programs take the bandwidth from the bus and its clock, as `2 * clock * bits / 8`. Only that product is known.
BUS_BITS = 8192
# The release of ROCm that libraries find, when they ask whether PyTorch was built for AMD.
HIP_VERSION = "7.0.0"


def describe(arch: str) -> SimpleNamespace:
    return SimpleNamespace(**bridge.ask("device", arch=arch))


def do_nothing(*args: object, **kwargs: object) -> None:
    pass


def constant(value: object) -> Callable[..., object]:
    return lambda *args, **kwargs: value


class Driver(DriverBase):
    """It loads nothing and launches nothing, since each launch is caught before it gets here."""

    def __init__(self, card: SimpleNamespace, clock: Clock) -> None:
        self.card, self.clock, self.utils = card, clock, self

    @classmethod
    def is_active(cls) -> bool:
        return True

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("hip", self.card.arch, self.card.warp_size)

    def get_active_torch_device(self) -> torch.device:
        return GPU

    def get_benchmarker(self) -> object:
        return self.clock.do_bench

    def get_device_interface(self) -> object:
        return torch.cuda

    def get_device_capability(self, device: object = None) -> object:
        return torch.cuda.get_device_capability()

    def get_device_properties(self, device: object) -> dict[str, object]:
        card = self.card
        return {
            "arch": card.arch,
            "warpSize": card.warp_size,
            "multiprocessor_count": card.compute_units,
            "max_shared_mem": card.lds_bytes,
            "max_num_regs": card.registers_per_unit,
            "max_threads_per_sm": card.threads_per_unit,
            "sm_clock_rate": card.peak_mhz * 1000,
            "mem_clock_rate": card.gigabytes_per_second * 4_000_000 // BUS_BITS,
            "mem_bus_width": BUS_BITS,
            "cooperativeLaunch": 1,
        }

    def launcher_cls(self, source: object, metadata: object) -> Callable[..., None]:
        return do_nothing

    def load_binary(self, *args: object) -> tuple[object, object, int, int, int]:
        """The module, the function, the registers, the spills and the most threads. See `count_registers`."""
        return 1, 1, 0, 0, MOST_THREADS

    get_current_device = get_current_stream = staticmethod(constant(0))
    set_current_device = unload_module = clear_cache = get_empty_cache_for_benchmark = staticmethod(do_nothing)


def count_registers() -> None:
    """Programs size their grids by a kernel's registers. Triton does not tell the driver whose binary it loads."""
    load = CompiledKernel._init_handles

    def load_and_count(compiled: CompiledKernel) -> None:
        load(compiled)
        facts = kernel_facts(metadata_file(compiled))
        compiled.n_regs, compiled.n_spills = facts["registers"], facts["spills"]

    CompiledKernel._init_handles = load_and_count


class Context(contextlib.ContextDecorator):
    """Chooses the only device, or a stream."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class Stream(Context):
    """Launches take effect in the order of their calls, which is one that any use of streams allows."""
    cuda_stream = stream_id = device_index = 0
    device = GPU
    synchronize = wait_stream = wait_event = staticmethod(do_nothing)
    query = staticmethod(constant(True))

    def record_event(self, event: Any = None) -> object:
        event = event or torch.cuda.Event()
        event.record()
        return event


class Graph:
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise Error("CUDA graphs are not emulated")


def event_class(clock: Clock) -> type:
    class Event:
        def __init__(self, enable_timing: bool = False, *args: object, **kwargs: object) -> None:
            self.is_timed, self.time = enable_timing, 0.0

        def record(self, stream: object = None) -> None:
            if self.is_timed:
                self.time = clock.read()

        def elapsed_time(self, end: Event) -> float:
            return clock.between(self.time, end.time)

        synchronize = wait = staticmethod(do_nothing)
        query = staticmethod(constant(True))

    return Event


def generator_class() -> type:
    """The CPU's generator, for any device. Its numbers are not those of a GPU's."""
    real = torch.Generator

    class StandIn(type):
        def __call__(cls, device: object = "cpu") -> object:
            return real()

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

    return StandIn("Generator", (), {})


def replace(module: object, stand_ins: Mapping[str, Callable[..., object]]) -> None:
    """Each name gets a function of its own, since Dynamo refuses to load if two of PyTorch's names are one thing."""

    def copy(function: Callable[..., object]) -> Callable[..., object]:
        return lambda *args, **kwargs: function(*args, **kwargs)

    for name, stand_in in stand_ins.items():
        setattr(module, name, stand_in if isinstance(stand_in, type) else copy(stand_in))


def install(card: SimpleNamespace, clock: Clock) -> None:
    triton.runtime.driver.set_active(Driver(card, clock))
    # `reset_active` goes back to this.
    triton.runtime.driver._default = triton.runtime.driver.active
    count_registers()
    major, minor = int(card.arch[3:-2]), int(card.arch[-2], 16)
    properties = SimpleNamespace(
        name=card.name, gcnArchName=card.arch, major=major, minor=minor, total_memory=card.memory_bytes,
        multi_processor_count=card.compute_units, warp_size=card.warp_size, max_threads_per_block=MOST_THREADS,
        max_threads_per_multi_processor=card.threads_per_unit, regs_per_multiprocessor=card.registers_per_unit,
        shared_memory_per_block=card.lds_bytes, shared_memory_per_multiprocessor=card.lds_bytes)
    answers = {
        "is_available": True, "device_count": 1, "current_device": 0, "is_bf16_supported": True,
        "is_current_stream_capturing": False, "get_device_properties": properties, "get_device_name": card.name,
        "get_device_capability": (major, minor), "get_arch_list": [card.arch], "current_stream": Stream(),
        "default_stream": Stream(), "mem_get_info": (card.memory_bytes, card.memory_bytes), "memory_allocated": 0,
        "max_memory_allocated": 0, "memory_reserved": 0, "max_memory_reserved": 0,
    }
    stand_ins: dict[str, Callable[..., object]] = {name: constant(answer) for name, answer in answers.items()}
    for name in ("init", "synchronize", "set_device", "set_stream", "empty_cache", "reset_peak_memory_stats"):
        stand_ins[name] = do_nothing
    stand_ins.update(
        device=Context, device_of=lambda tensor: Context(), stream=lambda stream: Context(), Stream=Stream,
        ExternalStream=lambda *args, **kwargs: Stream(),
        Event=event_class(clock), CUDAGraph=Graph, manual_seed=torch.default_generator.manual_seed,
        manual_seed_all=torch.default_generator.manual_seed, get_rng_state=lambda *device: torch.get_rng_state(),
        set_rng_state=lambda state, *device: torch.set_rng_state(state))
    replace(torch.cuda, stand_ins)
    replace(torch.accelerator, dict.fromkeys(("synchronize", "set_device_index", "empty_cache"), do_nothing))
    replace(torch.cuda.nvtx, dict.fromkeys(("range_push", "range_pop", "mark"), do_nothing))
    torch.Generator = generator_class()
    torch.version.hip, torch.version.cuda = torch.version.hip or HIP_VERSION, None
    # Inductor's kernels do not go through Triton's launcher, so `torch.compile` leaves functions as they are.
    os.environ["TORCHDYNAMO_DISABLE"] = os.environ["TORCH_COMPILE_DISABLE"] = "1"
