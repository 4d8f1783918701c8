// Automatic layouts spread through a loop, a conditional, a reduction, a transpose and a reshape, as in Triton.
// RUN: wavepong opt %s --through simplify
// SAME-OPS: automatic-3.9.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @automatic(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %q: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %n: i32) attributes {noinline = false} {
    %rows = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #gluon.auto_encoding>
    %rows_0 = tt.expand_dims %rows {axis = 1 : i32} : tensor<32xi32, #gluon.auto_encoding> -> tensor<32x1xi32, #gluon.auto_encoding>
    %columns = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #gluon.auto_encoding>
    %columns_1 = tt.expand_dims %columns {axis = 0 : i32} : tensor<64xi32, #gluon.auto_encoding> -> tensor<1x64xi32, #gluon.auto_encoding>
    %o = arith.constant 64 : i32
    %o_2 = arith.constant dense<64> : tensor<32x1xi32, #gluon.auto_encoding>
    %o_3 = arith.extsi %rows_0 : tensor<32x1xi32, #gluon.auto_encoding> to tensor<32x1xi64, #gluon.auto_encoding>
    %o_4 = arith.extsi %o_2 : tensor<32x1xi32, #gluon.auto_encoding> to tensor<32x1xi64, #gluon.auto_encoding>
    %o_5 = arith.muli %o_3, %o_4 : tensor<32x1xi64, #gluon.auto_encoding>
    %o_6 = arith.constant 2147483647 : i64
    %o_7 = arith.constant -2147483648 : i64
    %o_8 = arith.constant dense<2147483647> : tensor<32x1xi64, #gluon.auto_encoding>
    %o_9 = arith.cmpi sle, %o_5, %o_8 : tensor<32x1xi64, #gluon.auto_encoding>
    %o_10 = arith.constant dense<-2147483648> : tensor<32x1xi64, #gluon.auto_encoding>
    %o_11 = arith.cmpi sge, %o_5, %o_10 : tensor<32x1xi64, #gluon.auto_encoding>
    %o_12 = arith.andi %o_9, %o_11 : tensor<32x1xi1, #gluon.auto_encoding>
    %o_13 = arith.muli %rows_0, %o_2 : tensor<32x1xi32, #gluon.auto_encoding>
    %o_14 = tt.broadcast %o_13 : tensor<32x1xi32, #gluon.auto_encoding> -> tensor<32x64xi32, #gluon.auto_encoding>
    %o_15 = tt.broadcast %columns_1 : tensor<1x64xi32, #gluon.auto_encoding> -> tensor<32x64xi32, #gluon.auto_encoding>
    %o_16 = arith.extsi %o_14 : tensor<32x64xi32, #gluon.auto_encoding> to tensor<32x64xi64, #gluon.auto_encoding>
    %o_17 = arith.extsi %o_15 : tensor<32x64xi32, #gluon.auto_encoding> to tensor<32x64xi64, #gluon.auto_encoding>
    %o_18 = arith.addi %o_16, %o_17 : tensor<32x64xi64, #gluon.auto_encoding>
    %o_19 = arith.constant 2147483647 : i64
    %o_20 = arith.constant -2147483648 : i64
    %o_21 = arith.constant dense<2147483647> : tensor<32x64xi64, #gluon.auto_encoding>
    %o_22 = arith.cmpi sle, %o_18, %o_21 : tensor<32x64xi64, #gluon.auto_encoding>
    %o_23 = arith.constant dense<-2147483648> : tensor<32x64xi64, #gluon.auto_encoding>
    %o_24 = arith.cmpi sge, %o_18, %o_23 : tensor<32x64xi64, #gluon.auto_encoding>
    %o_25 = arith.andi %o_22, %o_24 : tensor<32x64xi1, #gluon.auto_encoding>
    %o_26 = arith.addi %o_14, %o_15 : tensor<32x64xi32, #gluon.auto_encoding>
    %total = tt.call @triton.experimental.gluon.language._standard.zeros__Tc32_c64T_ci32_cNone() : () -> tensor<32x64xi32, #gluon.auto_encoding>
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %0 = arith.bitcast %c0_i32 : i32 to i32
    %1 = arith.bitcast %n : i32 to i32
    %2 = arith.bitcast %c1_i32 : i32 to i32
    %3 = ub.poison : i32
    %total_27 = scf.for %i = %0 to %1 step %2 iter_args(%total_29 = %total) -> (tensor<32x64xi32, #gluon.auto_encoding>)  : i32 {
      %x = tt.splat %p : !tt.ptr<i32> -> tensor<32x64x!tt.ptr<i32>, #gluon.auto_encoding>
      %x_30 = tt.addptr %x, %o_26 : tensor<32x64x!tt.ptr<i32>, #gluon.auto_encoding>, tensor<32x64xi32, #gluon.auto_encoding>
      %x_31 = tt.load %x_30 : tensor<32x64x!tt.ptr<i32>, #gluon.auto_encoding>
      %c2_i32 = arith.constant 2 : i32
      %16 = arith.remsi %i, %c2_i32 : i32
      %c0_i32_32 = arith.constant 0 : i32
      %17 = arith.cmpi eq, %16, %c0_i32_32 : i32
      %18 = scf.if %17 -> (tensor<32x64xi32, #gluon.auto_encoding>) {
        %x_44 = arith.constant 3 : i32
        %x_45 = arith.constant dense<3> : tensor<32x64xi32, #gluon.auto_encoding>
        %x_46 = arith.extsi %x_31 : tensor<32x64xi32, #gluon.auto_encoding> to tensor<32x64xi64, #gluon.auto_encoding>
        %x_47 = arith.extsi %x_45 : tensor<32x64xi32, #gluon.auto_encoding> to tensor<32x64xi64, #gluon.auto_encoding>
        %x_48 = arith.muli %x_46, %x_47 : tensor<32x64xi64, #gluon.auto_encoding>
        %x_49 = arith.constant 2147483647 : i64
        %x_50 = arith.constant -2147483648 : i64
        %x_51 = arith.constant dense<2147483647> : tensor<32x64xi64, #gluon.auto_encoding>
        %x_52 = arith.cmpi sle, %x_48, %x_51 : tensor<32x64xi64, #gluon.auto_encoding>
        %x_53 = arith.constant dense<-2147483648> : tensor<32x64xi64, #gluon.auto_encoding>
        %x_54 = arith.cmpi sge, %x_48, %x_53 : tensor<32x64xi64, #gluon.auto_encoding>
        %x_55 = arith.andi %x_52, %x_54 : tensor<32x64xi1, #gluon.auto_encoding>
        %x_56 = arith.muli %x_31, %x_45 : tensor<32x64xi32, #gluon.auto_encoding>
        scf.yield %x_56 : tensor<32x64xi32, #gluon.auto_encoding>
      } else {
        scf.yield %x_31 : tensor<32x64xi32, #gluon.auto_encoding>
      }
      %total_33 = arith.extsi %total_29 : tensor<32x64xi32, #gluon.auto_encoding> to tensor<32x64xi64, #gluon.auto_encoding>
      %total_34 = arith.extsi %18 : tensor<32x64xi32, #gluon.auto_encoding> to tensor<32x64xi64, #gluon.auto_encoding>
      %total_35 = arith.addi %total_33, %total_34 : tensor<32x64xi64, #gluon.auto_encoding>
      %total_36 = arith.constant 2147483647 : i64
      %total_37 = arith.constant -2147483648 : i64
      %total_38 = arith.constant dense<2147483647> : tensor<32x64xi64, #gluon.auto_encoding>
      %total_39 = arith.cmpi sle, %total_35, %total_38 : tensor<32x64xi64, #gluon.auto_encoding>
      %total_40 = arith.constant dense<-2147483648> : tensor<32x64xi64, #gluon.auto_encoding>
      %total_41 = arith.cmpi sge, %total_35, %total_40 : tensor<32x64xi64, #gluon.auto_encoding>
      %total_42 = arith.andi %total_39, %total_41 : tensor<32x64xi1, #gluon.auto_encoding>
      %total_43 = arith.addi %total_29, %18 : tensor<32x64xi32, #gluon.auto_encoding>
      scf.yield %total_43 : tensor<32x64xi32, #gluon.auto_encoding>
    }
    %4 = gluon.set_auto_layout %o_26 : tensor<32x64xi32, #gluon.auto_encoding> -> tensor<32x64xi32, #blocked>
    %5 = tt.splat %q : !tt.ptr<i32> -> tensor<32x64x!tt.ptr<i32>, #blocked>
    %6 = tt.addptr %5, %4 : tensor<32x64x!tt.ptr<i32>, #blocked>, tensor<32x64xi32, #blocked>
    %7 = gluon.set_auto_layout %total_27 : tensor<32x64xi32, #gluon.auto_encoding> -> tensor<32x64xi32, #blocked>
    tt.store %6, %7 : tensor<32x64x!tt.ptr<i32>, #blocked>
    %sums = tt.call @triton.language.standard.sum__i32S32_64SLALL_c1_cFalse_cNone(%total_27) : (tensor<32x64xi32, #gluon.auto_encoding>) -> tensor<32xi32, #gluon.auto_encoding>
    %c2048_i32 = arith.constant 2048 : i32
    %8 = tt.addptr %q, %c2048_i32 : !tt.ptr<i32>, i32
    %9 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #gluon.auto_encoding>
    %10 = tt.splat %8 : !tt.ptr<i32> -> tensor<32x!tt.ptr<i32>, #gluon.auto_encoding>
    %11 = tt.addptr %10, %9 : tensor<32x!tt.ptr<i32>, #gluon.auto_encoding>, tensor<32xi32, #gluon.auto_encoding>
    tt.store %11, %sums : tensor<32x!tt.ptr<i32>, #gluon.auto_encoding>
    %turned = tt.trans %total_27 {order = array<i32: 1, 0>} : tensor<32x64xi32, #gluon.auto_encoding> -> tensor<64x32xi32, #gluon.auto_encoding>
    %turned_28 = tt.reshape %turned : tensor<64x32xi32, #gluon.auto_encoding> -> tensor<2048xi32, #gluon.auto_encoding>
    %c4096_i32 = arith.constant 4096 : i32
    %12 = tt.addptr %q, %c4096_i32 : !tt.ptr<i32>, i32
    %13 = tt.make_range {end = 2048 : i32, start = 0 : i32} : tensor<2048xi32, #gluon.auto_encoding>
    %14 = tt.splat %12 : !tt.ptr<i32> -> tensor<2048x!tt.ptr<i32>, #gluon.auto_encoding>
    %15 = tt.addptr %14, %13 : tensor<2048x!tt.ptr<i32>, #gluon.auto_encoding>, tensor<2048xi32, #gluon.auto_encoding>
    tt.store %15, %turned_28 : tensor<2048x!tt.ptr<i32>, #gluon.auto_encoding>
    tt.return
  }
  tt.func private @triton.experimental.gluon.language._standard.zeros__Tc32_c64T_ci32_cNone() -> tensor<32x64xi32, #gluon.auto_encoding> attributes {noinline = false} {
    %c0_i32 = arith.constant 0 : i32
    %cst = arith.constant dense<0> : tensor<32x64xi32, #gluon.auto_encoding>
    tt.return %cst : tensor<32x64xi32, #gluon.auto_encoding>
  ^bb1:
    %0 = ub.poison : tensor<32x64xi32, #gluon.auto_encoding>
    tt.return %0 : tensor<32x64xi32, #gluon.auto_encoding>
  }
  tt.func private @triton.language.standard.sum__i32S32_64SLALL_c1_cFalse_cNone(%input: tensor<32x64xi32, #gluon.auto_encoding>) -> tensor<32xi32, #gluon.auto_encoding> attributes {noinline = false} {
    %0 = "tt.reduce"(%input) <{axis = 1 : i32}> ({
    ^bb0(%arg1: i32, %arg2: i32):
      %2 = tt.call @triton.language.standard._sum_combine__i32_i32(%arg1, %arg2) : (i32, i32) -> i32
      tt.reduce.return %2 : i32
    }) : (tensor<32x64xi32, #gluon.auto_encoding>) -> tensor<32xi32, #gluon.auto_encoding>
    tt.return %0 : tensor<32xi32, #gluon.auto_encoding>
  ^bb1:
    %1 = ub.poison : tensor<32xi32, #gluon.auto_encoding>
    tt.return %1 : tensor<32xi32, #gluon.auto_encoding>
  }
  tt.func private @triton.language.standard._sum_combine__i32_i32(%a: i32, %b: i32) -> i32 attributes {noinline = false} {
    %0 = arith.extsi %a : i32 to i64
    %1 = arith.extsi %b : i32 to i64
    %2 = arith.addi %0, %1 : i64
    %c2147483647_i64 = arith.constant 2147483647 : i64
    %c-2147483648_i64 = arith.constant -2147483648 : i64
    %3 = arith.cmpi sle, %2, %c2147483647_i64 : i64
    %4 = arith.cmpi sge, %2, %c-2147483648_i64 : i64
    %5 = arith.andi %3, %4 : i1
    %6 = arith.addi %a, %b : i32
    tt.return %6 : i32
  ^bb1:
    %7 = ub.poison : i32
    tt.return %7 : i32
  }
}
