// RUN: mlir-opt %s --lower-to-nvvm | mlir-runner | FileCheck %s

// CHECK: thread 2 of 4: -0002 0.50 2.000000e+00 ff "100%"
// CHECK-NEXT: the host goes on

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %speaks = arith.cmpi eq, %tx, %c2 : index
    scf.if %speaks {
      %zero = arith.constant 0 : i32
      %byte = arith.constant 255 : i32
      %half = arith.constant 0.5 : f32
      %own = arith.index_cast %tx : index to i32
      %minus = arith.subi %zero, %own : i32
      %real = arith.sitofp %own : i32 to f64
      gpu.printf "thread %lld of %lld: %05d %.2f %e %x \"100%%\"\n", %tx, %sx, %minus, %half, %real, %byte : index, index, i32, f32, f64, i32
    }
    gpu.terminator
  }
  vector.print str "the host goes on\n"
  return
}
