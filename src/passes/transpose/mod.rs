//! The in-thread transpose, for a dot operand that is not contiguous along K in global memory.
//!
//! Each thread loads a few rows and transposes them in its own registers. LDS then holds the operand along
//! K, so that both the stores and the loads are wide, and a rotating swizzle keeps both off each other's banks.
//!
//! For example, let B be 64×128 f16, contiguous along N, and let each thread load 1×8 elements at a time. The pass
//! has it load a block of 4×8 instead. Seen along K, the block is 8 runs of 4 elements, so each run is one 64-bit store.

mod network;

use itertools::Itertools;
use network::Network;
use rustc_hash::FxHashSet;

use super::{Context, Criterion, Decision, DecisionId, conversions, propagate, swizzle};
use crate::analysis::lds::Flow;
use crate::ir::{MemDesc, Module, OpId, OpKind, Result, Role, Type, Value};
use crate::layout::{Blocked, Encoding, LayoutError, RegisterLayout};

/// A thread gathers along K what one `ds_write_b64` stores.
const STORE_BITS: usize = 64;

/// A dot operand that is read from LDS.
struct Operand {
    load: OpId,
    name: &'static str,
    k_dim: usize,
    encoding: Encoding,
    bits: usize,
}

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    if !cx.options.in_thread_transpose {
        let mut decision = Decision::new(DecisionId::Transpose, None);
        decision.check(
            Criterion::TransposeEnabled,
            false,
            format!("the transpose is switched off, as it is by default on {}", cx.options.arch),
        );
        cx.decide(decision.declined("no transpose"));
        return Ok(());
    }
    if transpose_operands(module, cx)? {
        propagate::remove_conversions(module)?;
    }
    Ok(())
}

/// The pass as `triton-opt` runs it: on any GPU, and leaving its conversions for a later pass.
pub fn run_alone(module: &mut Module, cx: &mut Context) -> Result<()> {
    transpose_operands(module, cx)?;
    Ok(())
}

/// Returns whether it transposed any.
fn transpose_operands(module: &mut Module, cx: &mut Context) -> Result<bool> {
    let flow = Flow::of(module);
    // A rewrite changes the types of buffers but never who uses them, so this stays true of every buffer.
    let uses = module.uses();
    let mut judged: FxHashSet<(Value, usize)> = FxHashSet::default();
    let mut changed = false;
    for operand in module.walk().into_iter().filter_map(|op| operand(module, op)).collect_vec() {
        let buffer = module[operand.load].buffer();
        if judged.contains(&(buffer, operand.k_dim)) {
            continue;
        }
        let network = Network::around(module, &flow, &uses, buffer);
        judged.extend(network.views.iter().map(|&view| (view, operand.k_dim)));
        let mut decision = Decision::new(DecisionId::Transpose, operand.load);
        match plan(module, &operand, &network, &mut decision) {
            Some(blocked) => {
                rewrite(module, &operand, &network, blocked, &mut decision)?;
                cx.decide(decision.applied(format!("transpose {}", operand.name)));
                changed = true;
            }
            None => cx.decide(decision.declined(format!("leave {} as it is", operand.name))),
        }
    }
    if judged.is_empty() {
        let mut decision = Decision::new(DecisionId::Transpose, None);
        decision.check(Criterion::ReadFromLds, false, "no operand of a matrix instruction is read from LDS");
        cx.decide(decision.declined("no transpose"));
    }
    Ok(changed)
}

fn operand(module: &Module, load: OpId) -> Option<Operand> {
    if module[load].kind != OpKind::LocalLoad {
        return None;
    }
    let loaded = module.ty(module[load].result());
    let encoding = loaded.encoding()?;
    let bits = loaded.element()?.bits();
    match encoding {
        Encoding::DotOperand { index, parent, .. } if matches!(**parent, Encoding::Mfma(_) | Encoding::Wmma(_)) => {
            let (name, k_dim) = if *index == 0 { ("A", 1) } else { ("B", 0) };
            Some(Operand { load, name, k_dim, encoding: encoding.clone(), bits })
        }
        _ => None,
    }
}

fn blocked(ty: &Type) -> Option<&Blocked> {
    match ty.encoding()? {
        Encoding::Blocked(blocked) => Some(blocked),
        _ => None,
    }
}

