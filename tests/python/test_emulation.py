"""A script finds what it would on a GPU."""
import io
import math
import threading

import pytest
import torch
import triton
import triton.language as tl
import wavepong
from kernels import add, added, multiply, new_gemm, operands
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.tools.tensor_descriptor import TensorDescriptor

GPU = torch.device("cuda", 0)


def test_tensors_say_where_they_are():
    host = torch.arange(4.0)
    on_gpu = [host.cuda(), host.to("cuda"), host.to(0), host.to(device=GPU, dtype=torch.half), host.cuda() * 2,
              torch.ones(2, device="cuda").view(1, 2), torch.as_tensor([1], device="cuda"), host.to(host.cuda()),
              torch.nn.Linear(2, 2).to("cuda").weight, torch.nn.Linear(2, 2).cuda().bias,
              torch.randn(2, device="cuda", generator=torch.Generator("cuda").manual_seed(1))]
    with torch.device("cuda"):
        on_gpu.append(torch.zeros(2))
    torch.set_default_device("cuda")
    on_gpu.append(torch.nn.functional.one_hot(torch.arange(2)))
    torch.set_default_device(None)
    assert [(tensor.is_cuda, tensor.device) for tensor in on_gpu] == [(True, GPU)] * len(on_gpu)
    on_host = [host, host.cuda().cpu(), torch.zeros_like(host.cuda(), device="cpu"), host.clone().copy_(host.cuda()),
               torch.zeros(2, pin_memory=True), host.pin_memory()]
    assert not any(tensor.is_cuda for tensor in on_host)
    assert triton.runtime.driver.active.get_active_torch_device() == GPU
    assert torch.cuda.get_device_properties(0).gcnArchName == "gfx942" and torch.version.hip


def test_only_a_move_between_devices_copies():
    host = torch.zeros(64)
    x = host.cuda()
    back = x.cpu()
    add[(1, )](x, x.cuda().to(GPU), 1.0, 64)
    assert (host.sum(), back.sum(), x.sum()) == (0, 0, 64)


def test_a_saved_tensor_loads_onto_the_gpu(computed):
    file = io.BytesIO()
    torch.save(added(torch.zeros(64, device="cuda")), file)
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location="cuda")
    assert loaded.is_cuda and loaded.sum() == 64


@triton.jit
def gather_arguments(out, pair, flag, big, fill, nothing, absent: tl.constexpr):
    tl.store(out, tl.load(pair[0]).to(tl.float64) + pair[1])
    tl.store(out + 1, tl.where(flag, big, 0).to(tl.float64))
    tl.store(out + 2, fill)


def test_every_kind_of_argument_arrives():
    out = torch.zeros(3, device="cuda", dtype=torch.float64)
    bits = torch.tensor([0, 0x4000], device="cuda", dtype=torch.int16)
    gather_arguments[(1, )](out, (triton.reinterpret(bits[1:], tl.float16), 5), True, 2**40, -math.inf, None, 1)
    assert out.tolist() == [7, 2**40, -math.inf]


@triton.jit
def copy_tile(source, out):
    tl.store(out + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :], source.load([16, 0]))


def test_a_host_descriptor_over_a_view():
    source, out = torch.randn(48, 16, device="cuda"), torch.empty(16, 16, device="cuda")
    copy_tile[(1, )](TensorDescriptor.from_tensor(source[8:], [16, 16]), out)
    assert torch.equal(out, source[24:40])


@triton.jit
def follow(table, direct, ends):
    target = tl.load(tl.load(table).to(tl.pointer_type(tl.int64))).to(tl.pointer_type(tl.float32))
    tl.store(target, tl.load(direct.to(tl.pointer_type(tl.float32))))
    tl.store(ends, (target + 1).to(tl.int64))


def test_addresses_are_followed_and_given_back():
    source, target = torch.tensor([1.0, 2.0], device="cuda"), torch.zeros(4, device="cuda")
    inner = torch.tensor([target[2:].data_ptr()], device="cuda")
    table, ends = torch.tensor([inner.data_ptr()], device="cuda"), torch.zeros(1, dtype=torch.int64, device="cuda")
    follow[(1, )](table, source[1:].data_ptr(), ends)
    assert (target.tolist(), ends.item(), table.item()) == ([0, 0, 2, 0], target[3:].data_ptr(), inner.data_ptr())


