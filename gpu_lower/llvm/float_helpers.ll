; The conversions that LLVM calls out for, where the processor has no instruction.

define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %top = lshr i32 %bits, 16
  %odd = and i32 %top, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %top, 64
  %nan = fcmp uno float %x, %x
  %chosen = select i1 %nan, i32 %quiet, i32 %rounded
  %short = trunc i32 %chosen to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}

; Rounding to odd first makes the second rounding give what one rounding would.
define internal float @to_odd(double %x) {
  %near = fptrunc double %x to float
  %back = fpext float %near to double
  %inexact = fcmp one double %back, %x
  %size = call double @llvm.fabs.f64(double %x)
  %size.back = call double @llvm.fabs.f64(double %back)
  %over = fcmp ogt double %size.back, %size
  %bits = bitcast float %near to i32
  %step = zext i1 %over to i32
  %cut = sub i32 %bits, %step
  %sticky = zext i1 %inexact to i32
  %odd = or i32 %cut, %sticky
  %result = bitcast i32 %odd to float
  ret float %result
}

define bfloat @__truncdfbf2(double %x) {
  %odd = call float @to_odd(double %x)
  %result = call bfloat @__truncsfbf2(float %odd)
  ret bfloat %result
}

define half @__truncdfhf2(double %x) {
  %odd = call float @to_odd(double %x)
  %result = call half @__truncsfhf2(float %odd)
  ret half %result
}

define half @__truncsfhf2(float %x) {
  %bits = bitcast float %x to i32
  %size = and i32 %bits, 2147483647
  ; A subnormal result: adding 0.5 rounds to units of 2^-24.
  %magnitude = bitcast i32 %size to float
  %shifted = fadd float %magnitude, 0.5
  %shifted.bits = bitcast float %shifted to i32
  %small = sub i32 %shifted.bits, 1056964608
  ; A normal one: take 112 from the exponent, and round off 13 bits.
  %kept = lshr i32 %size, 13
  %odd = and i32 %kept, 1
  %bias = add i32 %odd, -939520001
  %sum = add i32 %size, %bias
  %rounded = lshr i32 %sum, 13
  %normal = call i32 @llvm.umin.i32(i32 %rounded, i32 31744)
  %is.small = icmp ult i32 %size, 947912704
  %number = select i1 %is.small, i32 %small, i32 %normal
  %nan = fcmp uno float %x, %x
  %unsigned = select i1 %nan, i32 32256, i32 %number
  %top = lshr i32 %bits, 16
  %sign = and i32 %top, 32768
  %signed = or i32 %unsigned, %sign
  %short = trunc i32 %signed to i16
  %result = bitcast i16 %short to half
  ret half %result
}

define float @__extendhfsf2(half %x) {
  %short = bitcast half %x to i16
  %bits = zext i16 %short to i32
  %size = and i32 %bits, 32767
  %moved = shl i32 %size, 13
  %tiny = bitcast i32 %moved to float
  %scaled = fmul float %tiny, 0x46F0000000000000 ; 2^112
  %finite = bitcast float %scaled to i32
  %special = or i32 %moved, 2139095040
  %is.special = icmp uge i32 %size, 31744
  %unsigned = select i1 %is.special, i32 %special, i32 %finite
  %top = shl i32 %bits, 16
  %sign = and i32 %top, -2147483648
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}