/// Tests every condition, and gives the layout for the global loads if all hold.
fn plan(module: &Module, operand: &Operand, network: &Network, decision: &mut Decision) -> Option<Blocked> {
    let Operand { load, name, k_dim, bits, .. } = *operand;
    let ranks = network.global_loads.iter().chain([&load]).map(|&op| module.ty(module[op].result()).rank());
    let rank = ranks.filter(|&rank| rank != 2).max().unwrap_or(2);
    let is_matrix = decision.check(
        Criterion::OperandRank,
        rank == 2,
        format!("{name} has rank {rank}{}", if rank == 2 { "" } else { ", and only rank 2 can be transposed" }),
    );
    network.check(module, name, decision);
    check_stores(module, operand, network, is_matrix, decision);
    let types = network.global_loads.iter().map(|&load| module.ty(module[load].result())).unique().collect_vec();
    if types.len() > 1 {
        decision.check(
            Criterion::SameLoadType,
            false,
            format!("its global loads have {} different types", types.len()),
        );
    }
    if !is_matrix {
        return None;
    }

    let ty = types.first()?;
    let old = blocked(ty)?;
    let k = ty.shape()[k_dim];
    let threads = old.threads_per_warp[k_dim] * old.warps[k_dim];
    let room = (k / threads).max(1);
    decision.check(
        Criterion::RoomAlongK,
        room >= 2,
        format!("K = {k} over {threads} threads leaves {room} to each, and a transpose needs 2 or more"),
    );
    if !decision.all_held() {
        return None;
    }
    let mut size_per_thread = old.size_per_thread.clone();
    size_per_thread[k_dim] = room.min(STORE_BITS / bits).max(1);
    let warps = old.warps.iter().product();
    let lanes = old.threads_per_warp.iter().product();
    Some(Blocked::covering(ty.shape(), size_per_thread, old.order.clone(), warps, lanes))
}

/// What is stored to the buffer must be in a blocked layout that does not run along K.
fn check_stores(module: &Module, operand: &Operand, network: &Network, is_matrix: bool, decision: &mut Decision) {
    let Operand { name, k_dim, .. } = *operand;
    let mut layouts = Vec::new();
    for &store in &network.stores {
        let Some(layout) = blocked(module.ty(module[store].value())) else {
            decision.check(
                Criterion::BlockedStore,
                false,
                format!("{name} is stored to LDS from a layout that is not blocked"),
            );
            return;
        };
        layouts.push(layout);
    }
    if layouts.is_empty() || !is_matrix {
        return;
    }
    if layouts.iter().any(|layout| layout.order[0] == k_dim) {
        decision.check(Criterion::NotAlongK, false, format!("{name} is already contiguous along K in global memory"));
    } else {
        let dim = ["N", "M"][k_dim];
        decision.check(
            Criterion::NotAlongK,
            true,
            format!("{name} is contiguous along {dim} in global memory, not along K"),
        );
    }
}

fn rewrite(
    module: &mut Module,
    operand: &Operand,
    network: &Network,
    blocked: Blocked,
    decision: &mut Decision,
) -> Result<()> {
    let loaded = module.ty(module[operand.load].result()).clone();
    let transposed =
        transposed(&blocked, loaded.shape()).map_err(|error| module.error(operand.load, error.to_string()))?;
    let swizzle =
        swizzle::for_operand(&operand.encoding, loaded.shape(), &[operand.k_dim, 1 - operand.k_dim], operand.bits);
    decision.note(format!(
        "each thread loads blocks of {} and stores them along K",
        blocked.size_per_thread.iter().join("×")
    ));
    decision.note(format!(
        "LDS rotates its swizzle: vec {}, perPhase {}, maxPhase {}",
        swizzle.vec, swizzle.per_phase, swizzle.max_phase
    ));
    let blocked = Encoding::Blocked(blocked);
    for &load in &network.global_loads {
        conversions::impose(module, load, |_| blocked.clone(), &blocked);
    }
    for &store in &network.stores {
        let stored = module[store].value();
        let mut builder = module.before(store);
        let rows = builder.convert_layout(stored, blocked.clone());
        let ty = builder.ty(rows).with_encoding(transposed.encoding());
        let columns = builder.value(OpKind::InThreadTranspose, &[rows], ty);
        module[store].set(Role::Value, columns);
    }
    for &view in &network.views {
        if let Some(old @ MemDesc { encoding: Encoding::SwizzledShared(_), .. }) = module.ty(view).as_memdesc() {
            let encoding = Encoding::RotatingShared(swizzle.clone());
            module.set_type(view, MemDesc { encoding, alloc_shape: old.shape.clone(), ..old.clone() }.into());
        }
    }
    Ok(())
}

/// The layout in which each thread's block is numbered along its other dimension first.
fn transposed(blocked: &Blocked, shape: &[usize]) -> std::result::Result<RegisterLayout, LayoutError> {
    let layout = Encoding::Blocked(blocked.clone()).in_registers(shape)?;
    // The lowest register bits count through the block: first along its fast dimension, then along its slow one.
    let fast = blocked.size_per_thread[blocked.order[0]].ilog2() as usize;
    let slow = blocked.size_per_thread[blocked.order[1]].ilog2() as usize;
    let mut bases = layout.register.bases().to_vec();
    if let Some(block) = bases.get_mut(..fast + slow) {
        block.rotate_left(fast);
    }
    Ok(RegisterLayout { register: bases.into_iter().collect(), ..layout })
}
