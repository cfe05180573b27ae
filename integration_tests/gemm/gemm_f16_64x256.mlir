// Written by generate.py.
// RUN: mlir-opt %s -convert-linalg-to-loops \
// RUN:   --lower-to-nvvm="cubin-chip=sm_90a cubin-features=+ptx80 opt-level=3" \
// RUN:   | mlir-runner | FileCheck %s

// CHECK: 128x512x256 product, wrong elements: 0{{$}}

!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 3>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!tileA = memref<64x64xf16, #gpu.address_space<workgroup>>
!rowsA = memref<64x64xf16, #gpu.address_space<workgroup>>
!tileB = memref<64x256xf16, #gpu.address_space<workgroup>>
!panelB = memref<64x64xf16, #gpu.address_space<workgroup>>
!mapA = !nvgpu.tensormap.descriptor<tensor = !tileA, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!mapB = !nvgpu.tensormap.descriptor<tensor = !panelB, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!descA = !nvgpu.warpgroup.descriptor<tensor = !rowsA>
!descB = !nvgpu.warpgroup.descriptor<tensor = !tileB>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x256xf32>>
!window = memref<64x256xf32, strided<[?, 1], offset: ?>>

// d = a @ b. Each block makes one 64x256 tile: a warpgroup for each 64 rows, and after
// them one warp that feeds a ring of 3 stages. TMA fills the end of K with zeros.
func.func @gemm(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %d: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %rows = arith.constant 64 : index
  %columns = arith.constant 256 : index
  %stages = arith.constant 3 : index
  %consumers = arith.constant 128 : index
  %threads = arith.constant 160 : index
  %a_bytes = arith.constant 8192 : index
  %stage_bytes = arith.constant 40960 : index
  %ring_bytes = arith.constant 122880 : i32
  %ticks = arith.constant 10000000 : index
  %m = memref.dim %a, %c0 : memref<?x?xf16>
  %k = memref.dim %a, %c1 : memref<?x?xf16>
  %n = memref.dim %b, %c1 : memref<?x?xf16>
  %down = arith.divui %m, %rows : index
  %across = arith.divui %n, %columns : index
  %steps = arith.ceildivui %k, %c64 : index
  %any_a = memref.cast %a : memref<?x?xf16> to memref<*xf16>
  %any_b = memref.cast %b : memref<?x?xf16> to memref<*xf16>
  %map_a = nvgpu.tma.create.descriptor %any_a box[%rows, %c64] : memref<*xf16> -> !mapA
  %map_b = nvgpu.tma.create.descriptor %any_b box[%c64, %c64] : memref<*xf16> -> !mapB
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %across, %gy = %down, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %ring_bytes {
    %ring = gpu.dynamic_shared_memory : !bytes
    %full = nvgpu.mbarrier.create -> !bars
    %empty = nvgpu.mbarrier.create -> !bars
    %top = arith.muli %by, %rows : index
    %left = arith.muli %bx, %columns : index
    %produces = arith.cmpi eq, %tx, %consumers : index
    scf.for %stage = %c0 to %stages step %c1 {
      nvgpu.mbarrier.init %full[%stage], %c1, predicate = %produces : !bars
      nvgpu.mbarrier.init %empty[%stage], %consumers, predicate = %produces : !bars
    }
    gpu.barrier

    scf.if %produces {
      scf.for %step = %c0 to %steps step %c1 {
        %stage = arith.remui %step, %stages : index
        %lap = arith.divui %step, %stages : index
        // A fresh barrier counts as having ended its odd phase, so the first lap does not wait.
        %earlier = arith.addi %lap, %c1 : index
        %parity = arith.index_castui %earlier : index to i1
        nvgpu.mbarrier.try_wait.parity %empty[%stage], %parity, %ticks : !bars
        nvgpu.mbarrier.arrive.expect_tx %full[%stage], %stage_bytes : !bars
        %depth = arith.muli %step, %c64 : index
        %at_a = arith.muli %stage, %stage_bytes : index
        %tile_a = memref.view %ring[%at_a][] : !bytes to !tileA
        nvgpu.tma.async.load %map_a[%depth, %top], %full[%stage] to %tile_a : !mapA, !bars -> !tileA
        scf.for %column = %c0 to %columns step %c64 {
          %at_b = affine.apply affine_map<(a, c) -> (a + c * 128 + 8192)>(%at_a, %column)
          %panel = memref.view %ring[%at_b][] : !bytes to !panelB
          %x = arith.addi %left, %column : index
          nvgpu.tma.async.load %map_b[%x, %depth], %full[%stage] to %panel : !mapB, !bars -> !panelB
        }
      }
    }

    %consumes = arith.cmpi ult, %tx, %consumers : index
    scf.if %consumes {
      %group = arith.divui %tx, %c128 : index
      %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
      %sum = scf.for %step = %c0 to %steps step %c1 iter_args(%so_far = %zero) -> !acc {
        %stage = arith.remui %step, %stages : index
        %lap = arith.divui %step, %stages : index
        %parity = arith.index_castui %lap : index to i1
        nvgpu.mbarrier.try_wait.parity %full[%stage], %parity, %ticks : !bars
        %start = arith.muli %stage, %stage_bytes : index
        %at_a = affine.apply affine_map<(s, g) -> (s + g * 8192)>(%start, %group)
        %at_b = arith.addi %start, %a_bytes : index
        %own_rows = memref.view %ring[%at_a][] : !bytes to !rowsA
        %tile_b = memref.view %ring[%at_b][] : !bytes to !tileB
        %desc_a = nvgpu.warpgroup.generate.descriptor %own_rows, %map_a : !rowsA, !mapA -> !descA
        %desc_b = nvgpu.warpgroup.generate.descriptor %tile_b, %map_b : !tileB, !mapB -> !descB
        %next = nvgpu.warpgroup.mma %desc_a, %desc_b, %so_far {transposeB, waitGroup = 1 : i64} : !descA, !descB, !acc -> !acc
        // This product is still in flight, but the one before it is done with its stage.
        %has_earlier = arith.cmpi ne, %step, %c0 : index
        scf.if %has_earlier {
          %earlier = arith.subi %step, %c1 : index
          %done = arith.remui %earlier, %stages : index
          %token = nvgpu.mbarrier.arrive %empty[%done] : !bars -> !nvgpu.mbarrier.token
        }
        scf.yield %next : !acc
      }
      %row = affine.apply affine_map<(t, g) -> (t + g * 64)>(%top, %group)
      %out = memref.subview %d[%row, %left] [64, 256] [1, 1] : memref<?x?xf32> to !window
      nvgpu.warpgroup.mma.store %sum, %out : !acc to !window
    }
    gpu.terminator
  }
  return
}

