//! `--canonicalize` and `--cse`.

use super::{lines_with, on_text};

/// The function with this body after one flag. It has a pointer `%p`, integers `%a` and `%b`, and a condition `%c`.
fn after(flag: &str, body: &str) -> String {
    let constants: String = [0, 1, 2, 3].map(|n| format!("%k{n} = arith.constant {n} : i32\n")).concat();
    let function =
        format!("tt.func public @f(%p: !tt.ptr<i32>, %a: i32, %b: i32, %c: i1) {{\n{constants}{body}\ntt.return\n}}");
    on_text("opt", &format!("module {{\n{function}\n}}"), &[flag]).ok()
}

#[test]
fn constants_fold_as_the_hardware_wraps() {
    let text = after(
        "--canonicalize",
        "%most = arith.constant 2147483647 : i32
         %wrapped = arith.addi %most, %k1 : i32
         tt.store %p, %wrapped : !tt.ptr<i32>
         %undefined = arith.divsi %k1, %k0 : i32
         tt.store %p, %undefined : !tt.ptr<i32>",
    );
    assert!(text.contains("arith.constant -2147483648 : i32") && !text.contains("arith.addi"), "{text}");
    assert!(text.contains("arith.divsi"), "{text}");
}

#[test]
fn offsets_that_cancel_leave_the_value() {
    let text = after(
        "--canonicalize",
        "%up = arith.addi %k3, %a : i32
         %down = arith.subi %up, %k1 : i32
         %back = arith.subi %down, %k2 : i32
         tt.store %p, %back : !tt.ptr<i32>",
    );
    assert!(text.contains("tt.store %p, %a ") && !text.contains("arith."), "{text}");
}

#[test]
fn a_loop_carries_only_what_changes_and_is_needed() {
    let text = after(
        "--canonicalize",
        "%r:3 = scf.for %i = %k0 to %a step %k1 iter_args(%dead = %k0, %same = %b, %sum = %k0) -> (i32, i32, i32) : i32 {
           %counted = arith.muli %dead, %sum : i32
           %added = arith.addi %sum, %same : i32
           scf.yield %counted, %same, %added : i32, i32, i32
         }
         tt.store %p, %r#2 : !tt.ptr<i32>",
    );
    assert!(text.contains("-> (i32)") && text.contains("arith.addi %sum, %b") && !text.contains("muli"), "{text}");
}

#[test]
fn short_loops_and_known_branches_disappear() {
    let text = after(
        "--canonicalize",
        "scf.for %i = %k2 to %k2 step %k1 : i32 { tt.store %p, %a : !tt.ptr<i32> }
         scf.for %i = %k1 to %k3 step %k2 : i32 {
           %first = arith.cmpi eq, %i, %k1 : i32
           scf.if %first { tt.store %p, %b : !tt.ptr<i32> } else { tt.store %p, %i : !tt.ptr<i32> }
         }",
    );
    assert!(!text.contains("scf.") && text.contains("tt.store %p, %b "), "{text}");
    assert_eq!(lines_with(&text, "tt.store").len(), 1);
}

#[test]
fn loads_merge_only_with_no_store_between() {
    let text = after(
        "--cse",
        "%x = tt.load %p : !tt.ptr<i32>
         %y = tt.load %p : !tt.ptr<i32>
         %sum = arith.addi %x, %y : i32
         scf.if %c { tt.store %p, %sum : !tt.ptr<i32> }
         %z = tt.load %p : !tt.ptr<i32>
         tt.store %p, %z : !tt.ptr<i32>",
    );
    assert!(text.contains("arith.addi %x, %x") && text.contains("%z = tt.load"), "{text}");
}

#[test]
fn an_op_inside_a_branch_stands_for_none_outside_it() {
    let text = after(
        "--cse",
        "scf.if %c {
           %inside = arith.muli %a, %b : i32
           tt.store %p, %inside : !tt.ptr<i32>
         }
         %outside = arith.muli %a, %b : i32
         tt.store %p, %outside : !tt.ptr<i32>",
    );
    assert_eq!(lines_with(&text, "arith.muli").len(), 2);
}
