//! Writes TTIR as text. Operands of different shapes are broadcast, as in Triton's own language.

use itertools::Itertools;

#[derive(Clone)]
pub struct Value {
    name: String,
    /// Empty for a scalar.
    shape: Vec<usize>,
    element: String,
}

impl Value {
    fn ty(&self) -> String {
        if self.shape.is_empty() {
            return self.element.clone();
        }
        format!("tensor<{}x{}>", self.shape.iter().join("x"), self.element)
    }

    fn pointee(&self) -> &str {
        self.element.trim_start_matches("!tt.ptr<").trim_end_matches('>')
    }
}

/// A kernel whose arguments are buffers and then integers, as a `Launch` passes them.
#[derive(Default)]
pub struct Ttir {
    arguments: Vec<String>,
    lines: Vec<String>,
    values: usize,
}

impl Ttir {
    pub fn finish(self) -> String {
        let (arguments, body) = (self.arguments.join(", "), self.lines.join("\n"));
        format!("module {{\ntt.func public @kernel({arguments}) {{\n{body}\ntt.return\n}}\n}}\n")
    }

    /// `is_small` promises less than 2 GiB, which lets buffer ops take it.
    pub fn buffer(&mut self, element: &str, is_small: bool) -> Value {
        let range = if is_small { ", tt.pointer_range = 32 : i32" } else { "" };
        let value = self.fresh(&[], &format!("!tt.ptr<{element}>"));
        self.arguments.push(format!("{}: {} {{tt.divisibility = 16 : i32{range}}}", value.name, value.element));
        value
    }

    pub fn integer(&mut self, divisor: usize) -> Value {
        let value = self.fresh(&[], "i32");
        self.arguments.push(format!("{}: i32 {{tt.divisibility = {divisor} : i32}}", value.name));
        value
    }

    fn fresh(&mut self, shape: &[usize], element: &str) -> Value {
        self.values += 1;
        Value { name: format!("%{}", self.values), shape: shape.to_vec(), element: element.to_owned() }
    }

    /// An op whose text ends in its result's type.
    fn op(&mut self, shape: &[usize], element: &str, text: String) -> Value {
        let value = self.fresh(shape, element);
        self.lines.push(format!("{} = {text} {}", value.name, value.ty()));
        value
    }

    /// An op whose text ends in other types.
    fn op_as(&mut self, shape: &[usize], element: &str, text: String) -> Value {
        let value = self.fresh(shape, element);
        self.lines.push(format!("{} = {text}", value.name));
        value
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.op(&[], "i32", format!("arith.constant {value} :"))
    }

    pub fn filled(&mut self, shape: &[usize], element: &str, value: i32) -> Value {
        let fraction = if element.starts_with('i') { "" } else { ".0" };
        self.op(shape, element, format!("arith.constant dense<{value}{fraction}> :"))
    }

    pub fn program_id(&mut self, axis: char) -> Value {
        self.op(&[], "i32", format!("tt.get_program_id {axis} :"))
    }

    pub fn range(&mut self, count: usize) -> Value {
        self.op(&[count], "i32", format!("tt.make_range {{end = {count} : i32, start = 0 : i32}} :"))
    }

    /// A matrix that counts along `axis`, and has size 1 along the other.
    pub fn range_along(&mut self, axis: usize, count: usize) -> Value {
        let range = self.range(count);
        let shape = if axis == 0 { [count, 1] } else { [1, count] };
        let text = format!("tt.expand_dims {} {{axis = {} : i32}} : {} ->", range.name, 1 - axis, range.ty());
        self.op(&shape, "i32", text)
    }

    fn spread(&mut self, value: &Value, shape: &[usize]) -> Value {
        if value.shape == shape {
            return value.clone();
        }
        let op = if value.shape.is_empty() { "tt.splat" } else { "tt.broadcast" };
        self.op(shape, &value.element, format!("{op} {} : {} ->", value.name, value.ty()))
    }

    fn alike(&mut self, a: &Value, b: &Value) -> (Value, Value) {
        let shape = a.shape.iter().zip_longest(&b.shape).map(|sizes| *sizes.reduce(Ord::max)).collect_vec();
        (self.spread(a, &shape), self.spread(b, &shape))
    }

    /// A binary op of the `arith` dialect.
    pub fn arith(&mut self, op: &str, a: &Value, b: &Value) -> Value {
        let (a, b) = self.alike(a, b);
        self.op(&a.shape, &a.element, format!("arith.{op} {}, {} :", a.name, b.name))
    }

    pub fn add(&mut self, a: &Value, b: &Value) -> Value {
        self.arith("addi", a, b)
    }

    pub fn mul(&mut self, a: &Value, b: &Value) -> Value {
        self.arith("muli", a, b)
    }

    pub fn times(&mut self, a: &Value, factor: usize) -> Value {
        let factor = self.int(factor as i64);
        self.mul(a, &factor)
    }

    pub fn less(&mut self, a: &Value, b: &Value) -> Value {
        let (a, b) = self.alike(a, b);
        self.op_as(&a.shape, "i1", format!("arith.cmpi slt, {}, {} : {}", a.name, b.name, a.ty()))
    }

    pub fn cast(&mut self, op: &str, value: &Value, element: &str) -> Value {
        self.op(&value.shape, element, format!("arith.{op} {} : {} to", value.name, value.ty()))
    }

