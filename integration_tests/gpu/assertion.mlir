// RUN: not gpu-lower run %s 2>&1 | FileCheck %s

// CHECK: assertion.mlir:12: {{.*}}thread: [3,0,0] Assertion `only three fit` failed

func.func @main() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %fits = arith.cmpi ult, %tx, %c3 : index
    cf.assert %fits, "only three fit"
    gpu.terminator
  }
  return
}
