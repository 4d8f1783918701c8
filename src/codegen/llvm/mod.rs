//! Writes a placed graph as an LLVM module.

mod instruction;
pub mod raw;

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::debug_info::{
    AsDIScope, DIFlags, DIFlagsConstants, DIScope, DWARFEmissionKind, DWARFSourceLanguage, DebugInfoBuilder,
};
use inkwell::module::{FlagBehavior, Module};
use inkwell::targets::TargetTriple;
use inkwell::types::{BasicMetadataTypeEnum, BasicTypeEnum};
use inkwell::values::{BasicValue, BasicValueEnum, FunctionValue, PhiValue};

use super::ssa::place::{Inst, Placement};
use super::ssa::{BlockId, Exit, Graph, Ty, Unit};

pub const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// LLVM's number for the `amdgpu_kernel` calling convention.
const KERNEL_CONVENTION: u32 = 91;

/// Inputs that no kernel of ours reads. Saying so keeps their registers and hidden arguments out of the launch ABI.
const UNUSED_INPUTS: [&str; 15] = [
    "cluster-id-x",
    "cluster-id-y",
    "cluster-id-z",
    "completion-action",
    "default-queue",
    "dispatch-id",
    "flat-scratch-init",
    "heap-ptr",
    "hostcall-ptr",
    "implicitarg-ptr",
    "lds-kernel-id",
    "multigrid-sync-arg",
    "queue-ptr",
    "workitem-id-y",
    "workitem-id-z",
];

pub struct Argument {
    pub ty: Ty,
    /// The type as the IR spells it. The HSACO's note keeps it, which tells a reader an f32 from an i32.
    pub type_name: String,
}

/// What a kernel's dots on the matrix unit need of the register allocator.
#[derive(Clone, Copy, Default)]
pub struct Accumulators {
    /// The registers that the largest result takes.
    pub registers: usize,
    /// Whether the kernel asks for one in accumulation registers.
    pub some_in_agprs: bool,
    /// Whether it asks for one in plain registers.
    pub some_in_vgprs: bool,
}

/// A kernel, ready to be written.
pub struct Kernel {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub graph: Graph,
    pub placement: Placement,
    pub accumulators: Accumulators,
    /// Whether a product and a sum may become one FMA.
    pub fp_fusion: bool,
    /// The function attributes that the kernel's own options ask for. They replace ours.
    pub attributes: Vec<(&'static str, String)>,
}

struct Writer<'a, 'ctx> {
    kernel: &'a Kernel,
    context: &'ctx Context,
    module: &'a Module<'ctx>,
    function: FunctionValue<'ctx>,
    builder: Builder<'ctx>,
    debug: (&'a DebugInfoBuilder<'ctx>, DIScope<'ctx>),
    blocks: SecondaryMap<BlockId, Option<BasicBlock<'ctx>>>,
    values: SecondaryMap<Inst, Option<BasicValueEnum<'ctx>>>,
    phis: SecondaryMap<Inst, Option<PhiValue<'ctx>>>,
    /// That of the block which is being written.
    section: u32,
    /// All checks share one trap, as LLVM 22 fails on a second one for gfx11.
    trap: OnceCell<BasicBlock<'ctx>>,
}

type Result<T> = std::result::Result<T, BuilderError>;

/// The module of one kernel, whose function has these attributes besides the ones that follow from its code.
pub fn write<'ctx>(context: &'ctx Context, kernel: &Kernel, attributes: &[(&str, String)]) -> Result<Module<'ctx>> {
    let module = context.create_module(&kernel.name);
    module.set_triple(&TargetTriple::create(TRIPLE));
    let version = context.i32_type().const_int(500, false);
    module.add_basic_value_flag("amdhsa_code_object_version", FlagBehavior::Error, version);
    let function = declare(context, &module, kernel);
    {
        let (debug, scope) = line_table(context, &module, function, &kernel.name);
        let writer = Writer {
            kernel,
            context,
            module: &module,
            function,
            builder: context.create_builder(),
            debug: (&debug, scope),
            blocks: SecondaryMap::new(),
            values: SecondaryMap::new(),
            phis: SecondaryMap::new(),
            section: 0,
            trap: OnceCell::new(),
        };
        writer.body()?;
        debug.finalize();
    }
    for input in unused_inputs(&module) {
        function
            .add_attribute(AttributeLoc::Function, context.create_string_attribute(&format!("amdgpu-no-{input}"), ""));
    }
    for (name, value) in attributes.iter().chain(&kernel.attributes) {
        function.add_attribute(AttributeLoc::Function, context.create_string_attribute(name, value));
    }
    Ok(module)
}

fn unused_inputs(module: &Module) -> Vec<&'static str> {
    let reads = |input: &str| module.get_function(&format!("llvm.amdgcn.{input}")).is_some();
    let mut unused = UNUSED_INPUTS.to_vec();
    if !reads("dispatch.ptr") {
        unused.push("dispatch-ptr");
    }
    if !reads("workgroup.id.y") {
        unused.push("workgroup-id-y");
    }
    // On gfx12, one register holds Z above Y. LLVM masks Z off only if it is told that the grid may have one.
    if !reads("workgroup.id.y") && !reads("workgroup.id.z") {
        unused.push("workgroup-id-z");
    }
    unused
}