// Whole numbers from -4 to 3, from a hash of the position, so that every sum is exact.
func.func private @scatter(%x: memref<?x?xf16>, %seed: i32) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%x : memref<?x?xf16>) {
  ^bb0(%old: f16):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %flat = affine.apply affine_map<(i, j) -> (i * 1021 + j)>(%i, %j)
    %word = arith.index_cast %flat : index to i32
    %c29 = arith.constant 29 : i32
    %mixed = arith.muli %word, %seed : i32
    %squared = arith.muli %mixed, %word : i32
    %top = arith.shrsi %squared, %c29 : i32
    %value = arith.sitofp %top : i32 to f16
    linalg.yield %value : f16
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = arith.constant 128 : index
  %n = arith.constant 512 : index
  %k = arith.constant 256 : index
  %zero = arith.constant 0.0 : f32
  %seed_a = arith.constant 1103515245 : i32
  %seed_b = arith.constant 1664525013 : i32
  %a = gpu.alloc host_shared (%m, %k) : memref<?x?xf16>
  %b = gpu.alloc host_shared (%k, %n) : memref<?x?xf16>
  %d = gpu.alloc host_shared (%m, %n) : memref<?x?xf32>
  call @scatter(%a, %seed_a) : (memref<?x?xf16>, i32) -> ()
  call @scatter(%b, %seed_b) : (memref<?x?xf16>, i32) -> ()
  call @gemm(%a, %b, %d) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>) -> ()

  %expected = memref.alloc(%m, %n) : memref<?x?xf32>
  linalg.fill ins(%zero : f32) outs(%expected : memref<?x?xf32>)
  linalg.matmul ins(%a, %b : memref<?x?xf16>, memref<?x?xf16>) outs(%expected : memref<?x?xf32>)
  %wrong = scf.parallel (%i, %j) = (%c0, %c0) to (%m, %n) step (%c1, %c1) init (%c0) -> index {
    %got = memref.load %d[%i, %j] : memref<?x?xf32>
    %wanted = memref.load %expected[%i, %j] : memref<?x?xf32>
    %differs = arith.cmpf une, %got, %wanted : f32
    %count = arith.index_castui %differs : i1 to index
    scf.reduce(%count : index) {
    ^bb0(%x: index, %y: index):
      %total = arith.addi %x, %y : index
      scf.reduce.return %total : index
    }
  }
  vector.print str "128x512x256 product, wrong elements: "
  vector.print %wrong : index
  return
}