@gluon.jit
def double(x):
    at = gl.arange(0, 256, gl.BlockedLayout([1], [64], [4], [0]))
    gl.store(x + at, gl.load(x + at) * 2)


def test_a_gluon_kernel():
    x = torch.arange(256, device="cuda")
    double[(1, )](x)
    assert torch.equal(x, torch.arange(0, 512, 2))


def test_a_fault_is_raised_at_its_launch_and_an_empty_grid_runs_nothing():
    x = torch.zeros(64, device="cuda")
    add[(0, )](x, x, 1.0, 64)
    with pytest.raises(wavepong.Error, match=r"add: .*outside `x"):
        add[(2, )](x, torch.zeros(128, device="cuda"), 1.0, 64)
    assert x.sum() == 0


def test_times_are_predictions_that_grow_with_the_work():
    gemm = new_gemm()

    def launcher(K):
        a, b, c = operands(64, 64, K)
        return lambda: gemm[(1, 1)](a, b, c, 64, 64, K, 64, 64, 32)

    short, long = (triton.testing.do_bench(launcher(K)) for K in (256, 1024))
    assert 0 < 2 * short < long < 4 * short
    assert triton.testing.do_bench_cudagraph(launcher(256), quantiles=[0.5, 0.2]) == [short, short]
    assert math.isnan(triton.testing.do_bench(lambda: torch.ones(2, device="cuda")))
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    launcher(256)()
    end.record()
    assert start.elapsed_time(end) == pytest.approx(short)


@triton.jit
def count_up(lengths, x):
    for _ in range(tl.load(lengths + tl.program_id(0))):
        tl.atomic_add(x + tl.program_id(0), 1.0)


def test_a_time_follows_the_loaded_sizes_of_the_busiest_workgroup():
    x = torch.zeros(64, device="cuda")
    tables = [torch.tensor([length] + [0] * 63, device="cuda", dtype=torch.int32) for length in (20, 200)]
    short, long = (triton.testing.do_bench(lambda lengths=lengths: count_up[(64, )](lengths, x)) for lengths in tables)
    assert long > 4 * short