fn declare<'ctx>(context: &'ctx Context, module: &Module<'ctx>, kernel: &Kernel) -> FunctionValue<'ctx> {
    let types: Vec<BasicMetadataTypeEnum> =
        kernel.arguments.iter().map(|argument| llvm_type(context, argument.ty).into()).collect();
    let function = module.add_function(&kernel.name, context.void_type().fn_type(&types, false), None);
    function.set_call_conventions(KERNEL_CONVENTION);
    let flag = |name| context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
    function.add_attribute(AttributeLoc::Function, flag("nounwind"));
    for index in 0..types.len() as u32 {
        function.add_attribute(AttributeLoc::Param(index), flag("inreg"));
    }
    let names: Vec<_> =
        kernel.arguments.iter().map(|argument| context.metadata_string(&argument.type_name).into()).collect();
    function.as_global_value().set_metadata(context.metadata_node(&names), context.get_kind_id("kernel_arg_type"));
    function
}

/// The debug line table is how an instruction finds the op that it came from.
fn line_table<'ctx>(
    context: &'ctx Context,
    module: &Module<'ctx>,
    function: FunctionValue<'ctx>,
    name: &str,
) -> (DebugInfoBuilder<'ctx>, DIScope<'ctx>) {
    module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, context.i32_type().const_int(3, false));
    let language = DWARFSourceLanguage::C;
    let kind = DWARFEmissionKind::LineTablesOnly;
    let (debug, unit) = module.create_debug_info_builder(
        true, language, "ops", "", "wavepong", true, "", 0, "", kind, 0, false, false, "", "",
    );
    let file = unit.get_file();
    let signature = debug.create_subroutine_type(file, None, &[], DIFlags::ZERO);
    let program = debug.create_function(
        file.as_debug_info_scope(),
        name,
        None,
        file,
        0,
        signature,
        false,
        true,
        0,
        DIFlags::ZERO,
        true,
    );
    function.set_subprogram(program);
    (debug, program.as_debug_info_scope())
}

fn llvm_type(context: &Context, ty: Ty) -> BasicTypeEnum<'_> {
    let element: BasicTypeEnum = match ty.unit {
        Unit::Void | Unit::Int(1) => context.bool_type().into(),
        Unit::Int(8) => context.i8_type().into(),
        Unit::Int(16) => context.i16_type().into(),
        Unit::Int(32) => context.i32_type().into(),
        Unit::Int(64) => context.i64_type().into(),
        Unit::Int(_) => context.i128_type().into(),
        Unit::F16 => context.f16_type().into(),
        Unit::Bf16 => context.bf16_type().into(),
        Unit::F32 => context.f32_type().into(),
        Unit::F64 => context.f64_type().into(),
        Unit::Pointer(space) => context.ptr_type(AddressSpace::from(space as u16)).into(),
    };
    match element {
        BasicTypeEnum::IntType(element) if ty.len > 1 => element.vec_type(ty.len as u32).into(),
        BasicTypeEnum::FloatType(element) if ty.len > 1 => element.vec_type(ty.len as u32).into(),
        scalar => scalar,
    }
}

impl<'ctx> Writer<'_, 'ctx> {
    fn body(mut self) -> Result<()> {
        let Kernel { graph, placement, .. } = self.kernel;
        for &block in &graph.order {
            self.blocks[block] = Some(self.context.append_basic_block(self.function, ""));
        }
        let mut ends = Vec::new();
        for &block in &graph.order {
            self.builder.position_at_end(self.block(block));
            self.section = graph.blocks[block].section;
            for &inst in &placement.blocks[block].instructions {
                self.values[inst] = self.instruction(inst)?;
            }
            ends.push(self.current_block());
            self.exit(block)?;
        }
        if let Some(&trap) = self.trap.get() {
            self.builder.position_at_end(trap);
            self.set_line(0);
            self.call("llvm.trap", Ty::VOID, &[])?;
            self.builder.build_unreachable()?;
        }
        for (&block, end) in graph.order.iter().zip(ends) {
            for &(param, value) in placement.blocks[block].transfers.iter().flatten() {
                let phi = self.phis[placement.of_pinned(param)].expect("a live parameter has a phi");
                phi.add_incoming(&[(&self.value(value) as &dyn BasicValue, end)]);
            }
        }
        Ok(())
    }

    fn exit(&self, block: BlockId) -> Result<()> {
        let contents = &self.kernel.graph.blocks[block];
        self.set_line(contents.line);
        match (&contents.exit, self.kernel.placement.blocks[block].condition) {
            (Exit::Branch(_, [then, otherwise]), Some(condition)) => {
                let condition = self.value(condition).into_int_value();
                self.builder.build_conditional_branch(condition, self.block(then.to), self.block(otherwise.to))?
            }
            (Exit::Jump(edge), _) => self.builder.build_unconditional_branch(self.block(edge.to))?,
            _ => self.builder.build_return(None)?,
        };
        Ok(())
    }

    fn set_line(&self, line: u32) {
        let (debug, scope) = self.debug;
        self.builder.set_current_debug_location(debug.create_debug_location(self.context, line, 0, scope, None));
    }

    fn block(&self, block: BlockId) -> BasicBlock<'ctx> {
        self.blocks[block].expect("a branch leads to a block that was entered")
    }

    fn current_block(&self) -> BasicBlock<'ctx> {
        self.builder.get_insert_block().expect("the builder stands in a block")
    }

    fn value(&self, inst: Inst) -> BasicValueEnum<'ctx> {
        self.values[inst].expect("a value is placed before its uses")
    }

    fn ty(&self, ty: Ty) -> BasicTypeEnum<'ctx> {
        llvm_type(self.context, ty)
    }
}
