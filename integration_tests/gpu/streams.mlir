// RUN: mlir-opt %s --lower-to-nvvm | mlir-runner | FileCheck %s
// RUN: mlir-opt %s --lower-to-nvvm="index-bitwidth=32 opt-level=0" | mlir-runner | FileCheck %s
// RUN: mlir-opt %s --lower-to-nvvm="kernel-bare-ptr-calling-convention=1 cubin-format=fatbin" \
// RUN:   | mlir-runner | FileCheck %s

// Two chains of tokens meet at a launch, which reverses their sum through shared memory.
// CHECK: ( 18, 17, 16, 15, 14, 13, 12, 11 )

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @reversed_sum(%a: memref<8xi32>, %b: memref<8xi32>)
        workgroup(%shared: memref<8xi32, #gpu.address_space<workgroup>>)
        private(%own: memref<i32, #gpu.address_space<private>>) kernel {
      %i = gpu.thread_id x
      %mirror = affine.apply affine_map<(i) -> (7 - i)>(%i)
      %x = memref.load %a[%i] : memref<8xi32>
      %y = memref.load %b[%i] : memref<8xi32>
      memref.store %x, %own[] : memref<i32, #gpu.address_space<private>>
      memref.store %y, %shared[%i] : memref<8xi32, #gpu.address_space<workgroup>>
      gpu.barrier
      %kept = memref.load %own[] : memref<i32, #gpu.address_space<private>>
      %other = memref.load %shared[%mirror] : memref<8xi32, #gpu.address_space<workgroup>>
      %sum = arith.addi %kept, %other : i32
      memref.store %sum, %a[%i] : memref<8xi32>
      gpu.return
    }
  }

  memref.global "private" @counts : memref<8xi32> = dense<[1, 2, 3, 4, 5, 6, 7, 8]>

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %first = arith.constant 0 : i32
    %ten = arith.constant 10 : i32
    gpu.set_default_device %first
    %counts = memref.get_global @counts : memref<8xi32>
    %result = memref.alloc() : memref<8xi32>
    %any = memref.cast %result : memref<8xi32> to memref<*xi32>
    gpu.host_register %any : memref<*xi32>

    %left = gpu.wait async
    %a, %has_a = gpu.alloc async [%left] () : memref<8xi32>
    %filled = gpu.memset async [%has_a] %a, %ten : memref<8xi32>, i32
    %right = gpu.wait async
    %b, %has_b = gpu.alloc async [%right] () : memref<8xi32>
    %copied = gpu.memcpy async [%has_b] %b, %counts : memref<8xi32>, memref<8xi32>
    %both = gpu.wait async [%filled, %copied]
    %summed = gpu.launch_func async [%both] @kernels::@reversed_sum
        blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1) args(%a : memref<8xi32>, %b : memref<8xi32>)
    %back = gpu.memcpy async [%summed] %result, %a : memref<8xi32>, memref<8xi32>
    %freed = gpu.dealloc async [%back] %a : memref<8xi32>
    gpu.wait [%freed]

    %all = vector.load %result[%c0] : memref<8xi32>, vector<8xi32>
    vector.print %all : vector<8xi32>
    gpu.host_unregister %any : memref<*xi32>
    gpu.dealloc %b : memref<8xi32>
    return
  }
}
