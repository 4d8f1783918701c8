//! One node as LLVM instructions.

use inkwell::types::{BasicMetadataTypeEnum, BasicType};
use inkwell::values::{
    BasicMetadataValueEnum, BasicValue, BasicValueEnum, CallSiteValue, FastMathFlags, InstructionOpcode,
    InstructionValue, IntValue,
};

use super::{Result, Writer, raw};
use crate::codegen::ssa::place::Inst;
use crate::codegen::ssa::{Access, Binary, Cast, Node, Op, Scope, Ty};

impl<'ctx> Writer<'_, 'ctx> {
    pub(super) fn instruction(&mut self, inst: Inst) -> Result<Option<BasicValueEnum<'ctx>>> {
        let placed = &self.kernel.placement.instructions[inst];
        let node = &self.kernel.graph[placed.node];
        let args: Vec<BasicValueEnum> = placed.args.iter().map(|&arg| self.value(arg)).collect();
        self.set_line(node.line);
        if let Op::Param(..) = node.op {
            let phi = self.builder.build_phi(self.ty(node.ty), "")?;
            self.phis[inst] = Some(phi);
            return Ok(Some(phi.as_basic_value()));
        }
        if node.op == Op::Thread && self.section > 0 {
            return self.fresh_thread_index().map(Some);
        }
        if node.pinned { self.effect(node, &args) } else { self.pure(node, &args).map(Some) }
    }

    fn pure(&self, node: &Node, args: &[BasicValueEnum<'ctx>]) -> Result<BasicValueEnum<'ctx>> {
        let builder = &self.builder;
        Ok(match &node.op {
            Op::Const(bits) => self.constant(node.ty, *bits)?,
            Op::Argument(index) => {
                match self.function.get_nth_param(*index as u32).expect("the argument is declared") {
                    BasicValueEnum::PointerValue(pointer) => {
                        builder.build_ptr_to_int(pointer, self.context.i64_type(), "")?.into()
                    }
                    scalar => scalar,
                }
            }
            Op::Thread => result(self.call("llvm.amdgcn.workitem.id.x", node.ty, &[])?),
            Op::Alias => args[0],
            Op::Binary(op) => {
                let value = raw::binary(builder, *op, args[0], args[1]);
                if self.kernel.fp_fusion
                    && matches!(op, Binary::FAdd | Binary::FSub | Binary::FMul)
                    && let Some(instruction) = value.as_instruction_value()
                {
                    instruction.set_fast_math_flags(FastMathFlags::AllowContract).ok();
                }
                value
            }
            Op::FNeg => builder.build_float_neg(args[0].into_float_value(), "")?.into(),
            Op::ICmp(predicate) => {
                builder.build_int_compare(*predicate, args[0].into_int_value(), args[1].into_int_value(), "")?.into()
            }
            Op::FCmp(predicate) => builder
                .build_float_compare(*predicate, args[0].into_float_value(), args[1].into_float_value(), "")?
                .into(),
            Op::Cast(cast) => self.cast(*cast, args[0], node.ty)?,
            Op::Select => builder.build_select(args[0].into_int_value(), args[1], args[2], "")?,
            Op::Vector => self.vector(node.ty, args)?,
            Op::Extract(index) => builder.build_extract_element(args[0].into_vector_value(), self.index(*index), "")?,
            Op::Part(index) => {
                let parts = self.cast(Cast::Bits, args[0], node.ty.times(32 / node.ty.bits()))?;
                builder.build_extract_element(parts.into_vector_value(), self.index(*index), "")?
            }
            Op::Call(name) | Op::Collective(name) | Op::Uniform(name) => result(self.call(name, node.ty, args)?),
            Op::InClass(class) => self.in_class(*class, args[0])?,
            other => unreachable!("{other:?} is expanded or pinned"),
        })
    }

    fn effect(&self, node: &Node, args: &[BasicValueEnum<'ctx>]) -> Result<Option<BasicValueEnum<'ctx>>> {
        let builder = &self.builder;
        let instruction = match &node.op {
            Op::Pointer(constant) => return self.pointer(node.ty, args, *constant).map(Some),
            Op::Atomic(op, ordering, scope) => {
                // LLVM is promised nothing of the memory. It then takes a loop of compare-and-swap wherever the GPU's
                // own instruction would flush denormals, or fail on the memory of the host or of another GPU.
                return Ok(Some(raw::atomic(self.context, builder, (*op, *ordering, *scope), args)));
            }
            Op::TrapIf => return self.trap_if(args[0].into_int_value()).map(|()| None),
            Op::Assembly(text) => return self.assembly(text).map(|()| None),
            Op::Load(access) => {
                let value = builder.build_load(self.ty(node.ty), args[0].into_pointer_value(), "")?;
                value.as_instruction_value().inspect(|&load| self.describe(load, *access))
            }
            Op::Store(access) => Some(builder.build_store(args[0].into_pointer_value(), args[1])?)
                .inspect(|&store| self.describe(store, *access)),
            Op::Read(name) | Op::Command(name) | Op::Copy(name) => {
                let call = self.call(name, node.ty, args)?.try_as_basic_value();
                call.instruction().or_else(|| call.basic()?.as_instruction_value())
            }
            Op::Fence(ordering, scope) => Some(raw::fence(self.context, builder, *ordering, *scope)),
            other => unreachable!("{other:?} is pure or no instruction"),
        };
        let Some(instruction) = instruction else {
            return Ok(None);
        };
        self.mark_lds(node, instruction);
        Ok(raw::value_of(instruction))
    }

    /// Tells LLVM that the program's own waits order LDS accesses after copies. Otherwise it would drain every
    /// copy before each access.
    fn mark_lds(&self, node: &Node, instruction: InstructionValue<'ctx>) {
        let string = |text| self.context.metadata_string(text).into();
        let scope = |name| {
            let domain = self.context.metadata_node(&[string("lds")]);
            [self.context.metadata_node(&[string(name), domain.into()]).into()]
        };

        match node.op {
            Op::Copy(_) => self.annotate(instruction, "alias.scope", &scope("copies")),
            Op::Fence(_, Scope::Lds) => {
                self.annotate(instruction, "mmra", &[string("amdgpu-synchronize-as"), string("local")])
            }
            _ if self.kernel.graph.accesses_lds(node) => {
                self.annotate(instruction, "alias.scope", &scope("accesses"));
                self.annotate(instruction, "noalias", &scope("copies"));
            }
            _ => {}
        }
    }

    fn describe(&self, instruction: InstructionValue<'ctx>, access: Access) {
        instruction
            .set_alignment(access.align as u32)
            .and(instruction.set_volatile(access.volatile))
            .expect("a load or a store takes these");
        if access.nontemporal {
            self.annotate(instruction, "nontemporal", &[self.index(1).into()]);
        }
    }

    fn annotate(&self, instruction: InstructionValue<'ctx>, kind: &str, items: &[BasicMetadataValueEnum<'ctx>]) {
        instruction
            .set_metadata(self.context.metadata_node(items), self.context.get_kind_id(kind))
            .expect("the metadata is a node");
    }

    fn pointer(&self, ty: Ty, args: &[BasicValueEnum<'ctx>], constant: i64) -> Result<BasicValueEnum<'ctx>> {
        let index = Ty::int(ty.bits());
        let mut pointer =
            self.builder.build_int_to_ptr(args[0].into_int_value(), self.ty(ty).into_pointer_type(), "")?;
        if let Some(&offset) = args.get(1) {
            pointer = raw::advance(self.context, &self.builder, pointer, self.cast(Cast::ZExt, offset, index)?);
        }
        if constant != 0 {
            pointer = raw::advance(self.context, &self.builder, pointer, self.constant(index, constant)?);
        }
        Ok(pointer.into())
    }

    fn assembly(&self, text: &str) -> Result<()> {
        let signature = self.context.void_type().fn_type(&[], false);
        let clobbers = "~{memory}".to_owned();
        let code = self.context.create_inline_asm(signature, text.to_owned(), clobbers, true, false, None, false);
        self.builder.build_indirect_call(signature, code, &[], "")?;
        Ok(())
    }

    /// Empty assembly whose operand and result share registers of one class.
    fn in_class(&self, class: char, value: BasicValueEnum<'ctx>) -> Result<BasicValueEnum<'ctx>> {
        let signature = value.get_type().fn_type(&[value.get_type().into()], false);
        let constraints = format!("={class},0");
        let code = self.context.create_inline_asm(signature, String::new(), constraints, false, false, None, false);
        Ok(result(self.builder.build_indirect_call(signature, code, &[value.into()], "")?))
    }

    /// The thread's index behind assembly with an effect, so that LLVM merges nothing that is computed from it with
    /// what an earlier section has computed.
    fn fresh_thread_index(&self) -> Result<BasicValueEnum<'ctx>> {
        let index = result(self.call("llvm.amdgcn.workitem.id.x", Ty::I32, &[])?);
        let signature = index.get_type().fn_type(&[index.get_type().into()], false);
        let code = self.context.create_inline_asm(signature, String::new(), "=v,0".into(), true, false, None, false);
        Ok(result(self.builder.build_indirect_call(signature, code, &[index.into()], "")?))
    }

    fn trap_if(&self, condition: IntValue<'ctx>) -> Result<()> {
        let trap = *self.trap.get_or_init(|| self.context.append_basic_block(self.function, ""));
        let rest = self.context.insert_basic_block_after(self.current_block(), "");
        self.builder.build_conditional_branch(condition, trap, rest)?;

        self.builder.position_at_end(rest);
        Ok(())
    }

    pub(super) fn call(&self, name: &str, ty: Ty, args: &[BasicValueEnum<'ctx>]) -> Result<CallSiteValue<'ctx>> {
        let function = self.module.get_function(name).unwrap_or_else(|| {
            let types: Vec<BasicMetadataTypeEnum> = args.iter().map(|arg| arg.get_type().into()).collect();
            let signature = if ty == Ty::VOID {
                self.context.void_type().fn_type(&types, false)
            } else {
                self.ty(ty).fn_type(&types, false)
            };
            self.module.add_function(name, signature, None)
        });
        let args: Vec<BasicMetadataValueEnum> = args.iter().map(|&arg| arg.into()).collect();
        self.builder.build_call(function, &args, "")
    }

    fn cast(&self, cast: Cast, value: BasicValueEnum<'ctx>, to: Ty) -> Result<BasicValueEnum<'ctx>> {
        let opcode = match cast {
            Cast::Trunc => InstructionOpcode::Trunc,
            Cast::ZExt => InstructionOpcode::ZExt,
            Cast::SExt => InstructionOpcode::SExt,
            Cast::FpTrunc => InstructionOpcode::FPTrunc,
            Cast::FpExt => InstructionOpcode::FPExt,
            Cast::FpToSi => InstructionOpcode::FPToSI,
            Cast::FpToUi => InstructionOpcode::FPToUI,
            Cast::SiToFp => InstructionOpcode::SIToFP,
            Cast::UiToFp => InstructionOpcode::UIToFP,
            Cast::Address => InstructionOpcode::PtrToInt,
            Cast::Bits => InstructionOpcode::BitCast,
        };
        self.builder.build_cast(opcode, value, self.ty(to), "")
    }

    fn constant(&self, ty: Ty, bits: i64) -> Result<BasicValueEnum<'ctx>> {
        if bits == 0 {
            return Ok(self.ty(ty).const_zero());
        }
        let integer = self.ty(Ty::int(ty.element().bits())).into_int_type().const_int(ty.unsigned(bits), false);
        let element = self.cast(Cast::Bits, integer.into(), ty.element())?;
        if ty.len == 1 { Ok(element) } else { self.vector(ty, &vec![element; ty.len]) }
    }

    fn vector(&self, ty: Ty, elements: &[BasicValueEnum<'ctx>]) -> Result<BasicValueEnum<'ctx>> {
        let mut vector = self.ty(ty).into_vector_type().get_poison();
        for (index, &element) in (0..).zip(elements) {
            vector = self.builder.build_insert_element(vector, element, self.index(index), "")?;
        }
        Ok(vector.into())
    }

    fn index(&self, index: usize) -> IntValue<'ctx> {
        self.context.i32_type().const_int(index as u64, false)
    }
}

fn result(call: CallSiteValue) -> BasicValueEnum {
    call.try_as_basic_value().basic().expect("a pure call has a result")
}
