// Kernels that the tests dispatch with their own AQL packets. Each takes a pointer and a number.
#define KERNEL extern "C" __global__ void

__device__ unsigned position() {
  return __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
}

KERNEL store_value(unsigned* out, unsigned value) { out[position()] = value + position(); }
KERNEL store_through(unsigned* out, unsigned value) {
  __atomic_store_n(out + position(), value + position(), __ATOMIC_RELAXED);
}
KERNEL copy_up(unsigned* words, unsigned distance) { words[position() + distance] = words[position()]; }
KERNEL increment(unsigned* counter, unsigned amount) {
  __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}
KERNEL add_float(float* sum, unsigned amount) { unsafeAtomicAdd(sum, static_cast<float>(amount)); }
KERNEL trap(unsigned*, unsigned) { __builtin_trap(); }
KERNEL unknown_instruction(unsigned*, unsigned) { asm volatile("v_cubeid_f32 v0, v0, v0, v0"); }

// Counts the workgroups that have arrived in flags[1], then waits for flags[0].
KERNEL await_value(unsigned* flags, unsigned value) {
  if (__builtin_amdgcn_workitem_id_x() == 0) __atomic_fetch_add(flags + 1, 1, __ATOMIC_RELAXED);
  while (__atomic_load_n(flags, __ATOMIC_ACQUIRE) != value) __builtin_amdgcn_s_sleep(1);
}

KERNEL await_value_with_all_scalars(unsigned* flags, unsigned value) {
  asm volatile("" ::: "s101");
  if (__builtin_amdgcn_workitem_id_x() == 0) __atomic_fetch_add(flags + 1, 1, __ATOMIC_RELAXED);
  while (__atomic_load_n(flags, __ATOMIC_ACQUIRE) != value) __builtin_amdgcn_s_sleep(1);
}

KERNEL missing_wait(unsigned* out, unsigned) {
  unsigned value;
  asm volatile("global_load_dword %0, %1, off" : "=v"(value) : "v"(out));
  out[position()] = value + 1;
}

// So much that ROCr lends the scratch for one dispatch only.
KERNEL large_frame(unsigned* out, unsigned value) {
  volatile unsigned frame[15000];
  frame[value] = position();
  frame[14999 - value] = 1;
  out[position()] = frame[value] + frame[14999 - value];
}
