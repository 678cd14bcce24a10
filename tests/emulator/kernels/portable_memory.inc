// Compiled for the GPU, and for the host as the reference.

struct Tally {
  u32 sum;
  i32 least;
  u32 most, parity, wrapped, product;
  unsigned long long wide_sum;
  double wide_real;
  float real;
};

struct __attribute__((packed, aligned(4))) Record {
  u32 words[4];
  u8 byte;
  u32 unaligned;
  i8 small;
  i16 medium;
  u64 wide;
  u16 halves[2];
};

SHARED_CODE __attribute__((noinline)) void fill_record(Record* record, u32 seed) {
  *record = {{seed, ~seed, seed * 3, seed >> 3},
             u8(seed),
             seed * 7,
             i8(seed >> 8),
             i16(seed >> 16),
             u64(seed) * seed,
             {u16(seed >> 5), u16(seed >> 9)}};
}

SHARED_CODE __attribute__((noinline)) u32 digest_record(const Record* record) {
  return record->words[0] + record->words[1] * 3 + record->words[2] * 5 + record->words[3] * 7 +
         record->byte + record->unaligned * 11 + record->small + record->medium + u32(record->wide >> 13) +
         (record->halves[1] | u32(record->halves[0]) << 16);
}

SHARED_CODE __attribute__((noinline)) u32 fibonacci(u32 n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
SHARED_CODE __attribute__((noinline)) u32 triple(u32 n) { return 3 * n; }

SHARED_CODE u32 use_private_memory(u32 seed) {
  u32 words[100];
  u8 bytes[203];
  u64 wides[20];
  for (u32 index = 0; index < 100; ++index) words[(index * 7 + seed % 100) % 100] = seed * index;
  for (u32 index = 0; index < 203; ++index) bytes[(index + seed % 203) % 203] = u8(index ^ seed);
  for (u32 index = 0; index < 20; ++index) wides[(index + seed % 20) % 20] = u64(seed) << index;
  u32 (*const function)(u32) = (seed & 64) != 0 ? fibonacci : triple;
  return words[seed % 97] + bytes[seed % 199] + u32(wides[seed % 19] >> 20) + function(seed % 9);
}

SHARED_CODE u32 use_small_array(u32 seed, u32 uniform) {
  u32 __attribute__((vector_size(64))) values = {};
  for (u32 index = 0; index < 16; ++index) values[index] = seed * (index + 1);
  values[uniform % 16] = 77;
  values[seed % 16] += 5;
  return values[uniform / 16 % 16] + values[seed / 16 % 16];
}
