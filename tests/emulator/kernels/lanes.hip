// Row r of the result holds what operation r gave each lane.
KERNEL exchange_lanes(const u32* values, u32* results) {
  const u32 lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  const u32 value = values[threadIdx.x];
  auto out = [&, row = 0](u32 result) mutable { results[64 * row++ + lane] = result; };
  out(__builtin_amdgcn_ds_bpermute(4 * (lane ^ 21), value));
  out(__builtin_amdgcn_ds_permute(4 * ((lane & 32) | (lane + 1) % 32), value));
  out(__builtin_amdgcn_ds_swizzle(value, 0x141f));
  out(__builtin_amdgcn_ds_swizzle(value, 0x801b));
  out(__builtin_amdgcn_readlane(value, 7));
  out(__builtin_popcountl(__builtin_amdgcn_ballot_w64((value & 1) != 0)));
  out(__builtin_amdgcn_update_dpp(9U, value, 0xb1, 15, 15, false));
  out(__builtin_amdgcn_update_dpp(9U, value, 0x113, 15, 15, false));
  out(value + __builtin_amdgcn_update_dpp(0U, value, 0x102, 15, 15, true));
  out(__builtin_amdgcn_update_dpp(9U, value, 0x140, 1, 6, false));
  u32 first = 0;
  if (lane >= 5) first = __builtin_amdgcn_readfirstlane(value);
  out(first);
#ifdef __GFX9__
  out(__builtin_amdgcn_update_dpp(9U, value, 0x138, 15, 15, false));
  out(__builtin_amdgcn_update_dpp(9U, value, 0x142, 10, 15, false));
#else
  out(__builtin_amdgcn_mov_dpp8(value, 001234567));
  out(__builtin_amdgcn_permlanex16(9, value, 0x89abcdef, 0x01234567, false, false));
#endif
}
