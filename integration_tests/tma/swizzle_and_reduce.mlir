// RUN: mlir-opt %s --lower-to-nvvm | mlir-runner | FileCheck %s

// x[i, j] is 100 i + j. A box from row 2 runs past x's last row. In shared memory, the 32-byte
// swizzle swaps the halves of rows 4 to 7.
// CHECK: ( 200, 201, 202, 203, 204, 205, 206, 207 )
// CHECK-NEXT: ( 604, 605, 606, 607, 600, 601, 602, 603 )
// CHECK-NEXT: ( 0, 0, 0, 0, 0, 0, 0, 0 )
// The tile is then added to x from row 0, which undoes the swizzle: row 4 gains row 6.
// CHECK-NEXT: ( 1000, 1002, 1004, 1006, 1008, 1010, 1012, 1014 )

!tile = memref<8x8xi32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_32b, l2promo = l2promo_128b, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
memref.global "private" @tile : !tile

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %x = gpu.alloc host_shared () : memref<8x8xi32>
  %seen = gpu.alloc host_shared () : memref<8x8xi32>
  affine.parallel (%i, %j) = (0, 0) to (8, 8) {
    %number = affine.apply affine_map<(i, j) -> (i * 100 + j)>(%i, %j)
    %word = arith.index_cast %number : index to i32
    affine.store %word, %x[%i, %j] : memref<8x8xi32>
  }
  %any = memref.cast %x : memref<8x8xi32> to memref<*xi32>
  %map = nvgpu.tma.create.descriptor %any box[%c8, %c8] : memref<*xi32> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %bytes = arith.constant 256 : index
    %zero = arith.constant 0 : i32
    %even = arith.constant false
    %tile = memref.get_global @tile : !tile
    %bar = nvgpu.mbarrier.create -> !bar
    %raw_map = builtin.unrealized_conversion_cast %map : !map to !llvm.ptr
    nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
    nvgpu.tma.fence.descriptor %map : !map
    nvgpu.tma.prefetch.descriptor %map : !map
    nvvm.cp.async.bulk.tensor.prefetch %raw_map, box[%zero, %zero] : !llvm.ptr
    gpu.barrier
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %map[%c0, %c2], %bar[%c0] to %tile : !map, !bar -> !tile
    nvgpu.mbarrier.try_wait.parity %bar[%c0], %even, %bytes : !bar
    memref.copy %tile, %seen : !tile to memref<8x8xi32>

    %start = memref.extract_aligned_pointer_as_index %tile : !tile -> index
    %address = arith.index_cast %start : index to i32
    %raw_tile = llvm.inttoptr %address : i32 to !llvm.ptr<3>
    nvvm.cp.async.bulk.tensor.reduce %raw_map, %raw_tile, box[%zero, %zero] {redKind = #nvvm.tma_redux_kind<add>} : !llvm.ptr, !llvm.ptr<3>
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
    gpu.terminator
  }
  %c6 = arith.constant 6 : index
  %plain = vector.load %seen[%c0, %c0] : memref<8x8xi32>, vector<8xi32>
  %swapped = vector.load %seen[%c4, %c0] : memref<8x8xi32>, vector<8xi32>
  %outside = vector.load %seen[%c6, %c0] : memref<8x8xi32>, vector<8xi32>
  %sums = vector.load %x[%c4, %c0] : memref<8x8xi32>, vector<8xi32>
  vector.print %plain : vector<8xi32>
  vector.print %swapped : vector<8xi32>
  vector.print %outside : vector<8xi32>
  vector.print %sums : vector<8xi32>
  return
}
