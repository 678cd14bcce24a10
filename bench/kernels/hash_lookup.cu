// Finds 64-bit keys in a table with linear probing, where zero marks an empty slot.
extern "C" __global__ void hash_lookup(int* slots, const unsigned long long* keys, int n,
                                       const unsigned long long* table, unsigned capacity) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned long long key = keys[i];
  unsigned long long hash = (key ^ (key >> 33)) * 0xff51afd7ed558ccdull;
  hash = (hash ^ (hash >> 33)) * 0xc4ceb9fe1a85ec53ull;
  unsigned slot = (hash ^ (hash >> 33)) % capacity;
  while (table[slot] != key && table[slot] != 0) slot = (slot + 1) % capacity;
  slots[i] = table[slot] == key ? (int)slot : -1;
}