    pub fn widen_float(&mut self, value: &Value) -> Value {
        self.op(&value.shape, "f32", format!("tt.fp_to_fp {} : {} ->", value.name, value.ty()))
    }

    /// A function of one value: an op of the `math` dialect, or a symbol of AMD's device library.
    pub fn function(&mut self, name: &str, x: &Value) -> Value {
        if name.starts_with("math.") {
            return self.op(&x.shape, &x.element, format!("{name} {} :", x.name));
        }
        let attributes = format!("{{libname = \"\", libpath = \"\", pure = true, symbol = \"{name}\"}}");
        self.op(&x.shape, &x.element, format!("tt.extern_elementwise {} {attributes} : ({}) ->", x.name, x.ty()))
    }

    pub fn add_pointer(&mut self, pointer: &Value, offset: &Value) -> Value {
        let (pointer, offset) = self.alike(pointer, offset);
        let text = format!("tt.addptr {}, {} : {}, {}", pointer.name, offset.name, pointer.ty(), offset.ty());
        self.op_as(&pointer.shape, &pointer.element, text)
    }

    /// With a mask and no `other`, the elements that are masked off are zero.
    pub fn load(&mut self, pointer: &Value, mask: Option<&Value>, other: Option<i32>) -> Value {
        let mut operands = vec![pointer.name.clone()];
        if let Some(mask) = mask {
            operands.push(self.spread(mask, &pointer.shape).name);
            operands.extend(other.map(|other| self.filled(&pointer.shape, pointer.pointee(), other).name));
        }
        self.op_as(&pointer.shape, pointer.pointee(), format!("tt.load {} : {}", operands.join(", "), pointer.ty()))
    }

    pub fn store(&mut self, pointer: &Value, value: &Value) {
        self.lines.push(format!("tt.store {}, {} : {}", pointer.name, value.name, pointer.ty()));
    }

    /// `how` is the operation, the order and the scope: "add, relaxed, gpu".
    pub fn atomic(&mut self, how: &str, pointer: &Value, value: &Value, mask: Option<&Value>) -> Value {
        let mut operands = vec![pointer.clone(), self.spread(value, &pointer.shape)];
        operands.extend(mask.map(|mask| self.spread(mask, &pointer.shape)));
        let names = operands.iter().map(|operand| &operand.name).join(", ");
        let types = operands.iter().map(Value::ty).join(", ");
        self.op(&pointer.shape, &value.element, format!("tt.atomic_rmw {how}, {names} : ({types}) ->"))
    }

    /// Spins until this workgroup has changed the lock from 0 to 1.
    pub fn take_lock(&mut self, lock: &Value) {
        let (free, taken) = (self.int(0), self.int(1));
        self.lines.push("scf.while : () -> () {".to_owned());
        let operands = format!("{}, {}, {}", lock.name, free.name, taken.name);
        let old = self.op(&[], "i32", format!("tt.atomic_cas acquire, gpu, {operands} : ({}, i32, i32) ->", lock.ty()));
        let was_taken = self.less(&free, &old);
        self.lines.push(format!("scf.condition({})\n}} do {{\nscf.yield\n}}", was_taken.name));
    }

    pub fn dot(&mut self, a: &Value, b: &Value, sum: &Value) -> Value {
        let text = format!("tt.dot {}, {}, {} : {} * {} ->", a.name, b.name, sum.name, a.ty(), b.ty());
        self.op(&sum.shape, &sum.element, text)
    }

    /// Each side is its values, its scales if it has any, and the name of its format.
    pub fn scaled_dot(&mut self, sides: [(&Value, Option<&Value>, &str); 2], sum: &Value) -> Value {
        let [a, b] = sides.map(|(values, scales, _)| match scales {
            Some(scales) => {
                (format!("{} scale {}", values.name, scales.name), format!("{}, {}", values.ty(), scales.ty()))
            }
            None => (values.name.clone(), values.ty()),
        });
        let formats = format!("lhs = {} rhs = {} {{fastMath = false}}", sides[0].2, sides[1].2);
        let text = format!("tt.dot_scaled {}, {}, {} {formats} : {} * {} ->", a.0, b.0, sum.name, a.1, b.1);
        self.op(&sum.shape, &sum.element, text)
    }

    /// A loop from 0 to `end`. The body gets the counter and the carried values, and gives the next ones.
    pub fn for_loop(
        &mut self,
        end: &Value,
        step: usize,
        initial: &[Value],
        body: impl FnOnce(&mut Ttir, &Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (start, step, counter) = (self.int(0), self.int(step as i64), self.fresh(&[], "i32"));
        let carried = initial.iter().map(|value| self.fresh(&value.shape, &value.element)).collect_vec();
        let results = initial.iter().map(|value| self.fresh(&value.shape, &value.element)).collect_vec();
        let names = |values: &[Value]| values.iter().map(|value| &value.name).join(", ");
        let types = initial.iter().map(Value::ty).join(", ");
        let pairs = carried.iter().zip(initial).map(|(own, first)| format!("{} = {}", own.name, first.name)).join(", ");
        let range = format!("{} = {} to {} step {}", counter.name, start.name, end.name, step.name);
        self.lines.push(format!("{} = scf.for {range} iter_args({pairs}) -> ({types}) : i32 {{", names(&results)));
        let next = body(self, &counter, &carried);
        self.lines.push(format!("scf.yield {} : {types}\n}}", names(&next)));
        results
    }
}