def test_the_autotuner_chooses_by_prediction_and_computes_only_its_choice(computed, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    tiles = [{"BM": 64, "BN": 64, "BK": 16}, {"BM": 16, "BN": 16, "BK": 64}]
    with_depth = triton.heuristics({"K": lambda arguments: arguments["a"].shape[1]})(new_gemm())
    tuned = triton.autotune([triton.Config(tile) for tile in tiles], key=["M"], cache_results=True)(with_depth)
    a, b, c = operands(64, 64, 512)
    tuned[lambda meta: (64 // meta["BM"], 64 // meta["BN"])](a, b, c, 64, 64)
    assert torch.equal(c, a.float() @ b.float().t())
    assert (tuned.best_config.kwargs, computed) == (tiles[1], ["gemm"])
    assert not list(tmp_path.glob("*/*.autotune.json"))


def test_a_compiled_kernel_knows_its_registers_and_can_be_launched_itself():
    x = torch.zeros(64, device="cuda")
    compiled = add.warmup(x, x, 2.0, 64, grid=(1, ))
    compiled[(1, 1, 1)](x, x, 2.0, 64)
    assert f".vgpr_count:     {compiled.n_regs}\n" in compiled.asm["amdgcn"] and x.sum() == 128


def test_a_kernel_that_needs_too_much_lds_does_not_launch():
    with pytest.raises(triton.OutOfResources):
        multiply(new_gemm(), 16, 16, 2048, BM=16, BN=16, BK=2048)


def test_a_large_result_is_computed_only_when_read(computed):
    out = added(torch.zeros(128, device="cuda"))
    view = out.view(2, 64).t()[1:].detach()
    assert (view.shape, view.device, torch.empty_like(out).numel(), out.contiguous() is out) == ((63, 2), GPU, 128, True)
    torch.cuda.synchronize()
    added(out).zero_()
    assert computed == []
    assert (view.sum(), out.sum(), computed) == (126, 128, ["add"])


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


READS = [
    lambda x: x[3].item(), lambda x: x.tolist()[0], lambda x: x.cpu().numpy()[0], lambda x: x.half()[0],
    lambda x: torch.cat([x, x])[0], lambda x: x[torch.tensor([1])], lambda x: x.view(8, 8).t().reshape(-1)[0],
    lambda x: torch.zeros(64).copy_(x)[0], lambda x: float(str(x)[8:10]), lambda x: x.data.mean(),
    lambda x: torch.add(torch.zeros(64), other=x)[0], lambda x: x.untyped_storage()[3] // 63,
    lambda x: x[1:].zero_().as_strided((1, ), (1, ), 0), lambda x: in_thread(lambda: x.max()),
    lambda x: torch.ops.aten.amax(x), lambda x: next(iter(x)),
]


@pytest.mark.parametrize("read", READS)
def test_no_way_of_reading_finds_a_stale_result(computed, read):
    out = torch.zeros(64, device="cuda")
    add[(1, )](torch.zeros(64, device="cuda"), out, 1.0, 64)
    assert computed == []
    assert read(out) == 1


def test_deferred_launches_see_their_inputs_as_they_were(computed):
    x = torch.zeros(64, device="cuda")
    first = added(x, 2)
    x += 10
    second = added(first, 3)
    add[(1, )](x, first, 4, 64)
    add[(1, )](second, second, 5, 64)
    assert computed == []
    assert [tensor[0] for tensor in (first, second, x)] == [14, 10, 10]


def test_a_repeated_launch_is_computed_once_unless_it_builds_on_itself(computed):
    x, out = torch.zeros(64, device="cuda"), torch.zeros(64, device="cuda")
    for _ in range(3):
        add[(1, )](x, out, 2, 64)
    assert (out[0].item(), len(computed)) == (2, 1)
    for _ in range(3):
        add[(1, )](out, out, 2, 64)
    assert (out[0].item(), len(computed)) == (8, 4)


def test_memory_that_numpy_shares_is_never_left_stale(computed):
    out = torch.zeros(64)
    shared = out.numpy()
    add[(1, )](torch.zeros(64, device="cuda"), out, 1.0, 64)
    assert shared[0] == 1


def test_a_failed_result_cannot_be_read(computed):
    out = torch.zeros(128, device="cuda")
    add[(2, )](torch.zeros(64, device="cuda"), out, 1.0, 64)
    for _ in range(2):
        with pytest.raises(wavepong.Error, match="outside `x`"):
            out.sum()
    out.zero_()


class AddOne(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return added(x)

    @staticmethod
    def backward(context, gradient):
        assert gradient.is_cuda
        return added(gradient.contiguous(), torch.ones(1, device=gradient.device).item())


def test_a_backward_pass_reads_computed_results(computed):
    x = torch.full((64, ), 2.0, device="cuda", requires_grad=True)
    AddOne.apply(x * 3).square().sum().backward()
    assert x.grad.is_cuda and x.grad[0] == (2 * 7 + 1) * 3


def test_the_backward_pass_of_one_function_leaves_its_gradient_uncomputed(computed):
    x, gradient = torch.zeros(64, device="cuda", requires_grad=True), torch.full((64, ), 4.0, device="cuda")
    out = AddOne.apply(x)
    out.backward(gradient, retain_graph=True)
    assert computed == []
    out.backward(gradient)
    assert (x.grad.tolist(), len(computed)) == ([10] * 64, 2)


def test_a_custom_op_for_the_gpu(computed):
    @torch.library.custom_op("tests::twice_added", mutates_args=(), device_types="cuda")
    def twice_added(x: torch.Tensor) -> torch.Tensor:
        assert x.is_cuda
        return added(x) * 2

    assert twice_added(torch.zeros(64, device="cuda"))[0] == 2
