// A helper whose branches go back cannot become nested conditionals.
// RUN: wavepong opt %s --through input
// STATUS: 2
// STDERR: its branches loop

module {
  tt.func public @kernel(%again: i1) {
    tt.call @helper(%again) : (i1) -> ()
    tt.return
  }
  tt.func private @helper(%again: i1) {
    cf.br ^bb1
  ^bb1:
    cf.cond_br %again, ^bb1, ^bb2
  ^bb2:
    tt.return
  }
}
