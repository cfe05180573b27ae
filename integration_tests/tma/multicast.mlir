// RUN: mlir-opt %s --lower-to-nvvm | mlir-runner | FileCheck %s

// Each block of a cluster loads one row of x for both, and stores both rows as its part of y.
// CHECK: 1, 2, 3
// CHECK-SAME: 32 ), ( 33, 34
// CHECK-SAME: 64 ), ( 1, 2, 3
// CHECK-SAME: 63, 64 ) )

!shared = memref<?xi8, #gpu.address_space<workgroup>>
!row = memref<1x32xf32, #gpu.address_space<workgroup>>
!rows = memref<2x32xf32, #gpu.address_space<workgroup>>
!load = !nvgpu.tensormap.descriptor<tensor = !row, swizzle = none, l2promo = none, oob = zero, interleave = none>
!store = !nvgpu.tensormap.descriptor<tensor = !rows, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %size = arith.constant 256 : i32
  %x = gpu.alloc host_shared () : memref<2x32xf32>
  %y = gpu.alloc host_shared () : memref<4x32xf32>
  affine.parallel (%i, %j) = (0, 0) to (2, 32) {
    %number = affine.apply affine_map<(i, j) -> (i * 32 + j + 1)>(%i, %j)
    %word = arith.index_cast %number : index to i32
    %real = arith.sitofp %word : i32 to f32
    affine.store %real, %x[%i, %j] : memref<2x32xf32>
  }
  %any_x = memref.cast %x : memref<2x32xf32> to memref<*xf32>
  %any_y = memref.cast %y : memref<4x32xf32> to memref<*xf32>
  %load = nvgpu.tma.create.descriptor %any_x box[%c1, %c32] : memref<*xf32> -> !load
  %store = nvgpu.tma.create.descriptor %any_y box[%c2, %c32] : memref<*xf32> -> !store
  gpu.launch clusters(%cx, %cy, %cz) in (%nx = %c2, %ny = %c1, %nz = %c1)
             blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %size {
    %bytes = arith.constant 256 : index
    %both = arith.constant 3 : i16
    %even = arith.constant false
    %leads = arith.cmpi eq, %tx, %c0 : index
    %shared = gpu.dynamic_shared_memory : !shared
    %offset = arith.muli %bx, %c128 : index
    %own = memref.view %shared[%offset][] : !shared to !row
    %rows = memref.view %shared[%c0][] : !shared to !rows
    %bar = nvgpu.mbarrier.create -> !bar
    nvgpu.mbarrier.init %bar[%c0], %c1, predicate = %leads : !bar
    nvvm.fence.mbarrier.init
    nvvm.cluster.arrive
    nvvm.cluster.wait
    nvvm.setmaxregister decrease 24
    scf.if %leads {
      nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
      nvgpu.tma.async.load %load[%c0, %bx], %bar[%c0] to %own multicast_mask = %both : !load, !bar -> !row
      nvgpu.mbarrier.try_wait.parity %bar[%c0], %even, %bytes : !bar
      %top = arith.muli %bx, %c2 : index
      nvgpu.tma.async.store %rows to %store[%c0, %top] : !rows -> !store
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
    }
    // Neither block may end while its copy is on the way to the other.
    nvvm.cluster.arrive
    nvvm.cluster.wait
    gpu.terminator
  }
  %pad = arith.constant 0.0 : f32
  %all = vector.transfer_read %y[%c0, %c0], %pad : memref<4x32xf32>, vector<4x32xf32>
  vector.print %all : vector<4x32xf32>
  return
}
